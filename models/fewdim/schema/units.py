"""Units of measurement: recognising one, and converting between its prefixes."""

import re
import unicodedata

_PREFIXES = {"p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "c": -2, "": 0, "h": 2, "k": 3, "M": 6}
_PREFIXED = re.compile(rf"([{''.join(_PREFIXES)}]?)((?:mol|bar|Pa|Wh|Hz|[gLmMsSVAWJN])(?:/.+)?)")
_PARTS = {"ppm": -6, "ppb": -9}
_ANY_UNIT = re.compile(
    r"[(\[].*[)\]]|(?!n/a).{0,8}[/%°ºµμ²³Ω$€£].{0,8}"
    r"|[kmcnu]?(m|m2|m3|g|l|s|v|a|w|j|pa|hz|wh|mol|barg?)|[cfkhnt]|hpa|psi[ag]?|pp[mb]|rpm|ntu|cp"
    r"|deg ?[cf]?|min|sec|hrs?|db|lbs?|ft|in|mph|gpm|usd|eur|years?|days?|units?|cm-1|a\.?u\.?"
)


def is_unit(text: str) -> bool:
    return _ANY_UNIT.fullmatch(text.strip().lower()) is not None


def split_prefix(unit: str) -> tuple[int, str]:
    """A unit's power of ten and the rest of it: mg/L is (-3, "g/L")."""
    unit = unicodedata.normalize("NFKC", unit).replace(" ", "")
    unit = re.sub(r"(?<![a-zA-Z]{2})l\b", "L", unit)  # A litre is l or L.
    if unit in _PARTS:
        return _PARTS[unit], "parts"
    match = _PREFIXED.fullmatch(unit)
    return (_PREFIXES[match[1]], match[2]) if match else (0, unit)


def convert(value: float, unit: str, wanted: str) -> float | None:
    """`value` in the unit wanted, or None if more than the prefix differs."""
    (power, base), (wanted_power, wanted_base) = split_prefix(unit), split_prefix(wanted)
    if base != wanted_base:
        return None
    return value if power == wanted_power else float(f"{value * 10 ** (power - wanted_power):.15g}")
