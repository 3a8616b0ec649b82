"""The one form in which fewdim tells a user something about a table or a fit."""

from collections.abc import Iterable
from itertools import islice
from typing import TypedDict

# A finding about more rows or columns names the first of them. Its message gives the count.
MAX_NAMED = 1000
# How those notes of format 1 begin that a report's verdict depends on.
_CODES_OF_NOTES = {
    "The model is not clearly better than": "no_better_than_baseline",
    "The test scores come from": "how_scored",
}


class Finding(TypedDict):
    """Something that was guessed, changed or noticed.

    Programs match on `code`, since the wording of `message` may change. `rows` count the data
    set's rows from 0.
    """

    code: str
    message: str
    rows: list[int]
    columns: list[str]


def finding(
    code: str, message: str, *, rows: Iterable[int] = (), columns: Iterable[str] = ()
) -> Finding:
    named_rows = [int(row) for row in islice(rows, MAX_NAMED)]
    return Finding(code=code, message=message, rows=named_rows, columns=list(columns)[:MAX_NAMED])


def messages(findings: Iterable[Finding]) -> list[str]:
    """What a reply carries as `notes`."""
    return [each["message"] for each in findings]


def from_notes(notes: Iterable[str]) -> list[Finding]:
    """Data of format 1 stored messages alone."""
    return [finding(_code_of(note), note) for note in notes]


def _code_of(note: str) -> str:
    return next((code for start, code in _CODES_OF_NOTES.items() if note.startswith(start)), "note")
