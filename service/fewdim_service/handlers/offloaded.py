"""What the API runs in its side processes. The heavy parts of the library load there alone."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from fewdim.errors import LimitError
from fewdim.reports.predictions import Checked
from fewdim.schema.columns import Cells
from fewdim.schema.rows import RowReader
from fewdim.spec import FitSpec, SweepSpec
from fewdim.tables.derivations import Derivation
from fewdim.tables.options import Limits, ReadOptions
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store.files import Files

if TYPE_CHECKING:
    from fewdim.tables.table import Table

PRELOAD = (__name__, "fewdim.tables.reader", "fewdim.training.plans")
_MOST_CONTRIBUTIONS = 2_000_000

# Rows not yet read: how to read them depends on the model. It must survive pickling.
Rows = Callable[[RowReader], Cells]


def ingest(
    files: Files, upload: Path, key: str, options: ReadOptions, limits: Limits, name: str
) -> dict[str, Any]:
    from fewdim.tables.reader import read_table

    return store_table(files, key, read_table(upload, options, limits, name))


def derive(
    files: Files, parents: list[str], key: str, request: Derivation, limits: Limits
) -> dict[str, Any]:
    from fewdim.tables.shaping.derive import derive

    with ExitStack() as stack:
        paths = [stack.enter_context(files.reading(parent)) for parent in parents]
        return store_table(files, key, derive(paths, request, limits))


def store_table(files: Files, key: str, table: Table) -> dict[str, Any]:
    """Returns the table's description."""
    with ThreadPoolExecutor(1) as thread:
        description = thread.submit(table.describe)
        with files.creating(key) as path:
            table.save(path)
    about: dict[str, Any] = dict(description.result())
    if table.original:
        about["options"] = table.original.options.model_dump(exclude_defaults=True)
    return about


def read_page(files: Files, key: str, offset: int, limit: int) -> list[dict[str, Any]]:
    from fewdim.tables.table import read_page

    with files.reading_parts(key) as file:
        return read_page(file, offset, limit)


def stored_rows(files: Files, key: str, reader: RowReader) -> Cells:
    from fewdim.tables.stored_rows import read_stored

    with files.reading(key) as path:
        return read_stored(path, reader)


def check_plan(files: Files, key: str, spec: FitSpec | SweepSpec) -> None:
    from fewdim.tables.table import Table
    from fewdim.training.plans import make_plan

    with files.reading(key) as path:
        make_plan(Table.load(path), spec)


def check_scoring(files: Files, key: str, version: Version, keep: list[str]) -> None:
    from fewdim.tables.scoring import check_columns

    with files.reading(key) as path:
        check_columns(load_version(files, version), path, keep)


def evaluate(files: Files, version: Version, rows: Rows) -> dict[str, Any]:
    from fewdim.evaluation.labelled import evaluate

    return dict(evaluate(load_version(files, version), rows))


def check(
    files: Files, version: Version, rows: Rows, false_alarms: float | None, top: int
) -> Checked:
    predictor = load_version(files, version)
    cells = rows(predictor.reader)
    if len(cells.values) * (1 + min(top, len(predictor.inputs))) > _MOST_CONTRIBUTIONS:
        raise LimitError(
            f"A check gives at most {_MOST_CONTRIBUTIONS:,} scores and contributions. "
            "Lower `top`, or check fewer rows."
        )
    return predictor.check(cells, false_alarms=false_alarms, top=top)


def recalibrate(
    files: Files, version: Version, rows: Rows, key: str
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Stores the new model file; returns the result, its description and its metrics."""
    from fewdim.training.recalibration import recalibrate

    predictor = load_version(files, version)
    new = recalibrate(predictor, rows(predictor.labelled))
    with files.creating(key) as path:
        new.save(path)
    return dict(new.metrics["recalibration"]), dict(new.description), dict(new.metrics)


def export_scores(files: Files, key: str, target: Path) -> None:
    from fewdim.tables.scoring import write_csv

    with files.reading(key) as path:
        write_csv(path, target)


def export_cells(
    cells: list[dict[str, Any]], target: Path, format: Literal["csv", "parquet"]
) -> None:
    from fewdim.tables.scoring import write_records

    write_records(
        [{k: v for k, v in cell.items() if k != "spec"} for cell in cells], target, format
    )
