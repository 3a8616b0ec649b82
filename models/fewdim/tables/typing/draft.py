"""A column while it is being typed."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Ints
from fewdim.findings import Finding, finding
from fewdim.schema.cell import MARKERS, listed
from fewdim.schema.columns import Column
from fewdim.tables.guesses import guessed
from fewdim.tables.options import Guess, ReadOptions


@dataclass(eq=False)
class Draft:
    """The rule for a column's cells so far, what will be stored of them, and what was found."""

    column: Column
    array: pa.ChunkedArray
    options: ReadOptions
    # Whether the user or the file has said what type it is.
    is_declared: bool = False
    # Whether the file, which could have stored numbers, chose strings.
    is_quoted: bool = False
    # The cells that the user says are missing.
    markers: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.written = self.array

    @property
    def name(self) -> str:
        return self.column.name

    def set(self, **fields: Any) -> None:
        self.column = replace(self.column, **fields)

    def allows(self, guess: Guess) -> bool:
        return self.options.allows(guess, self.name)

    def report_guess(self, guess: Guess, message: str, rows: Iterable[int] = ()) -> None:
        message = f"In {self.name!r}, {message}"
        self.findings.append(guessed(guess, message, rows=rows, columns=[self.name]))

    def report(self, code: str, message: str, rows: Iterable[int] = ()) -> None:
        message = f"In {self.name!r}, {message}"
        self.findings.append(finding(code, message, rows=rows, columns=[self.name]))

    def filled_texts(self) -> pa.ChunkedArray:
        """The cells as trimmed text, with null for those that mean missing among values."""
        cells = pc.utf8_trim_whitespace(self.array.cast(pa.string()))
        missing = pc.is_in(pc.utf8_lower(cells), pa.array([*MARKERS, *self.column.markers]))
        return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells

    def read_words_as_missing(self, words: list[str], rows: Ints) -> None:
        self.set(status_words=True)
        message = (
            f"words among the values are read as missing: {listed(words)} "
            f"({len(rows):,} of {len(self.array):,} rows, first in data row {rows[0] + 1})."
        )
        self.report_guess("words_as_missing", message, rows)
