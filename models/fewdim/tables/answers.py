"""A model's answer as one flat table, for batch scoring, the client and the command line."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def answer_table(answer: Mapping[str, Any]) -> pa.Table:
    """A column for each number in a predict's or a transform's answer, given as lists or arrays."""
    if "components" in answer:
        width = len(next(filter(None, answer["components"]), ()))
        return pa.table(_split(answer["components"], [f"component_{n + 1}" for n in range(width)]))
    if "classes" in answer:
        names = [f"probability_{label}" for label in answer["classes"]]
        columns = {"prediction": pa.array(answer["predictions"])}
        columns |= _split(answer["probabilities"], names)
    else:
        ends = [f"_{target}" for target in answer.get("targets", ())] or [""]
        found = _split(answer["predictions"], [f"prediction{end}" for end in ends])
        found |= _split(answer["intervals"], [b + end for end in ends for b in ("low", "high")])
        names = [part + end for end in ends for part in ("prediction", "low", "high")]
        columns = {name: found[name] for name in names}
    return pa.table(columns | {"unusual": np.array(answer["unusual"], dtype=bool)})


def after_kept(kept: pa.Table, answers: pa.Table) -> pa.Table:
    """Both side by side. An answer's name gives way to that of a kept column."""
    names = kept.column_names
    for name in answers.column_names:
        while name in names:
            name += "_"
        names.append(name)
    return pa.table([*kept.columns, *answers.columns], names=names)


def _split(rows: Any, names: Sequence[str]) -> dict[str, pa.Array]:
    """The first rows may be None or NaN, for lack of history. They become null."""
    lacking = rows.count(None) if isinstance(rows, list) else 0
    matrix = np.full((len(rows), len(names)), np.nan)
    matrix[lacking:] = np.reshape(rows[lacking:], matrix[lacking:].shape)
    return {
        name: pa.array(values, mask=np.isnan(values))
        for name, values in zip(names, matrix.T, strict=True)
    }
