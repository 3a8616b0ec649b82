"""What the API's side processes do with the files of a prediction log."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fewdim.errors import InputError
from fewdim.findings import MAX_NAMED
from fewdim.prediction_log.entries import LogLayout
from fewdim.reports.logs import LabelsAdded, Period, Status
from fewdim.schema.rows import RowReader
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store.files import Files

if TYPE_CHECKING:
    from fewdim.prediction_log.log import PredictionLog


@dataclass(frozen=True)
class LogFiles:
    """A log as it was at one moment."""

    rows: list[str]
    labels: list[str]
    key: str | None
    time: str | None
    since: float
    within: float | None
    # Of the model's name, oldest first.
    versions: list[Version]

    @contextmanager
    def open(self, files: Files) -> Iterator[PredictionLog]:
        """Newest first, since those are the files that a merge is about to delete."""
        from fewdim.prediction_log.log import PredictionLog

        with ExitStack() as stack:
            rows, labels = (
                [stack.enter_context(files.open(key)) for key in reversed(keys)][::-1]
                for keys in (self.rows, self.labels)
            )
            yield PredictionLog(rows, labels, self.since, self.within)


def status(
    files: Files, stored: LogFiles, only: str | None, period: Period | None, since: datetime | None
) -> Status:
    """Of every version's answers, or `only` of one. Drift is judged by the last to answer."""
    from fewdim.prediction_log.status import status

    versions = {version.ref: version for version in stored.versions}
    with stored.open(files) as log:
        rows = log.answered
        if only:
            rows = rows[rows["version"] == only]
        if since:
            rows = rows[rows["moment"] >= _in_utc(since)]
        latest = rows["version"][rows["received"].idxmax()] if len(rows) else only
        version = versions.get(latest or "", stored.versions[-1])
        return status(log, rows, load_version(files, version).model, version.ref, period)


def add_labels(
    files: Files, stored: LogFiles, version: Version, rows: Rows, key: str
) -> tuple[LabelsAdded, int]:
    """Stores them under `key`. Returns their number of cells too."""
    from fewdim.prediction_log.parts import ACTUAL, labels_part, write_part

    layout = LogLayout.of(load_version(files, version).model, stored.key, stored.time)
    if not layout.targets:
        raise InputError(f"{version.ref} was fitted with no target, so it takes no labels.")
    cells = rows(
        RowReader(layout.targets, carry=layout.carried_with(layout.targets), labelled=True)
    )
    table = labels_part(layout, cells, time.time())
    labels = table.to_pandas().dropna(how="all", subset=[ACTUAL + c.name for c in layout.targets])
    with stored.open(files) as log:
        unmatched = labels.index[log.match(labels) < 0].tolist()
    with files.creating(key) as path:
        write_part(table.take(labels.index.to_numpy()), path)
    matched = len(labels) - len(unmatched)
    added = LabelsAdded(rows=len(labels), matched=matched, unmatched_rows=unmatched[:MAX_NAMED])
    return added, labels.size


def export(files: Files, stored: LogFiles, target: Path, format: Literal["csv", "parquet"]) -> None:
    from fewdim.tables.writer import write_batches

    with stored.open(files) as log:
        write_batches(log.tables(), target, format)


def merge(files: Files, sources: Sequence[str], key: str) -> None:
    import pyarrow.parquet as pq

    from fewdim.prediction_log.parts import stacked, write_part

    tables = []
    for source in sources:
        with files.open(source) as file:
            tables.append(pq.ParquetFile(file).read())
    with files.creating(key) as path:
        write_part(stacked(tables), path)


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
