"""Numbers as laboratories report them: 5.8 mg/L, <0.05, >4, 5.3 ± 0.2, BDL."""

import re
from typing import Literal, NamedTuple

from fewdim.schema import numbers, units
from fewdim.schema.columns import Column

Limit = Literal["below", "above", "not detected"]

_MEASUREMENT = re.compile(
    r"(?:(?P<below><=?|=<|[≤\uff1c]|less than|lt )"
    r"|(?P<above>>=?|=>|[≥\uff1e]|(?:greater|more) than|gt )|[~≈=]|ca\.?|approx\.?)?\s*"
    r"(?P<number>[+\u2212-]?[.,]?\d(?:[\d.,'\u2019]|\s(?=\d{3}))*+"
    r"(?:(?:e| ?[x*\u00d7\u00b7] ?10\^|\^)[+-]?\d+)?(?:\s?%)?)"
    # An uncertainty, with the letters by which a paper marks significant differences.
    r"(?:\s*(?:±|\+/?-)\s*[\d.,]+(?:%|[a-fᵃᵇᶜᵈᵉᶠ]{1,4}$)?|\s+\([\d.,]+\))?"
    r"\s*(?P<unit>(?:[^\W\d_]|[°‰])[^*†]{0,15}?)?\s*[*†]*",  # and a footnote's mark
    re.IGNORECASE,
)
# Laboratories flag the limit of an analyte that was not found with U, an estimate with J, and a
# result with a reservation with B, D or E. After a whole number, most such letters make a label.
_FLAGGED = re.compile(r".*(?: (?:J|UJ?)|[.,]\d+ ?[BDEJU]{1,2})")
# They also flag a result that is high or low. Beside millilitres, though, L is a unit.
_RANGE_FLAGS = ("H", "HH", "L", "LL")
_LIMIT_NAME = r"(?:l?lo[dqr]|[mi]?dl|[mp]?ql|m?rl|mdc|nwg|ng|bg|l[dq]|(?:detection )?limit)"
_LIMIT_WORDS: dict[Limit, str] = {
    "below": rf"(?:<|below|under) ?(?:{_LIMIT_NAME}|min|detection(?: .*)?)"
    r"|bdl|blo?[dq]|bql|brl|lod|loq|not detect\w+|non-?detect\w*|undetect\w+|traces?",
    "above": rf"(?:>|above) ?(?:{_LIMIT_NAME}|max|ul(?:oq)?)|tntc|alq|aql",
    # Some write these for "no data" or "not determined".
    "not detected": r"nd|n/d|nn|neg(?:ative?)?",
}
_LIMITS = {limit: re.compile(words) for limit, words in _LIMIT_WORDS.items()}
# A limit by its name and by its value: ND (0.05), BDL <0.1.
_NAME_AND_VALUE = re.compile(r"(?P<name>[<>]?[^\d(<>]+)(?:\([<>]?|[<>]) ?(?P<number>[\d.,]+)\)?")
# What instruments and historians write in place of a reading.
_STATUS = re.compile(
    r"\b(bad|err(or)?|fail(ed|ure)?|time ?out|shutdown|offline|no (data|sample|result)|invalid"
    r"|pt created|configure|intf shut|scan off|not connect\w*|(over|under|out of) ?(range|serv\w*)"
    r"|off\b|stop|fault|maint|calib|manual|no signal|overflow|pending|störung|wartung|fehler)"
)


class Measurement(NamedTuple):
    number: str
    # The side of `number` on which the true value lies, if the cell gives only a limit.
    limit: Limit | None
    unit: str


def split(text: str, unit: str = "") -> Measurement | None:
    """The parts of a cell that holds a number. `unit` is its column's, if that has one."""
    text = text.strip()
    if (named := _NAME_AND_VALUE.fullmatch(text)) and (side := limit_word(named["name"])):
        text = (">" if side == "above" else "<") + named["number"]
    match = _MEASUREMENT.fullmatch(text)
    if not match or not numbers.is_number(match["number"]):
        return None
    limit: Limit | None = "below" if match["below"] else "above" if match["above"] else None
    written = match["unit"] or ""
    if written not in ("", unit) and len(written) < 3 and _FLAGGED.fullmatch(text):
        return Measurement(match["number"], limit or ("below" if "U" in written else None), "")
    return Measurement(match["number"], limit, written)


def limit_word(text: str) -> Limit | None:
    """What a cell such as BDL or >LOQ says, which names a limit and does not give it."""
    word = text.strip().rstrip("*†").lower().replace(".", "")
    return next((limit for limit, words in _LIMITS.items() if words.fullmatch(word)), None)


def is_status_word(text: str) -> bool:
    return _STATUS.search(text.lower()) is not None


def below(limit: float) -> float:
    """The value that stands for "less than `limit`": half of it, as is usual in chemistry."""
    return limit / 2 if limit > 0 else limit


def in_unit(value: float, written: str, unit: str) -> float | None:
    """A cell's `value` in its column's unit, or None if what is `written` beside it is another."""
    converted = units.convert(value, written, unit) if written else value
    return value if converted is None and written in _RANGE_FLAGS else converted


def read(text: str, column: Column) -> float | None:
    """The value of a cell in `column`, or None if the cell is no measurement there."""
    if (parts := split(text, column.unit)) is None:
        word = limit_word(text)
        if word == "below" or (word == "not detected" and column.not_detected):
            return column.below_limit
        return column.above_limit if word == "above" else None
    value = numbers.parse_number(parts.number, column.decimal, column.thousands)
    if parts.limit == "below":
        value = below(value)
    elif parts.limit == "above":
        # Half a step of the last digit more: >4 must differ from 4, and >99.9 stay under 100.
        value = float(f"{value + numbers.last_digit(value) / 2:.15g}")
    return in_unit(value, parts.unit, column.unit)
