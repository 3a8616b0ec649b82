"""Predict for a whole stored table, a batch at a time, so that memory does not grow with it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.inference.predictor import Predictor
from fewdim.tables.names import locate
from fewdim.tables.schema import Cells, RowWarning
from fewdim.tables.table import read_batches
from fewdim.tables.writer import write_batches

_BATCH_ROWS = 50_000
_BATCH_CELLS = 2_000_000
_SHOWN_WARNINGS = 100


def check_columns(predictor: Predictor, source: Path, keep: Sequence[str]) -> None:
    """Raise InputError now for what would make `score_file` fail at once."""
    first = next(read_batches(source, 1))
    needed = [*(column.name for column in predictor.inputs), *keep]
    locate(needed, first.data.column_names, "The data set")
    first.cells(predictor.inputs)


def score_file(
    predictor: Predictor,
    source: Path,
    target: Path,
    *,
    keep: Sequence[str] = (),
    level: float | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> dict[str, Any]:
    """Write the answers for a saved table to a Parquet file, after the columns in `keep`.

    Returns the counts of rows and of unusual rows, the columns, and the first warnings.
    """
    shape = pq.read_metadata(source)
    batch_rows = max(predictor.history + 1, min(_BATCH_ROWS, _BATCH_CELLS // shape.num_columns))
    warnings: list[RowWarning] = []
    summary: dict[str, Any] = {"rows": 0, "unusual": 0, "columns": [], "warnings": warnings}

    def scored() -> Iterator[pa.Table]:
        earlier = np.empty((0, len(predictor.inputs)))
        for batch in read_batches(source, batch_rows):
            start = summary["rows"]
            try:
                cells = batch.cells(predictor.inputs)
            except InputError as error:
                origin = f"Counting from row {start:,}: " if start else ""
                raise InputError(f"{origin}{error}") from None
            # A model with lags sees the end of the batch before, whose answers are dropped.
            window = np.concatenate([earlier, cells.values])
            answers = _answers(predictor, Cells(window), level).slice(len(earlier))
            earlier = window[max(0, len(window) - predictor.history) :]
            table = _after_kept(batch.data, keep, answers)

            room = _SHOWN_WARNINGS - len(warnings)
            warnings.extend(w | {"row": w["row"] + start} for w in cells.warnings[:room])
            summary["rows"] += len(batch)
            summary["columns"] = table.column_names
            if predictor.targets:
                summary["unusual"] += int(np.count_nonzero(answers["unusual"]))
            on_progress(summary["rows"] / shape.num_rows)
            yield table

    write_batches(scored(), target, "parquet")
    return summary


def write_csv(scores: Path, target: Path) -> None:
    """The file of `score_file` as CSV."""
    with pq.ParquetFile(scores, pre_buffer=False) as file:
        write_batches(file.iter_batches(_BATCH_ROWS), target, "csv")


def write_records(
    records: list[dict[str, Any]], target: Path, format: Literal["csv", "parquet"]
) -> None:
    write_batches([pa.Table.from_pylist(records)], target, format)


def _answers(predictor: Predictor, cells: Cells, level: float | None) -> pa.Table:
    """One flat column for each number in an answer; for a model with no target, its components."""
    if not predictor.targets:
        found = np.array(predictor.transform(cells)["components"][predictor.history :], ndmin=2)
        lacking = np.full((len(cells.values) - len(found), found.shape[1]), np.nan)
        components = np.concatenate([lacking, found]).T
        return _table({f"component_{n}": values for n, values in enumerate(components, 1)})
    columns: dict[str, NDArray[Any]] = {}
    answer, rows = predictor.answer(cells, level), len(cells.values)
    names = [column.name for column in predictor.targets]
    for place, suffix in enumerate([f"_{name}" for name in names] if len(names) > 1 else [""]):
        columns[f"prediction{suffix}"] = answer["predictions"].reshape(rows, -1)[:, place]
        if "intervals" in answer:
            bounds = answer["intervals"].reshape(rows, -1, 2)[:, place]
            columns[f"low{suffix}"], columns[f"high{suffix}"] = bounds.T
    for place, label in enumerate(answer.get("classes", ())):
        columns[f"probability_{label}"] = answer["probabilities"][:, place]
    return _table(columns | {"unusual": answer["unusual"]})


def _table(columns: dict[str, NDArray[Any]]) -> pa.Table:
    """NaN, which marks a row that lacks history, becomes null."""
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def _after_kept(data: pa.Table, keep: Sequence[str], answers: pa.Table) -> pa.Table:
    """Kept columns stay as they were uploaded, and an answer's name gives way to theirs."""
    kept = data.select(locate(list(dict.fromkeys(keep)), data.column_names))
    names = kept.column_names
    for name in answers.column_names:
        while name in names:
            name += "_"
        names.append(name)
    return pa.table([*kept.columns, *answers.columns], names=names)
