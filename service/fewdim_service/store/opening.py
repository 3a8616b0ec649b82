"""What every process checks before it starts."""

from sqlalchemy.exc import ProgrammingError

from fewdim_service.errors import DATABASE_DOWN, StartupError, StorageDownError, StorageRefusedError
from fewdim_service.settings import Settings
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files


def prepare_store(settings: Settings) -> None:
    """Migrate. A wrong URL, password or permission shows now, and not at some later request."""
    try:
        database, files = Database(settings), Files(settings)
    except (ImportError, ValueError) as error:
        raise StartupError(
            "Check FEWDIM_DATABASE_URL and FEWDIM_STORAGE_URL, and that the extras "
            f"'postgres' and 's3' are installed if they need them: {error}"
        ) from error
    try:
        database.migrate()
        if settings.storage_url:
            files.check_permissions()
    except (StorageDownError, StorageRefusedError) as error:
        raise StartupError(f"Cannot use FEWDIM_STORAGE_URL ({error.__cause__}). {error}") from error
    except ProgrammingError as error:
        raise StartupError(
            f"The database refuses: {error.orig}. Its role needs the right to CREATE in the "
            "database and in the schema `public`; the database's owner has it."
        ) from error
    except DATABASE_DOWN as error:
        cause = getattr(error, "orig", error)
        raise StartupError(f"Cannot open the database {database.engine.url}: {cause}") from error
    finally:
        database.engine.dispose()
