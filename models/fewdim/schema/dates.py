"""Dates as people write them: 2024-02-01T10:00Z, 01/02/2024 10:00 PM, 1 Feb 2024, Feb 1, 2024."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

# Those who write dates with points put the day first.
DOTTED = r"^\D*\d\d?\.\d"

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
SECONDS_A_DAY = 86_400
_TIME = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:Z|UTC|GMT|(?P<zone>[+-]\d\d)(?::?(?P<zone_minutes>\d\d))?)?"
)
_CLOCK = rf"(?:(?:T|,? +){_TIME})?"
# On its own, 10.30 is a number.
_TIME_ALONE = re.compile(rf"(?!\d+\.\d+$){_TIME}", re.ASCII | re.IGNORECASE)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(_WEEKDAY + form + _CLOCK, re.ASCII | re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?|[a-z]{3})(?P=gap)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<gap>[-/])(?P<next>\d\d?)(?P=gap){_YEAR}",
        # With a short year, only the padded form: 1.2.10 is a version.
        rf"(?=\d\d\.\d\d\.|\d+\.\d+\.\d{{4}})(?P<first>\d\d?)\.(?P<next>\d\d?)\.{_YEAR}",
        rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}",
        rf"{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
    )
]
# As programs write it. The standard library reads this several times as fast.
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d[T ](?!24)\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d:\d\d)?", re.ASCII
)


def readings(text: str) -> dict[bool, float]:
    """Seconds since 1970 with the day first (True) and the month first, where that is a date.

    A time with no zone counts as UTC.
    """
    text = text.strip()
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            return {True: seconds, False: seconds}
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if not match:
        return {}
    parts = match.groupdict()
    if "first" in parts:
        orders = {True: (parts["first"], parts["next"]), False: (parts["next"], parts["first"])}
    else:
        orders = dict.fromkeys((True, False), (parts.get("day", "1"), parts["month"]))
    found = {}
    for day_first, (day, month) in orders.items():
        with suppress(ValueError, OverflowError):
            found[day_first] = _moment(parts, int(day), int(_MONTHS.get(month.lower(), month)))
    return found


def time_of_day(text: str) -> float | None:
    """Seconds since midnight, or None if `text` is no time. Loggers end a day with 24:00."""
    if match := _TIME_ALONE.fullmatch(text.strip()):
        parts = match.groupdict() | {"year": "1970"}
        with suppress(ValueError):
            if parts["hour"] == "24":
                return _moment(parts | {"hour": "0"}, day=2, month=1)
            return _moment(parts, day=1, month=1)
    return None


def _moment(parts: dict[str, str], day: int, month: int) -> float:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # the POSIX pivot
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    moment = datetime(year, month, day, hour, int(parts["minute"] or 0), tzinfo=UTC)
    if zone := parts["zone"]:
        moment -= timedelta(hours=int(zone), minutes=int(zone[0] + (parts["zone_minutes"] or "0")))
    return moment.timestamp() + float((parts["second"] or "0").replace(",", "."))


def parse_date(text: str, day_first: bool | None = None) -> float:
    """Read `text`, or raise a ValueError that completes the sentence "It ..."."""
    found = readings(text)
    if not found:
        raise ValueError("is not a date")
    if day_first is None and len(set(found.values())) == 1:
        return found.popitem()[1]
    if day_first is None and re.match(DOTTED, text):
        day_first = True
    if day_first is None or day_first not in found:
        raise ValueError("leaves open which of day and month comes first; write it as YYYY-MM-DD")
    return found[day_first]
