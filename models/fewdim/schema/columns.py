"""What a column is, and the one matrix in which typed rows reach the numerics."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]
Label = str | bool | int | float

UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    """How to read a column's cells. Files store its fields as JSON."""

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

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, also after a trip through JSON."""
        fields: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in plain.items()
        }
        return cls(**fields)

    @property
    def coded(self) -> bool:
        return self.type in ("category", "boolean")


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
