"""Column names: making them distinct, and finding a model's among those that were sent."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from fewdim.errors import ColumnError, InputError
from fewdim.findings import Finding, finding
from fewdim.schema.cell import listed, normalise_label

_ROUND_NUMBER = re.compile(r"^(\d+)\.0+$")
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|idx|rowid|uid|serial)$|^id[\W_]|^unnamed|^(index|row)$"
    r"|^(sample|specimen|batch|record)$|^(sample|specimen|lot|batch|record|row|case|order|run)?"
    r"[\W_]*(no|nr|(?<=.)number|#)\.?$)|[a-z](Id|ID)$"
)


def names_an_identifier(name: str) -> bool:
    return _IDENTIFIER.search(name.strip()) is not None


def unique_names(written: Sequence[str]) -> tuple[list[str], list[Finding]]:
    """A name of its own for each column, and a finding on those that had none."""
    cleaned = [" ".join(name.replace("\0", "").split()) for name in written]
    taken, seen = set(cleaned), Counter[str]()
    names = []
    for place, name in enumerate(cleaned, 1):
        base = name or f"column_{place}"
        seen[base] += 1
        unique = base
        if seen[base] > 1 or (not name and base in taken):
            while (unique := f"{base}_{seen[base]}") in taken:
                seen[base] += 1
        taken.add(unique)
        names.append(unique)
    made = [name for name, given in zip(names, cleaned, strict=True) if name != given]
    if made and any(cleaned):
        message = f"Columns with a blank or repeated name are called {listed(made)}."
        return names, [finding("columns_renamed", message, columns=made)]
    return names, []


def locate(wanted: Sequence[str], given: Sequence[str], holder: str = "The table") -> list[int]:
    """Where each wanted name is among those given: as it is, or else but for its spelling."""
    if given == wanted and len(set(given)) == len(given):
        return list(range(len(given)))
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for place, name in enumerate(given):
        exact.setdefault(name, []).append(place)
    if unmatched := exact.keys() - set(wanted):
        for name in unmatched:
            loose.setdefault(normalise_name(name), []).extend(exact[name])
    found = [exact.get(name) or loose.get(normalise_name(name), []) for name in wanted]
    if absent := [name for name, places in zip(wanted, found, strict=True) if not places]:
        raise lacking(holder, absent)
    for name, places in zip(wanted, found, strict=True):
        if len(places) > 1:
            raise InputError(f"{holder} has the column {name!r} twice. Remove one.")
    return [places[0] for places in found]


def normalise_name(name: str) -> str:
    """A name without its case and spacing. A spreadsheet saves the wavelength 1100.0 as 1100."""
    return _ROUND_NUMBER.sub(r"\1", " ".join(normalise_label(name).split()))


def lacking(holder: str, names: Sequence[str]) -> ColumnError:
    return ColumnError(
        f"{holder} has no column {listed(names, 10)}. Add it, with null where a value is unknown."
    )


def flatten(record: dict[str, Any]) -> dict[str, Any]:
    """{"a": {"b": 1}} as {"a.b": 1}."""
    flat: dict[str, Any] = {}
    pending = list(reversed(record.items()))
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{name}.{key}", inner) for key, inner in reversed(value.items())]
        else:
            flat[name] = value
    return flat
