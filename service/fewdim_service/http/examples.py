"""The examples in the OpenAPI document. Tried in order, with the data set's id, they all work."""

from typing import Any

_COLUMNS = ["length", "width", "weight"]
_ROWS = [[a, b, a * b / 2] for a in (6, 2, 8, 3, 7, 4) for b in (3, 5, 1, 4, 2)]
_DATASET = "the id from POST /datasets"


def _table(columns: list[str], rows: list[list[float]]) -> dict[str, Any]:
    lines = [",".join(columns), *(",".join(map(str, row)) for row in rows)]
    return {
        "csv": "\n".join(lines),
        "records": {"rows": [dict(zip(columns, row, strict=True)) for row in rows]},
        "lists": {"columns": columns, "rows": rows},
    }


LABELLED = _table(_COLUMNS, _ROWS)
UNLABELLED = _table(_COLUMNS[:2], [[5, 2.5]])
LOG = {"key": "sample", "keep_days": 90}
LABELS = _table(["sample", "weight"], [[1, 6.25]])
STORED = {"dataset": _DATASET}

_TARGET = {**STORED, "target": "weight"}
FITS = {
    "search": {"name": "example", **_TARGET},
    "fixed": {
        "name": "example",
        **_TARGET,
        "reducer": {"type": "pca", "components": 2},
        "network": {"type": "bpnn", "hidden": [8]},
    },
}
SWEEPS = {"default": _TARGET}
SCORINGS = {"with ids": {"model": "example", **STORED, "keep": ["length"]}}
REFITS = {"from a data set": {"add": "the id of a data set of further rows", "promote": "live"}}
