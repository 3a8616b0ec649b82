"""What a column is, and the one matrix in which typed rows reach the numerics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]
Label = str | bool | int | float

UNSEEN = -1.0
# The unit of a number column whose cells are times of day, read as seconds since midnight.
CLOCK_UNIT = "hh:mm"


@dataclass(frozen=True)
class Column:
    """How to read a column's cells."""

    name: str
    type: ColumnType
    # Of a category or boolean column, in the type and spelling uploaded; a code is an index here.
    categories: tuple[Label, ...] = ()
    # A number column whose cells were all written as whole numbers.
    whole: bool = False
    # Words that mean "missing" here beside the usual ones, and numbers that do, such as -999.
    markers: tuple[str, ...] = ()
    sentinels: tuple[float, ...] = ()
    # What settles a cell that can be read in two ways: 1,234 or 1.234, and 01/02/2024.
    decimal: str = "."
    thousands: str = ""
    day_first: bool | None = None
    # The unit that cells such as "5.8 mg/L" carry.
    unit: str = ""
    # Whether words such as "Bad" stood among the values. Any word then means "missing".
    status_words: bool = False
    # The values of words that name a limit, such as BDL and >LOQ, and whether ND is one of them.
    below_limit: float | None = None
    above_limit: float | None = None
    not_detected: bool = False
    # Of a column of dates: the column that holds their time of day.
    time_of_day: str = ""
    # Of a category column that only tells groups apart: any label's code is a hash of it.
    hashed: bool = False

    def to_plain(self) -> dict[str, Any]:
        """For JSON. An attribute that has its default is left out."""
        values = ((stored, getattr(self, name)) for stored, name in _STORED_NAMES.items())
        return {stored: value for stored, value in values if value != _DEFAULTS[stored]}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        values: dict[str, Any] = {
            _STORED_NAMES[stored]: tuple(value) if isinstance(value, list) else value
            for stored, value in plain.items()
        }
        return cls(**values)

    @property
    def coded(self) -> bool:
        return self.type in ("category", "boolean")


# The attribute behind each name that model files and data sets store. A file that lacks a name
# gets the attribute's default, which must therefore read cells as that file's version did.
_STORED_NAMES = {
    name: name
    for name in (
        *("name", "type", "categories", "whole", "markers", "sentinels"),
        *("decimal", "thousands", "day_first"),
        # since format 2
        *("unit", "status_words", "below_limit", "above_limit", "not_detected", "time_of_day"),
    )
}
_DEFAULTS = {stored: getattr(Column, name, None) for stored, name in _STORED_NAMES.items()}


class RowWarning(TypedDict):
    """Something to know about the answer for one row. Programs match on `code`."""

    code: str
    row: int
    column: str
    message: str


def row_warning(code: str, row: int, column: str, message: str) -> RowWarning:
    return RowWarning(code=code, row=row, column=column, message=message)


@dataclass
class Cells:
    """Rows as a (rows, columns) matrix.

    A number is itself, a datetime is seconds since 1970, and a category or boolean is its code,
    or UNSEEN. A missing cell is NaN; nothing is infinite.
    """

    values: NDArray[np.float64]
    warnings: list[RowWarning] = field(default_factory=list)
    # Of each row, if the model has a clock and its column was sent.
    times: NDArray[np.float64] | None = None
    # The columns that the reader was to `carry`, as they were sent.
    carried: dict[str, Any] | None = None

    def between(self, start: int, stop: int) -> Cells:
        """A warning at row 0 that names no column is about all the rows, so it stays."""
        warnings = [
            row_warning(each["code"], max(each["row"] - start, 0), each["column"], each["message"])
            for each in self.warnings
            if start <= each["row"] < stop or not (each["row"] or each["column"])
        ]
        return Cells(self.values[start:stop], warnings)
