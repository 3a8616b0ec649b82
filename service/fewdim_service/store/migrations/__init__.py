"""The database's formats. Each module in versions/ leads from one to the next."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command, config, migration, util

from fewdim_service.errors import StartupError


def format_of(db: sa.Connection) -> str | None:
    """None for a database that fewdim has never opened."""
    return migration.MigrationContext.configure(db).get_current_revision()


def upgrade(db: sa.Connection, format: str = "head") -> None:
    alembic = config.Config(attributes={"connection": db})
    alembic.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(alembic, format)
    except util.CommandError as error:
        raise StartupError(
            f"The database was written by a newer fewdim ({error}). Upgrade fewdim."
        ) from error
