"""The table of a model's training rows: its layout, its order and its pages."""

import json

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.errors import InputError
from fewdim.reports.questions import RowResults
from fewdim.schema.cell import quote
from fewdim.tables.answers import after_kept

_IDS = b"ids"


def with_ids(results: pa.Table, ids: pa.Table) -> pa.Table:
    """The ids follow `row`. One that is named like a result gets a trailing underscore."""
    both, count = after_kept(results, ids), results.num_columns
    ordered = both.select([0, *range(count, both.num_columns), *range(1, count)])
    return ordered.replace_schema_metadata({_IDS: json.dumps(both.column_names[count:])})


def in_order(rows: pa.Table, sort: str) -> pa.Table:
    """By the column `sort`, or with a minus before its name from the largest down."""
    is_descending = sort.startswith("-") and sort not in rows.column_names
    if (name := sort[1:] if is_descending else sort) not in rows.column_names:
        columns = ", ".join(map(quote, rows.column_names))
        raise InputError(f"`sort` names {quote(name)}, but the columns are {columns}.")
    keys = pa.table({"key": rows[name]})
    order = pc.sort_indices(keys, [("key", "descending" if is_descending else "ascending")])
    return rows.take(order)


def page_of(rows: pa.Table, offset: int, limit: int) -> RowResults:
    return RowResults(
        total=len(rows),
        offset=offset,
        limit=limit,
        ids=json.loads(rows.schema.metadata[_IDS]),
        rows=rows.slice(offset, limit).to_pylist(),
    )
