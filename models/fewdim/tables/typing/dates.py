"""Type a column of dates, and join it with a column that holds their time of day."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.schema import dates
from fewdim.schema.arrow import (
    TIMESTAMP,
    any_match,
    distinct,
    is_text,
    read_array,
    sample,
    try_cast,
)
from fewdim.schema.cell import MARKERS, kind_of, normalise_label
from fewdim.schema.columns import CLOCK_UNIT, Column
from fewdim.tables.typing.draft import Draft
from fewdim.tables.typing.notation import Notation

# The first and last microsecond that Python can show as a date.
_FIRST_MOMENT, _LAST_MOMENT = -62_135_596_800_000_000, 253_402_300_799_999_999
# A time that is written as a count is from 1980 to 2100, which tells the count's unit.
_FIRST_COUNTED, _LAST_COUNTED = 315_532_800, 4_102_444_800
# Of each count: its value when 1970 began, its unit in seconds, and the decimals of a second.
_COUNTS = {
    "a spreadsheet's days since 1900": (25_569, dates.SECONDS_A_DAY, 0),
    "seconds since 1970": (0, 1, 6),
    "milliseconds since 1970": (0, 1e-3, 6),
    "microseconds since 1970": (0, 1e-6, 6),
    "nanoseconds since 1970": (0, 1e-9, 6),
}


def type_dates(draft: Draft, notation: Notation) -> bool:
    """Make `draft` a column of dates, or return False if it is labels after all."""
    if draft.array.type == TIMESTAMP:
        draft.array = _within_calendar(draft.array)
        return True
    cells = draft.filled_texts()
    if draft.is_declared and _type_counts(draft, cells, notation):
        return True
    for kind in (TIMESTAMP, pa.timestamp("us", "UTC")):
        if (iso := try_cast(cells, kind)) is not None:
            draft.array = _within_calendar(iso.cast(TIMESTAMP))
            return True
    draft.column = notation.settle(draft.column, cells)
    if (seconds := _try_reading(cells, draft.column)) is None:
        if not _allow_words(draft, cells):
            return False
        read = read_array if draft.is_declared else _try_reading
        seconds = read(cells, draft.column)
    if seconds is None:
        draft.set(type="text")
        draft.report(
            "day_order_unknown",
            "the dates do not show whether the day or the month comes first, so they are kept "
            "as text. Set the option 'day_first' to true or false.",
        )
        return True
    day_first = draft.column.day_first
    if any_match(cells, dates.DOTTED if day_first is None else r"^\D*\d\d?[-/.]\d"):
        first = "month" if day_first is False else "day"
        draft.report("day_order", f"dates are read with the {first} first.")
    draft.array = _timestamps(seconds)
    return True


def _type_counts(draft: Draft, cells: pa.ChunkedArray, notation: Notation) -> bool:
    """Loggers write times as numbers. Only the user can say that a column of numbers is such."""
    if not any(kind_of(cell) == "number" for cell in sample(cells.drop_null())):
        return False
    counts = _try_reading(cells, notation.settle(replace(draft.column, type="number"), cells))
    if counts is None:
        return False
    for name, (origin, unit, decimals) in _COUNTS.items():
        seconds = np.round((counts - origin) * unit, decimals)
        if np.fmin.reduce(seconds) >= _FIRST_COUNTED and np.fmax.reduce(seconds) < _LAST_COUNTED:
            draft.array = _timestamps(seconds)
            earliest = pc.min(draft.array).as_py()
            draft.report("times_from_numbers", f"the numbers are read as {name}, from {earliest}.")
            return True
    return False


def join_times_of_day(drafts: list[Draft]) -> None:
    """Give each column of plain dates the times of day that stand beside it."""
    joined = set()
    for place, times in enumerate(drafts):
        if not _holds_times_of_day(times):
            continue
        for days in (drafts[near] for near in (place - 1, place + 1) if 0 <= near < len(drafts)):
            is_free = days.name not in joined and _holds_days(days)
            if is_free and days.allows("date_and_time") and times.allows("date_and_time"):
                _join(days, times)
                joined.add(days.name)
                break


def _join(days: Draft, times: Draft) -> None:
    times.column = Column(times.name, "text", markers=times.column.markers)
    if days.column.type == "datetime":
        seconds = read_array(times.array, Column(times.name, "number", unit=CLOCK_UNIT))
        days.array = _timestamps(read_array(days.array, days.column) + np.nan_to_num(seconds))
        days.set(time_of_day=times.name)
    days.report_guess(
        "date_and_time", f"each date has its time of day in {times.name!r}, which is then no input."
    )


def _holds_times_of_day(draft: Draft) -> bool:
    if (
        draft.column.type not in ("category", "text")
        or draft.is_declared
        or not is_text(draft.array)
    ):
        return False
    cells = [cell for cell in sample(draft.array) if normalise_label(cell) not in MARKERS]
    return bool(cells) and all(dates.time_of_day(cell) is not None for cell in cells)


def _holds_days(draft: Draft) -> bool:
    if draft.column.type == "datetime":
        return not np.nansum(read_array(draft.array, draft.column) % dates.SECONDS_A_DAY)
    return any(each["code"] == "day_order_unknown" for each in draft.findings)


def _allow_words(draft: Draft, cells: pa.ChunkedArray) -> bool:
    """Read the cells that are no dates as missing, or return False if they are too many."""
    texts, indices = distinct(cells)
    is_word = np.array([text is not None and not dates.readings(text) for text in texts])
    if words := [texts[index] for index in np.flatnonzero(is_word)]:
        are_few = len(words) <= max(min(3, len(texts) / 2), len(texts) / 10)
        if not (draft.is_declared or (are_few and draft.allows("words_as_missing"))):
            return False
        draft.read_words_as_missing(words, np.flatnonzero(is_word[indices]))
    return True


def _try_reading(cells: pa.ChunkedArray, column: Column) -> Floats | None:
    try:
        return read_array(cells, column)
    except InputError:
        return None


def _timestamps(seconds: Floats) -> pa.ChunkedArray:
    micros = pa.array(np.round(seconds * 1e6), from_pandas=True).cast(pa.int64(), safe=False)
    return _within_calendar(pa.chunked_array([micros.cast(TIMESTAMP)]))


def _within_calendar(moments: pa.ChunkedArray) -> pa.ChunkedArray:
    """Databases write "never" as a date in no year that Python has."""
    micros = moments.cast(pa.int64())
    inside = pc.and_(pc.greater_equal(micros, _FIRST_MOMENT), pc.less_equal(micros, _LAST_MOMENT))
    return pc.if_else(inside, moments, None)
