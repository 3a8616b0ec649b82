"""Restoring a backup: the files first, then all the records in one transaction."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from fewdim_service.backups import records
from fewdim_service.backups.folder import FILES, KEY_FILE, BackupFolder, Summary, records_in
from fewdim_service.errors import BackupError
from fewdim_service.settings import Settings
from fewdim_service.store import migrations, models, tables
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files
from fewdim_service.store.opening import prepare_store


def restore(settings: Settings, path: Path) -> Summary:
    """Nothing is written unless the whole backup is sound, and nothing is ever overwritten."""
    folder = BackupFolder(path)
    manifest = folder.manifest()
    if not (records_name := records_in(manifest)):
        raise BackupError(f"{path} holds no finished backup of fewdim.")
    for name, digest in manifest.items():
        if not folder.is_whole(name, digest):
            raise BackupError(f"{path / name} is damaged or missing. Nothing has been restored.")

    prepare_store(settings)
    database, files = Database(settings), Files(settings)
    with database.closing(), files.spool.temporary() as copy:
        with database.read() as db:
            _check_empty(db)
        shutil.copyfile(path / records_name, copy)
        with records.open_file(copy) as source:
            migrations.upgrade(source)
            keys = records.named_files(source)
            lacking = {key for key in keys if FILES + key not in manifest}
            for key in keys - lacking:
                with files.creating(key) as target:
                    shutil.copyfile(path / FILES / key, target)
            with database.write() as db:
                _check_empty(db)
                _insert_all(source, db)
            counts = records.counts(source)
    if KEY_FILE in manifest:
        settings.key_file.touch(0o600)
        shutil.copyfile(path / KEY_FILE, settings.key_file)
    return Summary(*counts, sorted(lacking))


def _check_empty(db: sa.Connection) -> None:
    if any(records.counts(db)):
        raise BackupError(
            "This deployment has data sets, models or jobs, and a restore overwrites nothing. "
            "Restore into a new data folder, or an empty database."
        )


def _insert_all(source: sa.Connection, db: sa.Connection) -> None:
    names = {table.name for table in records.tables_of(source)}
    restored = [table for table in tables.metadata.sorted_tables if table.name in names]
    revision = models.revision(db)
    records.copy(source, db, restored)
    # An API that is already running must notice the change.
    db.execute(tables.catalog.update().values(revision=revision + 1))
    for table in restored if db.dialect.name == "postgresql" else ():
        if (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            db.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
