import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from fewdim_service.errors import StartupError
from fewdim_service.settings import Settings
from fewdim_service.store.database import Database
from fewdim_service.store.tables import metadata


@pytest.fixture
def database(tmp_path):
    database = Database(Settings(data_dir=tmp_path, database_url=None))
    database.migrate()
    yield database
    database.engine.dispose()


def test_the_migrations_build_the_declared_tables(database):
    def is_ours(name, kind, _):
        return kind != "table" or name in metadata.tables

    with database.read() as db:
        context = MigrationContext.configure(db, opts={"include_name": is_ours})
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_later_release_is_left_alone(database):
    with database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StartupError, match="newer fewdim"):
        database.migrate()
