"""A model's answers as one flat table, and asking for them in parts that a server will take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
from httpx import codes

from fewdim.runtime.answer import fields_by_row
from fewdim.schema.columns import RowWarning
from fewdim.schema.rows import MAX_WARNINGS
from fewdim.tables.answers import explanation_table, report_table
from fewdim_service.client.errors import ApiError
from fewdim_service.schemas import Checked, Explanation, Prediction, Transformed

_PART_ROWS = 50_000
_PART_BYTES = 2**25


@dataclass
class Answers:
    model: str
    table: pa.Table
    warnings: list[RowWarning]

    @classmethod
    def of(cls, reply: Prediction | Transformed | Checked) -> Self:
        return cls(reply["model"], report_table(reply), reply["warnings"])

    @classmethod
    def of_explanation(cls, reply: Explanation) -> Self:
        return cls(reply["model"], explanation_table(reply), reply["warnings"])


def in_parts(ask: Callable[[str, pa.Table], Any], ref: str, rows: pa.Table) -> Any:
    """The reply that one request for all the rows would get, whatever the server's limits."""
    size = max(1, min(_PART_ROWS, len(rows) * _PART_BYTES // max(1, rows.nbytes)))
    whole: Any = {}
    done = history = 0
    while not whole or done < len(rows):
        start = done - history
        try:
            # Once a version has answered, it answers for every part, even if an alias moves.
            part = ask(whole.get("model", ref), rows.slice(start, history + size))
        except ApiError as error:
            if error.status == codes.REQUEST_ENTITY_TOO_LARGE and size > 1:
                size = min(size, len(rows) - done + 1) // 2
                continue
            if start and error.status == codes.UNPROCESSABLE_ENTITY:
                error.detail = f"Counting from row {start:,}: {error.detail}"
            raise
        keys = fields_by_row(part)
        whole = whole or part | {key: [] for key in (*keys, "warnings")}
        for key in keys:
            whole[key] += part[key][history:]
        # A model with lags leaves as many rows blank as it needs to be shown again next time.
        done, history = len(whole[keys[0]]), part[keys[0]].count(None)
        if history < done or done == len(rows):  # Else its one warning is to send more rows.
            _add_warnings(whole["warnings"], part["warnings"], start)
    return whole


def _add_warnings(known: list[RowWarning], more: list[RowWarning], start: int) -> None:
    overlapping = [warning for warning in known if warning["row"] >= start]
    for warning in more:
        warning["row"] += start
        if len(known) < MAX_WARNINGS and warning not in overlapping:
            known.append(warning)
