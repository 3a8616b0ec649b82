"""Numbers as people write them: 1.5, 1,5, 1 234,50, $1,200, (3), 12%."""

import re
from decimal import Decimal

OTHER_MARK = {".": ",", ",": "."}
# The one shape that the two decimal marks read differently.
TWO_WAYS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"

_TYPOGRAPHIC = {0x2212: "-"} | {0xFEE0 + code: code for code in range(0x21, 0x40)}  # full width
_SPACES = " \u00a0\u202f\u2009'\u2019"
_CURRENCY = r"(?:(?:US|R|A|C)?\$|[€£¥₹₽₩]|EUR|USD|GBP|CHF)"
_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
_FORMATTED = re.compile(
    rf"(?P<sign>[+-]?)\s?(?:{_CURRENCY}\s?)?(?P<inner>-?)(?P<digits>[0-9.,][0-9.,{_SPACES}]*?)"
    rf"(?P<exponent>[eE][+-]?[0-9]+)?\s?(?:(?P<percent>%)|{_CURRENCY})?(?P<trailing>-?)"
)
_SPELLINGS = {
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{other}{_SPACES}])(?:\d{{3}}(?P=gap))*\d{{3}}"
        rf"|[1-9]\d?(?:{re.escape(other)}\d\d)+{re.escape(other)}\d{{3}})"  # lakhs and crores
        rf"(?:{re.escape(mark)}(?P<fraction>\d*))?"
    )
    for mark, other in OTHER_MARK.items()
}
# Fortran writes 1.2D+03, and a laboratory 1.2 x 10^3 or just 10^3.
_POWER_OF_TEN = re.compile(r"(?<=[0-9])(?:[dD](?=[+-][0-9]{2})| ?[x*\u00d7\u00b7] ?10\^)")
_LONGEST = 400


def readings(text: str) -> dict[str, float]:
    """What `text` is under each decimal mark that can read it. Only the like of 1,234 differs."""
    text = text.strip().translate(_TYPOGRAPHIC)
    text = _POWER_OF_TEN.sub("e", f"1x{text}" if text.startswith("10^") else text)
    bracketed = text.startswith("(") and text.endswith(")")
    parts = len(text) < _LONGEST and _FORMATTED.fullmatch(text[1:-1].strip() if bracketed else text)
    if not parts:
        return {}
    signs = "-" * bracketed + parts["sign"] + parts["inner"] + parts["trailing"]
    if len(signs) > 1:
        return {}
    exponent = int((parts["exponent"] or "e0")[1:]) - (2 if parts["percent"] else 0)
    found = {}
    for mark, spelling in _SPELLINGS.items():
        match = spelling.fullmatch(parts["digits"])
        if match and (match[1] or match["fraction"]) and not (match["gap"] and parts["exponent"]):
            whole = match[1].translate(str.maketrans("", "", f".,{_SPACES}"))
            found[mark] = float(f"{signs}{whole}.{match['fraction'] or 0}e{exponent}")
    return found


def is_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or readings(text))


def last_digit(value: float) -> float:
    """What the last digit of a number counts: 0.01 for 2.75, and 1 for a whole number."""
    exponent = Decimal(repr(value).removesuffix(".0")).as_tuple().exponent
    return 10.0 ** min(exponent, 0) if isinstance(exponent, int) else 1.0


def parse_number(text: str, decimal: str = ".", thousands: str = "") -> float:
    """Read `text`, or raise a ValueError that completes the sentence "It ..."."""
    if thousands != "." and _PLAIN.fullmatch(text):
        return float(text)
    found = readings(text)
    if not found:
        raise ValueError("is not a number")
    if len(set(found.values())) == 1:
        return found.popitem()[1]
    written = "," if "," in text else "."
    if written == thousands:
        return max(found.values(), key=abs)
    if written in (".", decimal):
        return found[written]
    raise ValueError(
        f"may be {found[',']:g} or {found['.']:g}, and nothing else says which. "
        "Set the option 'decimal' to ',' or '.', or write it without the comma"
    )
