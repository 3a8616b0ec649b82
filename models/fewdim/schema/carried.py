"""Columns that travel with some rows as they were sent, such as a key. Each may be absent."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def carried_cells(rows: Any, columns: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    """For rows that a RowReader has accepted. Each column is a list, or a NumPy or Arrow array."""
    if isinstance(rows, list | tuple) and rows and isinstance(rows[0], dict):
        return {name: [row.get(name) for row in rows] for name in names}
    if isinstance(rows, Mapping):
        return {name: rows[name] for name in names if isinstance(rows.get(name), list | np.ndarray)}
    if hasattr(rows, "column_names"):
        columns = rows.column_names
        return {name: rows.column(columns.index(name)) for name in names if name in columns}
    if hasattr(rows, "iloc"):
        return {name: rows[name].tolist() for name in names if name in rows}
    places = [(name, columns.index(name)) for name in names if name in columns]
    return {name: [row[place] for row in rows] for name, place in places}
