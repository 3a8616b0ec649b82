"""A column's values together with its rule, which is what tables are taken apart into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.findings import Finding
from fewdim.schema.cell import listed
from fewdim.schema.columns import Column, ColumnType
from fewdim.schema.names import normalise_name
from fewdim.tables.grid import Grid
from fewdim.tables.guesses import condensed
from fewdim.tables.options import ReadOptions
from fewdim.tables.table import Table
from fewdim.tables.typing.inference import type_grid


@dataclass(frozen=True)
class TypedColumn:
    # It stays with the values, so that a model fitted on them reads new cells as the upload did.
    rule: Column
    # As read: in their type, and null where missing.
    values: pa.ChunkedArray

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def is_empty(self) -> bool:
        return bool(self.values.null_count == len(self.values))

    def renamed(self, name: str) -> TypedColumn:
        return replace(self, rule=replace(self.rule, name=name))

    def take(self, rows: Ints) -> TypedColumn:
        """The values of `rows`, and a missing one for each -1."""
        return replace(self, values=self.values.take(pa.array(rows, mask=rows < 0)))

    def codes(self) -> Ints:
        """Equal codes for equal values, in order of first appearance, and -1 for missing ones."""
        encoded = self.values.dictionary_encode().combine_chunks()
        return np.asarray(encoded.indices.fill_null(-1), dtype=np.intp)


def columns_of(table: Table) -> list[TypedColumn]:
    return list(map(TypedColumn, table.columns, table.to_arrow().columns, strict=True))


def table_of(columns: Sequence[TypedColumn], findings: Iterable[Finding]) -> Table:
    names = [column.name for column in columns]
    known = set(names)
    data = pa.table([column.values for column in columns], names=names)
    return Table(data, [_fitted_rule(column, known) for column in columns], condensed(findings))


def type_cells(
    name: str,
    cells: pa.ChunkedArray,
    options: ReadOptions,
    declared: ColumnType | None = None,
    *,
    quoted: bool = False,
) -> tuple[TypedColumn, list[Finding]]:
    """Type some cells as an upload's column would be. If `quoted`, labels such as 2 stay text."""
    grid = Grid([name], [cells], declared={0: declared} if declared else {})
    grid.quoted = {0} if quoted else set()
    table = type_grid(grid, options)
    return columns_of(table)[0], table.findings


def place_of(name: str, table: Table, setting: str, holder: str = "The data set") -> int:
    """Where the column that a setting names is. A time of day stands for its date, which has it."""
    names = [column.name for column in table.columns]
    alike = [each for each in names if normalise_name(each) == normalise_name(name)]
    if name not in names and len(alike) != 1:
        raise InputError(
            f"`{setting}` names {name!r}. {holder} has no such column, only {listed(names, 10)}."
        )
    found = name if name in names else alike[0]
    return names.index(next((c.name for c in table.columns if c.time_of_day == found), found))


def _fitted_rule(column: TypedColumn, names: set[str]) -> Column:
    """The rule without what no longer holds for the values."""
    rule = column.rule
    if rule.time_of_day not in names:
        rule = replace(rule, time_of_day="")
    if rule.type == "category":
        present = set(column.values.unique().to_pylist())
        rule = replace(rule, categories=tuple(c for c in rule.categories if c in present))
    return replace(rule, whole=rule.whole and column.values.type == pa.int64())
