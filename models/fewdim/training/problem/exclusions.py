"""The rows that a request leaves out, by number or by id."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Flags
from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema.arrow import try_cast
from fewdim.schema.cell import to_text
from fewdim.schema.columns import Label
from fewdim.spec import TableSpec
from fewdim.tables.table import Table
from fewdim.training.problem.columns import find, listed


def excluded_rows(table: Table, spec: TableSpec, findings: list[Finding]) -> Flags:
    """A number or an id that matches no row is refused, since a slip would keep a bad row in."""
    excluded, given = np.zeros(len(table), bool), spec.exclude_rows
    if isinstance(given, dict):
        for name, ids in given.items():
            excluded |= _having(table, find(name, table.columns, "exclude_rows").name, ids)
    elif max(given, default=0) >= len(table):
        raise InputError(
            f"`exclude_rows` names row {max(given):,}, but the rows count from 0 to "
            f"{len(table) - 1:,}."
        )
    else:
        excluded[list(given)] = True
    if excluded.any():
        message = (
            f"Rows left out on request, and neither trained on nor scored: {excluded.sum():,}."
        )
        findings.append(finding("excluded_rows", message, rows=np.flatnonzero(excluded)))
    return excluded


def _having(table: Table, name: str, ids: Sequence[Label]) -> Flags:
    cells, texts = table.to_arrow([name]).column(0), list(map(to_text, ids))
    # An id that is not of the column's type becomes null, which matches nothing.
    casts = (try_cast(pa.chunked_array([[text]]), cells.type) for text in texts)
    wanted = pa.array([None if cast is None else cast[0] for cast in casts], cells.type)
    is_found = pc.is_in(wanted, cells, skip_nulls=True).to_pylist()
    if unknown := [text for text, found in zip(texts, is_found, strict=True) if not found]:
        raise InputError(f"`exclude_rows` names {listed(unknown)}, which no row of {name!r} holds.")
    return np.asarray(pc.is_in(cells, wanted))
