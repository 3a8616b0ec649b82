"""The API key that a server makes for itself when it is given none."""

import secrets

import filelock

from fewdim_service.settings import Settings


def api_key(settings: Settings) -> str:
    """The one that was set, or else the one in the data folder, which is made if need be."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    with filelock.FileLock(settings.folder("locks") / "api-key"):
        settings.key_file.touch(mode=0o600)
        if not settings.key_file.read_text().strip():
            settings.key_file.write_text(secrets.token_urlsafe(32) + "\n")
        return settings.key_file.read_text().strip()


def announcement(settings: Settings) -> str:
    """Makes the key, and says where it is. A key that every request needs is shown once."""
    is_new, key, path = not settings.key_file.exists(), api_key(settings), settings.key_file
    if not settings.always_needs_key:
        return f"Requests through a proxy need the API key that is stored in {path}"
    if is_new:
        return f"New API key, shown only now and stored in {path}:\n{key}"
    return f"Requests need the API key that is stored in {path}"
