"""Predict for a whole stored table, a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fewdim.errors import InputError
from fewdim.reports.jobs import ScoringResult
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells, RowWarning
from fewdim.tables.answers import after_kept, answer_table
from fewdim.tables.stored_rows import has_columns, stored_batches
from fewdim.tables.table import read_batches
from fewdim.tables.writer import write_batches

_BATCH_ROWS = 50_000
_BATCH_CELLS = 2_000_000
# Each batch pays for every column once, so even a very wide one takes this many rows.
_FEWEST_ROWS = 500
_SHOWN_WARNINGS = 100


def check_columns(predictor: Predictor, source: Path, keep: Sequence[str]) -> None:
    """Raise InputError now for what would make `score_file` fail at once."""
    first = next(read_batches(source, 1))
    if has_columns(first, predictor.inputs, keep):
        first.cells(predictor.inputs)
    else:
        next(stored_batches(source, predictor.reader, keep, 1))[0].cells()


def score_file(
    predictor: Predictor,
    source: Path,
    target: Path,
    *,
    keep: Sequence[str] = (),
    level: float | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> ScoringResult:
    """Write the answers for a saved table to a Parquet file, after the columns in `keep`.

    Returns the counts of rows and of unusual rows, the columns, and the first warnings.
    """
    roomy = max(_BATCH_CELLS // pq.read_metadata(source).num_columns, _FEWEST_ROWS)
    batch_rows = max(predictor.history + 1, min(_BATCH_ROWS, roomy))
    warnings: list[RowWarning] = []
    summary = ScoringResult(rows=0, unusual=0, columns=[], warnings=warnings)

    def scored() -> Iterator[pa.Table]:
        earlier = np.empty((0, len(predictor.inputs)))
        for batch, total in stored_batches(source, predictor.reader, keep, batch_rows):
            start = summary["rows"]
            try:
                cells = batch.cells()
            except InputError as error:
                origin = f"Counting from row {start:,}: " if start else ""
                raise InputError(f"{origin}{error}") from None
            # A model with lags sees the end of the batch before, whose answers are dropped.
            window = np.concatenate([earlier, cells.values])
            answers = _answers(predictor, Cells(window), level).slice(len(earlier))
            earlier = window[max(0, len(window) - predictor.history) :]
            table = after_kept(batch.kept, answers) if keep else answers

            room = _SHOWN_WARNINGS - len(warnings)
            found = cells.warnings + predictor.pooled_warnings(cells)
            warnings.extend(w | {"row": w["row"] + start} for w in found[:room])
            summary["rows"] += len(table)
            summary["columns"] = table.column_names
            if predictor.targets:
                summary["unusual"] += int(np.count_nonzero(answers["unusual"]))
            on_progress(summary["rows"] / total)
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
    """For a model with no target, its components."""
    return answer_table(
        predictor.answer(cells, level) if predictor.targets else predictor.components(cells)
    )
