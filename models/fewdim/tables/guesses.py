"""Tell the user what the reader guessed, and how to undo it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fewdim.findings import Finding, finding
from fewdim.schema.cell import listed
from fewdim.tables.options import Guess

# More findings with one code become one, so that a wide table's findings can still be read.
_MOST_OF_A_CODE = 5


def guessed(
    code: Guess, message: str, *, rows: Iterable[int] = (), columns: Sequence[str] = ()
) -> Finding:
    """The finding for a guess that the option `undo` turns off."""
    undo = f"{columns[0]}:{code}" if len(columns) == 1 else code
    return finding(code, f"{message} To undo this, set undo={undo}.", rows=rows, columns=columns)


def condensed(findings: Iterable[Finding]) -> list[Finding]:
    """The findings, with one for each code that many columns share."""
    by_code = defaultdict(list)
    for each in findings:
        by_code[each["code"]].append(each)
    for code, (first, *others) in by_code.items():
        if len(others) >= _MOST_OF_A_CODE:
            columns = [name for each in others for name in each["columns"]]
            message = f"{first['message']} The like holds for {listed(columns)}."
            rows = sorted({row for each in (first, *others) for row in each["rows"]})
            by_code[code] = [finding(code, message, rows=rows, columns=first["columns"] + columns)]
    return [each for group in by_code.values() for each in group]
