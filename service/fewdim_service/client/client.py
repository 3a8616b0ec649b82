import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import pyarrow as pa
import pyarrow.parquet as pq
from httpx import codes

from fewdim.errors import FewdimError, InputError
from fewdim.reports.jobs import ScoringResult, SweepResult
from fewdim.reports.logs import LabelsAdded, Period
from fewdim.reports.questions import Comparison, ComparisonMetric, RefitResult
from fewdim.schema.columns import Label
from fewdim_service.client.answers import Answers, in_parts
from fewdim_service.client.connection import Connection
from fewdim_service.client.data import Data, Read, body_of, query_of, source_of
from fewdim_service.client.errors import ApiError, RowsWarning
from fewdim_service.client.progress import is_watched
from fewdim_service.client.resources import Datasets, Jobs, Logs, Models, path_of
from fewdim_service.schemas import (
    Checked,
    Dataset,
    Evaluation,
    Explanation,
    Job,
    JobKind,
    Model,
    Recalibrated,
    Refitted,
    Status,
    of_model,
)

if TYPE_CHECKING:
    from pandas import DataFrame

Target = str | Sequence[str] | None


class Client:
    """`url` and `key` default to FEWDIM_URL and FEWDIM_API_KEY.

    A reply may take `timeout` seconds. Through an outage, requests are retried for `patience`
    seconds. Jobs show a `progress` bar, by default on a terminal or in a notebook.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 600,
        patience: float = 30,
        progress: bool | None = None,
    ) -> None:
        self._connection = Connection(url, key, timeout, patience)
        self.url = self._connection.url
        self.datasets = Datasets(self._connection)
        self.jobs = Jobs(self._connection, is_watched() if progress is None else progress)
        self.models = Models(self._connection)
        self.logs = Logs(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def fit(
        self, data: Data, target: Target = None, *, name: str, read: Read = None, **spec: Any
    ) -> Model:
        """Fit the next version of `name`, and wait for it. `spec` takes any field of /fits."""
        job = self.run("fit", data, read=read, name=name, target=target, **spec)
        return self.models.get(job.model or name)

    def sweep(self, data: Data, target: Target, *, read: Read = None, **spec: Any) -> DataFrame:
        """A row for each cell of the grid. The rest of the result is in `attrs`."""
        from pandas import DataFrame

        result = self.run("sweep", data, read=read, target=target, **spec).result_as(SweepResult)
        cells = DataFrame(result["cells"])
        cells.attrs = {name: value for name, value in result.items() if name != "cells"}
        return cells

    def predict(
        self, model: str | Model, data: Data, *, level: float | None = None, read: Read = None
    ) -> DataFrame:
        """A row for each row given, under a frame's own index."""
        return _as_frame(self.answers("predict", model, data, level=level, read=read), data)

    def transform(self, model: str | Model, data: Data, *, read: Read = None) -> DataFrame:
        """The rows as the reducer's components."""
        return _as_frame(self.answers("transform", model, data, read=read), data)

    def check(
        self,
        model: str | Model,
        data: Data,
        *,
        false_alarms: float | None = None,
        top: int = 3,
        read: Read = None,
    ) -> DataFrame:
        """Each row's `score`, where 1 is the limit, and the `top` columns that make it so."""
        reply = self.checked(model, data, false_alarms=false_alarms, top=top, read=read)
        frame = _as_frame(Answers.of(reply), data)
        frame.attrs["limits"] = reply["limits"]
        return frame

    def checked(
        self, model: str | Model, data: Data, *, read: Read = None, **query: Any
    ) -> Checked:
        """What `check` gives, as the route's own reply."""
        post: Callable[..., Checked] = partial(self._ask, path_of("models", model, "check"))
        return self._send_labelled(post, data, read, **query)

    def evaluate(self, model: str | Model, data: Data, *, read: Read = None) -> Evaluation:
        """Drift and the unusual rate, and scores if the rows have labels."""
        post: Callable[..., Evaluation] = partial(self._ask, path_of("models", model, "evaluate"))
        return self._send_labelled(post, data, read)

    def training_rows(
        self, model: str | Model, *, sort: str = "row", keep: Sequence[str] = ()
    ) -> DataFrame:
        """Each with the answer that it got while held out. `sort="-error"` puts the worst first."""
        return self.models.rows(model, sort=sort, keep=keep).to_pandas()

    def explain(
        self, model: str | Model, data: Data, *, of: Label | None = None, read: Read = None
    ) -> DataFrame:
        """Each row's `value` as a `base` plus a contribution from each column.

        `of` is a class, or one of several targets; by default the predicted class, or the first.
        """
        reply = self.explanation(model, data, of=of, read=read)
        return _as_frame(Answers.of_explanation(reply), data)

    def explanation(
        self, model: str | Model, data: Data, *, of: Label | None = None, read: Read = None
    ) -> Explanation:
        """What `explain` gives, as the route's own reply."""
        ref, query = model if isinstance(model, str) else model.ref, {"class": of}

        def ask(ref: str, rows: Any) -> Explanation:
            post: Callable[..., Explanation] = partial(self._ask, path_of("models", ref, "explain"))
            if isinstance(rows, pa.Table):
                return post(params=query_of(read, **query), **body_of(rows))
            return self._send_labelled(post, rows, read, **query)

        rows = data if isinstance(data, Dataset) else source_of(data)
        reply: Explanation = (
            in_parts(ask, ref, rows) if isinstance(rows, pa.Table) else ask(ref, rows)
        )
        return reply

    def compare(
        self,
        model: str | Model,
        against: str | Model,
        data: Data,
        *,
        metric: ComparisonMetric | None = None,
        group: str | None = None,
        read: Read = None,
    ) -> Comparison:
        """Which is better on these rows. `group` names a column whose rows err together."""
        post: Callable[..., Comparison] = partial(self._ask, path_of("models", model, "compare"))
        other = against if isinstance(against, str) else against.ref
        return self._send_labelled(post, data, read, against=other, metric=metric, group=group)

    def recalibrate(
        self, model: str | Model, data: Data, *, name: str | None = None, read: Read = None
    ) -> Recalibrated:
        """Make a new version whose intervals or probabilities suit a few fresh labelled rows.

        It is saved under `name`, by default the model's own.
        """
        post: Callable[..., Recalibrated] = partial(
            self._connection.json, "POST", path_of("models", model, "recalibrate")
        )
        return self._send_labelled(post, data, read, name=name)

    def refit(
        self,
        model: str | Model,
        add: Data | None = None,
        *,
        name: str | None = None,
        promote: str | None = None,
        read: Read = None,
    ) -> Refitted:
        """Fit again with the rows of `add`, or without it the labelled rows of the log, and wait.

        The alias `promote` moves to the new version only if that is better.
        """
        start = partial(self.jobs.start_refit, model, name=name, promote=promote)
        if add is None:
            job = start(add="log")
        else:
            with self._stored(add, read) as dataset:
                job = start(add=dataset.id)
        job = self._finish(job)
        refitted: Refitted = of_model(job.model or "", job.result_as(RefitResult))
        return refitted

    def label(self, name: str, data: Data, *, read: Read = None) -> LabelsAdded:
        """Add true values to the model's log. Each row has the target, and a key or a time."""
        post: Callable[..., LabelsAdded] = partial(self._ask, path_of("models", name, "labels"))
        return self._send_labelled(post, data, read)

    def status(
        self, ref: str, *, period: Period | None = None, since: datetime | str | None = None
    ) -> Status:
        """Error, coverage, unusual rows and drift in the log, overall and by period."""
        query = query_of(None, period=period, since=since and str(since))
        status: Status = self._connection.json(
            "GET", path_of("models", ref, "status"), params=query
        )
        return status

    def start(self, kind: JobKind, data: Data, /, *, read: Read = None, **request: Any) -> Job:
        """Upload if need be, and start a job. A refused job leaves no data set behind."""
        dataset = self._uploaded(data, read)
        try:
            return self.jobs.start(kind, **request | {"dataset": dataset.id})
        except ApiError:
            if dataset is not data:
                self._discard(dataset)
            raise

    def run(self, kind: JobKind, data: Data, /, *, read: Read = None, **request: Any) -> Job:
        """Start a job and wait for it. Ctrl-C cancels it."""
        return self._finish(self.start(kind, data, read=read, **request))

    def _finish(self, job: Job) -> Job:
        try:
            return self.jobs.wait(job)
        except KeyboardInterrupt:
            self.jobs.cancel(job)
            raise

    def answers(
        self,
        route: Literal["predict", "transform"],
        model: str | Model,
        data: Data,
        *,
        level: float | None = None,
        read: Read = None,
    ) -> Answers:
        """What `predict` and `transform` give, as an Arrow table."""
        ref = model if isinstance(model, str) else model.ref
        query = query_of(read, level=level)

        def ask(ref: str, rows: Any) -> Any:
            return self._ask(path_of("models", ref, route), params=query, **body_of(rows))

        if not isinstance(data, Dataset):
            data = source_of(data)
            if isinstance(data, pa.Table):
                return Answers.of(in_parts(ask, ref, data))
            with _unless_too_large():
                return Answers.of(ask(ref, data))
        # A file cannot be cut without reading it, so the server scores it as a job.
        if (route == "transform") != (self.models.get(ref).task == "transform"):
            raise InputError(
                f"{ref} has no target, so it can only transform."
                if route == "predict"
                else "A data set or a large file can be transformed only by a model with no "
                "target. Give the rows as a DataFrame, or use the model's file."
            )
        with self._stored(data, read) as dataset:
            job = self.run("scoring", dataset, model=ref, level=level)
        table = pq.read_table(pa.BufferReader(self.jobs.result(job, "parquet")))
        self.jobs.delete(job)
        return Answers(job.model or ref, table, job.result_as(ScoringResult)["warnings"])

    def _ask(self, path: str, **request: Any) -> Any:
        return self._connection.json("POST", path, repeatable=True, **request)

    def _send_labelled[Reply](
        self, post: Callable[..., Reply], data: Data, read: Read, **query: object
    ) -> Reply:
        if not isinstance(data, Dataset):
            body = body_of(source_of(data))
            with _unless_too_large():
                return post(params=query_of(read, **query), **body)
            data = body["content"]
        with self._stored(data, read) as dataset:
            return post(params=query_of(None, **query), json={"dataset": dataset.id})

    def _uploaded(self, data: Data, read: Read) -> Dataset:
        if not isinstance(data, Dataset):
            return self.datasets.upload(data, read)
        if read:
            raise InputError("A data set was read when it was uploaded. Give read options then.")
        return data

    @contextmanager
    def _stored(self, data: Data, read: Read) -> Iterator[Dataset]:
        """On the server for as long as it is needed."""
        dataset = self._uploaded(data, read)
        try:
            yield dataset
        finally:
            if dataset is not data:
                self._discard(dataset)

    def _discard(self, dataset: Dataset) -> None:
        with suppress(FewdimError):  # It must not hide the result, or the error that led here.
            self.datasets.delete(dataset)


@contextmanager
def _unless_too_large() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != codes.REQUEST_ENTITY_TOO_LARGE:
            raise


def _as_frame(answers: Answers, given: Any) -> DataFrame:
    frame = answers.table.to_pandas()
    if hasattr(given, "iloc") and len(given) == len(frame):
        frame.index = given.index
    frame.attrs = {"model": answers.model, "warnings": answers.warnings}
    if answers.warnings:
        first = "Row {row}, column {column!r}: {message}".format(**answers.warnings[0])
        warnings.warn(f"{first} The frame's attrs list the warnings.", RowsWarning, stacklevel=3)
    return frame
