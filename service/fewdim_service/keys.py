"""The API key that a server makes for itself when it needs one and was given none."""

import secrets
import sys

import filelock

from fewdim_service.settings import Settings, is_loopback


def api_key(settings: Settings) -> str | None:
    if settings.api_key:
        return settings.api_key.get_secret_value()
    # A predict-only key would restrict nothing if the rest needed no key at all.
    if is_loopback(settings.host) and not settings.predict_key:
        return None
    path = settings.data_dir / "api-key"
    with filelock.FileLock(settings.folder("locks") / "api-key"):
        path.touch(mode=0o600)
        if key := path.read_text().strip():
            print(f"Requests need the API key that is stored in {path}", file=sys.stderr)
        else:
            key = secrets.token_urlsafe(32)
            path.write_text(key + "\n")
            print(f"New API key, shown only now and stored in {path}:\n{key}", file=sys.stderr)
    return key
