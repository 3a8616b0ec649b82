"""What a column is, and the one matrix in which typed rows reach the numerics."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]
Label = str | bool | int | float

UNSEEN = -1.0


@dataclass(frozen=True)
class Column:
    """How to read a column's cells. A model file stores it as `dataclasses.asdict` gives it."""

    name: str
    type: ColumnType
    # Of a category or boolean column, in the type and spelling uploaded; a code is an index here.
    categories: tuple[Label, ...] = ()
    # A number column whose cells were all written as whole numbers.
    whole: bool = False


class RowWarning(TypedDict):
    row: int
    column: str
    message: str


@dataclass
class Cells:
    """Rows as a (rows, columns) matrix.

    A number is itself, a datetime is seconds since 1970, and a category or boolean is its code,
    or UNSEEN. A missing cell is NaN; nothing is infinite.
    """

    values: NDArray[np.float64]
    warnings: list[RowWarning] = field(default_factory=list)
