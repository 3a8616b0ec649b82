"""Logs go to standard error: plain lines on a terminal, otherwise one JSON object a line."""

import json
import logging
import sys
from datetime import UTC, datetime

log = logging.getLogger("fewdim")


def fields(**values: object) -> dict[str, object]:
    """For a log call's `extra`."""
    return {"fields": values}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S")
    handler.setFormatter(plain if sys.stderr.isatty() else _JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    log.setLevel(level.upper())
    # DBOS adds a handler in a format of its own unless it finds one.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
