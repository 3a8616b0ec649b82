"""How times, cells and scores are put into words on a page."""

from datetime import UTC, datetime

import numpy as np

from fewdim.tables.options import SEPARATOR_NAMES
from fewdim.wording import NOTHING, counted
from fewdim_service.web.labels import remedy, reworded

_MARKS = {".": "point"} | {mark: name for name, mark in SEPARATOR_NAMES.items()}
_LONG = 15
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}


def cell(value: object) -> str:
    """As it was read, so that a misreading shows."""
    if isinstance(value, float):
        # A file in single precision never held the further digits.
        is_single = (
            len(str(value)) > _LONG and abs(value) < 1e6 and float(np.float32(value)) == value
        )
        return str(np.float32(value) if is_single else value).removesuffix(".0")
    return NOTHING if value is None else str(value)


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    spans = (counted(int(seconds // n), unit) for unit, n in _UNITS.items() if seconds >= n)
    return next((f"{span} ago" for span in spans), "just now")


def listed(given: object) -> str:
    return ", ".join(map(str, given)) if isinstance(given, list) else str(given or NOTHING)


FILTERS = {each.__name__: each for each in (cell, ago, listed, reworded, remedy)} | {
    "mark": lambda mark: _MARKS.get(mark, mark),
    "numbered": enumerate,
}
