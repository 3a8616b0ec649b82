"""A server's data sets, jobs, models and logs."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from fewdim.errors import InputError
from fewdim.tables.derivations import Aggregate, Names
from fewdim_service.client.connection import Connection
from fewdim_service.client.data import Read, Rows, body_of, query_of, read_options, source_of
from fewdim_service.client.errors import JobError
from fewdim_service.client.progress import progress_bar
from fewdim_service.schemas import (
    Dataset,
    DatasetBrief,
    Job,
    JobKind,
    JobStatus,
    Log,
    Metrics,
    Model,
    ModelBrief,
)

_SEGMENT = re.compile(r"\w[\w.@-]*", re.ASCII)
_PAGE = 100


def path_of(*segments: str | Dataset | Job | Model) -> str:
    """A slash or a question mark in a name would reach another route, so it is refused."""
    names = [s if isinstance(s, str) else s.ref if isinstance(s, Model) else s.id for s in segments]
    for name in names:
        if not _SEGMENT.fullmatch(name):
            raise InputError(f"{name!r} cannot be an id, a model's ref or an alias.")
    return "/" + "/".join(names)


def _id_of(dataset: str | Dataset) -> str:
    return dataset if isinstance(dataset, str) else dataset.id


class _Resource:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def _pages(self, collection: str, **filters: object) -> Iterator[Any]:
        query: dict[str, Any] = query_of(None, offset=0, limit=_PAGE, **filters)
        while True:
            page = self._connection.json("GET", path_of(collection), params=query)
            yield from page[collection]
            query["offset"] += _PAGE
            if query["offset"] >= page["total"]:
                return


class Datasets(_Resource):
    def upload(self, rows: Rows, read: Read = None) -> Dataset:
        """`read` overrides how a file is read, as in {"separator": ";"}."""
        source, query = source_of(rows), query_of(read)
        with ExitStack() as stack:
            if isinstance(source, Path):  # As multipart, which carries the file's name.
                body: dict[str, Any] = {"files": {"file": stack.enter_context(source.open("rb"))}}
            elif isinstance(rows, str | PathLike) and Path(rows).is_dir():
                body = {"files": {"file": (f"{Path(rows).resolve().name}.zip", source)}}
            else:
                body = body_of(source)
            return Dataset(**self._connection.json("POST", "/datasets", params=query, **body))

    def reread(self, dataset: str | Dataset, **options: Any) -> Dataset:
        """A new data set: the original file, read with these options added to its own."""
        return self._derive(dataset, read=read_options(options).model_dump(exclude_unset=True))

    def append(self, dataset: str | Dataset, other: str | Dataset) -> Dataset:
        """A new data set with the rows of both."""
        return self._derive(dataset, append=_id_of(other))

    def join(
        self,
        dataset: str | Dataset,
        other: str | Dataset,
        on: Names,
        *,
        other_on: Names | None = None,
        within: str | None = None,
        duplicates: Aggregate | None = None,
    ) -> Dataset:
        """A new data set: each row with its match's columns. `within` matches by time."""
        given = query_of(None, on=on, other_on=other_on, within=within, duplicates=duplicates)
        return self._derive(dataset, join=_id_of(other), **given)

    def pivot(
        self,
        dataset: str | Dataset,
        index: Names,
        columns: str,
        values: str,
        *,
        every: str | None = None,
        aggregate: Aggregate | None = None,
        hold: str | None = None,
        keep_bad: bool = False,
    ) -> Dataset:
        """A new data set with a column for each tag. `every` puts them on one time grid."""
        names = {"index": index, "columns": columns, "values": values}
        given = query_of(
            None, every=every, aggregate=aggregate, hold=hold, keep_bad=keep_bad or None
        )
        return self._derive(dataset, pivot=names | given)

    def _derive(self, dataset: str | Dataset, **request: Any) -> Dataset:
        path = path_of("datasets", dataset, "derive")
        return Dataset(**self._connection.json("POST", path, json=request))

    def list(self) -> Iterator[DatasetBrief]:
        """Newest first."""
        return (DatasetBrief(**found) for found in self._pages("datasets"))

    def get(self, id: str) -> Dataset:
        return Dataset(**self._connection.json("GET", path_of("datasets", id)))

    def delete(self, dataset: str | Dataset) -> None:
        self._connection.send("DELETE", path_of("datasets", dataset))


class Jobs(_Resource):
    def __init__(self, connection: Connection, progress: bool) -> None:
        super().__init__(connection)
        self._progress = progress

    def start(self, kind: JobKind, **request: Any) -> Job:
        """The request is the body of /fits, /sweeps or /scorings. A retry makes no second job."""
        return self._start(path_of(f"{kind}s"), request)

    def start_refit(self, model: str | Model, **request: Any) -> Job:
        """The request is the body of /models/{ref}/refit."""
        return self._start(path_of("models", model, "refit"), request)

    def _start(self, path: str, request: dict[str, Any]) -> Job:
        once = {"idempotency-key": uuid.uuid4().hex}
        return Job(
            **self._connection.json("POST", path, json=request, headers=once, repeatable=True)
        )

    def wait(self, job: str | Job) -> Job:
        """Until it has succeeded. Any other end raises JobError."""
        path, query = path_of("jobs", job), {"wait": 0.25 if self._progress else 20}
        with progress_bar(self._progress) as show:
            while True:
                job = Job(**self._connection.json("GET", path, params=query))
                if job.status == "succeeded":
                    return job
                if job.status in ("failed", "cancelled"):
                    raise JobError(job)
                show(job)

    def result(self, job: str | Job, format: Literal["csv", "parquet"]) -> bytes:
        """A scoring's rows or a sweep's cells, as a file."""
        path = path_of("jobs", job, "result")
        return self._connection.send("GET", path, params={"format": format}).content

    def list(
        self, *, status: JobStatus | None = None, kind: JobKind | None = None
    ) -> Iterator[Job]:
        """Newest first."""
        return (Job(**found) for found in self._pages("jobs", status=status, kind=kind))

    def get(self, id: str) -> Job:
        return Job(**self._connection.json("GET", path_of("jobs", id)))

    def cancel(self, job: str | Job) -> Job:
        return Job(**self._connection.json("POST", path_of("jobs", job, "cancel"), repeatable=True))

    def delete(self, job: str | Job) -> None:
        self._connection.send("DELETE", path_of("jobs", job))


class Models(_Resource):
    def list(self, name: str | None = None) -> Iterator[ModelBrief]:
        """Every version, newest first."""
        return (ModelBrief(**found) for found in self._pages("models", name=name))

    def get(self, ref: str) -> Model:
        return Model(**self._connection.json("GET", path_of("models", ref)))

    def metrics(self, model: str | Model) -> Metrics:
        metrics: Metrics = self._connection.json("GET", path_of("models", model, "metrics"))
        return metrics

    def download(self, model: str | Model, path: str | PathLike[str]) -> None:
        """`fewdim.load` opens the file. A path that ends in .onnx gets the model as ONNX."""
        query = {"format": "onnx"} if Path(path).suffix.lower() == ".onnx" else {}
        file = self._connection.send("GET", path_of("models", model, "file"), params=query)
        Path(path).write_bytes(file.content)

    def rows(self, model: str | Model, *, sort: str = "row", keep: Sequence[str] = ()) -> pa.Table:
        """What `Client.training_rows` gives, as an Arrow table."""
        query: dict[str, Any] = {"format": "parquet", "sort": sort, "keep": list(keep)}
        file = self._connection.send("GET", path_of("models", model, "rows"), params=query)
        return pq.read_table(pa.BufferReader(file.content))

    def report_html(self, model: str | Model) -> str:
        """The report for a reviewer, as one file that needs no server."""
        return self._connection.send("GET", path_of("models", model, "report.html")).text

    def set_alias(self, model: str | Model, alias: str) -> None:
        """Make `name@alias` mean this version."""
        model = self.get(model) if isinstance(model, str) else model
        path = path_of("models", model.name, "aliases", alias)
        self._connection.send("PUT", path, json={"version": model.version}, repeatable=True)

    def delete_alias(self, name: str, alias: str) -> None:
        self._connection.send("DELETE", path_of("models", name, "aliases", alias))

    def delete(self, model: str | Model, *, all_versions: bool = False) -> None:
        """Never repeated: a bare name would by then mean the version before."""
        query = {"all_versions": all_versions}
        self._connection.send("DELETE", path_of("models", model), params=query)


class Logs(_Resource):
    def start(self, name: str, **settings: Any) -> Log:
        """Record the model's predictions. The settings are `key`, `keep_days`, `time`, `within`."""
        path = path_of("models", name, "log")
        return Log(**self._connection.json("PUT", path, json=settings, repeatable=True))

    def get(self, name: str) -> Log:
        return Log(**self._connection.json("GET", path_of("models", name, "log")))

    def download(self, name: str, path: str | PathLike[str]) -> None:
        """Its rows, answers and labels: as Parquet, or as CSV if the path ends in .csv."""
        query = {"format": "csv" if Path(path).suffix.lower() == ".csv" else "parquet"}
        file = self._connection.send("GET", path_of("models", name, "log", "rows"), params=query)
        Path(path).write_bytes(file.content)

    def delete(self, name: str) -> None:
        """Stop recording, and erase its rows and labels."""
        self._connection.send("DELETE", path_of("models", name, "log"))
