"""Taking a backup while the service runs: the records at one moment, then the files they name."""

from pathlib import Path

import sqlalchemy as sa

from fewdim_service.backups import records
from fewdim_service.backups.folder import (
    FILES,
    KEY_FILE,
    RECORDS,
    BackupFolder,
    Summary,
    records_in,
    sha256_of,
)
from fewdim_service.errors import BackupError, DamagedFileError, MissingFileError
from fewdim_service.settings import Settings
from fewdim_service.store import migrations
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files, flush_to_disk
from fewdim_service.store.tables import new_id

_MOST_SNAPSHOTS = 50


def back_up(settings: Settings, path: Path) -> Summary:
    """The database is never migrated, so a new release can back up an old one's data."""
    if not (settings.database_url or settings.database_file.exists()):
        raise BackupError(f"There is no fewdim database in {settings.data_dir}. Check --data-dir.")
    database, files, folder = Database(settings), Files(settings), BackupFolder(path)
    with folder.updating(), database.closing():
        earlier = folder.manifest()
        copied: dict[str, str] = {}
        lacking: set[str] = set()
        # A file that is gone has most likely been deleted meanwhile, together with its record.
        for _ in range(_MOST_SNAPSHOTS):
            name = f"{RECORDS}{new_id()}.sqlite"
            keys, counts = _snapshot(database, folder, name, earlier)
            for key in keys - copied.keys():
                if digest := _copy(files, key, folder, earlier):
                    copied[key] = digest
            if keys - copied.keys() <= lacking:
                break
            lacking = keys - copied.keys()
            (path / name).unlink()
        else:
            raise BackupError("Files are deleted faster than they can be copied. Try again later.")
        manifest = {FILES + key: copied[key] for key in keys & copied.keys()}
        manifest[name] = sha256_of(path / name)
        if settings.key_file.exists():
            manifest[KEY_FILE] = folder.add(KEY_FILE, settings.key_file)
        folder.commit(manifest)
    return Summary(*counts, sorted(keys - copied.keys()))


def _snapshot(
    database: Database, folder: BackupFolder, name: str, earlier: dict[str, str]
) -> tuple[set[str], tuple[int, int, int]]:
    """Write the records under `name`. Returns the files that they name, and their counts."""
    with database.snapshot() as source, records.open_file(folder.new_file(name)) as copy:
        if (format := migrations.format_of(source)) is None:
            raise BackupError(f"fewdim has never used the database {database.engine.url}.")
        migrations.upgrade(copy, format)
        records.copy(source, copy, records.tables_of(copy))
        _check_same_deployment(copy, folder, earlier)
        counts = records.counts(source)
    flush_to_disk(folder.path / name)
    with records.open_file(folder.path / name) as copy:
        is_sound = copy.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
        if not is_sound or records.counts(copy) != counts:
            raise BackupError("The records do not read back as written. Check the disk.")
        return records.named_files(copy), counts


def _check_same_deployment(
    new: sa.Connection, folder: BackupFolder, earlier: dict[str, str]
) -> None:
    """A server that has lost its data must not go on to empty its backup too."""
    if not ((name := records_in(earlier)) and folder.is_whole(name, earlier[name])):
        return
    with records.open_file(folder.path / name) as old:
        if deployment := records.deployment(old):
            is_same = deployment == records.deployment(new)
        else:
            files = records.named_files(old)
            is_same = not files or not files.isdisjoint(records.named_files(new))
    if not is_same:
        raise BackupError(f"{folder.path} holds another deployment's backup. Name a new folder.")


def _copy(files: Files, key: str, folder: BackupFolder, earlier: dict[str, str]) -> str | None:
    """The copy's digest, or None if there is no whole file. Stored files never change."""
    name = FILES + key
    if folder.is_whole(name, earlier.get(name)):
        return earlier[name]
    try:
        with files.reading(key) as source:
            return folder.add(name, source)
    except MissingFileError, DamagedFileError:
        return None
