"""A model's answer as one flat table, for batch scoring, the client and the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fewdim.reports.predictions import Checked, Contribution, Prediction, Task, Transformed
from fewdim.reports.questions import Explanation
from fewdim.runtime.answer import Answer, fields_by_row


def answer_table(answer: Answer) -> pa.Table:
    """A column for each number in the answer."""
    return _flat(answer.task, answer.by_row, answer.order)


def report_table(report: Prediction | Transformed | Checked) -> pa.Table:
    """The same for an answer that is already in lists."""
    fields: Mapping[str, Any] = report
    return _flat(report["task"], {name: fields[name] for name in fields_by_row(report)}, fields)


def explanation_table(explanation: Explanation) -> pa.Table:
    """`explained`, `value` and `base`, then a column of contributions for each input."""
    parts = pa.table(_split(explanation["contributions"], explanation["columns"]))
    own = {
        "explained": pa.array(explanation["explained"]),
        "value": pa.array(explanation["values"], pa.float64()),
        "base": pa.array(explanation["base"], pa.float64()),
    }
    both = after_kept(parts, pa.table(own))
    return both.select([*range(parts.num_columns, both.num_columns), *range(parts.num_columns)])


def _flat(task: Task, by_row: Mapping[str, Any], order: Mapping[str, Any]) -> pa.Table:
    """A field that is not spread over several columns here becomes one column of its own name."""
    rest = dict(by_row)
    if task == "transform":
        components = rest.pop("components")
        width = len(next((row for row in components if row is not None), ()))
        columns = _split(components, [f"component_{n + 1}" for n in range(width)])
    elif task == "check":
        blamed = _blamed(rest.pop("contributions", ()))
        rest["unusual"] = np.array(rest["unusual"], dtype=bool)
        return pa.table({name: pa.array(v, from_pandas=True) for name, v in rest.items()} | blamed)
    elif task == "classification":
        names = [f"probability_{label}" for label in order["classes"]]
        columns = {"prediction": pa.array(rest.pop("predictions"))}
        columns |= _split(rest.pop("probabilities"), names)
    else:
        ends = [f"_{target}" for target in order.get("targets", ())] or [""]
        found = _split(rest.pop("predictions"), [f"prediction{end}" for end in ends])
        found |= _split(rest.pop("intervals"), [b + end for end in ends for b in ("low", "high")])
        names = [part + end for end in ends for part in ("prediction", "low", "high")]
        columns = {name: found[name] for name in names}
    if "unusual" in rest:
        rest["unusual"] = np.array(rest["unusual"], dtype=bool)  # A blank row is not unusual.
    return pa.table(columns | {name: pa.array(v, from_pandas=True) for name, v in rest.items()})


def _blamed(rows: Sequence[list[Contribution] | None]) -> dict[str, pa.Array]:
    """`column_1` and `share_1` are each row's largest contribution."""
    return {
        f"{field}_{place + 1}": pa.array([row and dict(row[place])[field] for row in rows])
        for place in range(max((len(row or ()) for row in rows), default=0))
        for field in ("column", "share")
    }


def after_kept(kept: pa.Table, answers: pa.Table) -> pa.Table:
    """Both side by side. An answer's name gives way to that of a kept column."""
    fields, taken = list(kept.schema), set(kept.column_names)
    for field in answers.schema:
        while field.name in taken:
            field = field.with_name(f"{field.name}_")
        taken.add(field.name)
        fields.append(field)
    return pa.Table.from_arrays([*kept.columns, *answers.columns], schema=pa.schema(fields))


def _split(rows: Any, names: Sequence[str]) -> dict[str, pa.Array]:
    """The first rows may be None or NaN, for lack of history. They become null."""
    lacking = rows.count(None) if isinstance(rows, list) else 0
    matrix = np.full((len(rows), len(names)), np.nan)
    matrix[lacking:] = np.reshape(rows[lacking:], matrix[lacking:].shape)
    return {
        name: pa.array(values, mask=np.isnan(values))
        for name, values in zip(names, matrix.T, strict=True)
    }
