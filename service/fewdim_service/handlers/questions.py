"""Questions to a fitted model. Each is answered by the library, in a side process."""

import asyncio
import pickle
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import sqlalchemy as sa
from cachetools import LRUCache

from fewdim.errors import InputError
from fewdim.reports import predictions, questions
from fewdim.runtime.explanations import explain
from fewdim_service.errors import NotFoundError
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.processes import Pool
from fewdim_service.schemas import Explanation, RowResults, RowsQuery, of_model
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store import datasets, models
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

_CACHE_BYTES = 2**26
_MAX_JSON_ROWS = 100_000


class RowAnswer(NamedTuple):
    """The row is the last in each list, after those that it looks back on."""

    answer: predictions.Prediction | predictions.Transformed
    explanation: questions.Explanation | None


class Questions:
    def __init__(self, database: Database, files: Files, pool: Pool) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        # Training rows may need cross-validating, and are then paged and sorted many times.
        self._row_tables = LRUCache[tuple[str, ...], bytes](
            _CACHE_BYTES, lambda table: min(len(table), _CACHE_BYTES)
        )
        # One such table is made at a time, which leaves a process free for uploads.
        self._making = asyncio.Lock()

    async def explain(self, ref: str, rows: Rows, of: str | None = None) -> Explanation:
        """`of` is the class or the target to explain."""
        version = await self._version(ref)
        found = await self._pool.run(_explain, self._files, version, rows, of)
        explanation: Explanation = of_model(version.ref, found)
        return explanation

    async def answer_row(self, ref: str, rows: Rows, row: int) -> RowAnswer:
        """For someone who tries the model out, so it is no part of the model's log."""
        return await self._pool.run(_answer_row, self._files, await self._version(ref), rows, row)

    async def compare(
        self,
        ref: str,
        against: str,
        rows: Rows,
        metric: questions.ComparisonMetric | None = None,
        group: str | None = None,
    ) -> questions.Comparison:
        pair = await self._version(ref), await self._version(against)
        return await self._pool.run(_compare, self._files, pair, rows, metric, group)

    async def rows(self, ref: str, query: RowsQuery) -> RowResults:
        """A page of the training rows, each with the answer that it got while held out."""
        version, table = await self._row_table(ref, query.keep)
        page: RowResults = of_model(version.ref, await self._pool.run(_page, table, query))
        return page

    async def rows_file(
        self, ref: str, query: RowsQuery, format: Literal["csv", "parquet"]
    ) -> tuple[str, BinaryIO]:
        """The exact ref, and the same rows as an open file."""
        version, table = await self._row_table(ref, query.keep)
        with self._files.spool.temporary() as path:
            await self._pool.run(_export, table, query, path, format)
            return version.ref, path.open("rb")  # It stays readable after its name has gone.

    async def _row_table(self, ref: str, keep: list[str]) -> tuple[Version, bytes]:
        """Pickled, so that this process need not load Arrow."""
        version, source = await self._database.fetch(_with_table, ref)
        if not (table := self._row_tables.get(key := (version.file, *keep))):
            async with self._making:
                if not (table := self._row_tables.get(key)):
                    table = await self._pool.run(_training_rows, self._files, version, source, keep)
                    self._row_tables[key] = table
        return version, table

    async def _version(self, ref: str) -> Version:
        return Version.of(await self._database.fetch(models.get, ref))


def _with_table(db: sa.Connection, ref: str) -> tuple[Version, str]:
    model = models.get(db, ref)
    if not (dataset := datasets.find(db, model.dataset or "")):
        raise NotFoundError(
            f"The rows of {models.ref_of(model)} are gone, since its data set has been deleted."
        )
    return Version.of(model), dataset.file


def _training_rows(files: Files, version: Version, source: str, keep: list[str]) -> bytes:
    from fewdim.tables.table import Table
    from fewdim.training.review import training_rows

    with files.reading(source) as path:
        table = Table.load(path)
    return pickle.dumps(training_rows(load_version(files, version), table, keep))


def _page(table: bytes, query: RowsQuery) -> questions.RowResults:
    from fewdim.tables.row_results import in_order, page_of

    limit = min(query.limit or _MAX_JSON_ROWS, _MAX_JSON_ROWS)
    return page_of(in_order(pickle.loads(table), query.sort), query.offset, limit)


def _export(table: bytes, query: RowsQuery, path: Path, format: Literal["csv", "parquet"]) -> None:
    from fewdim.tables.row_results import in_order
    from fewdim.tables.writer import write_batches

    rows = in_order(pickle.loads(table), query.sort)
    write_batches([rows.slice(query.offset, query.limit)], path, format)


def _explain(files: Files, version: Version, rows: Rows, of: str | None) -> questions.Explanation:
    predictor = load_version(files, version)
    return predictor.explain(rows(predictor.reader), of=of)


def _answer_row(files: Files, version: Version, rows: Rows, row: int) -> RowAnswer:
    predictor = load_version(files, version)
    cells, history = rows(predictor.reader), predictor.history
    if row >= len(cells.values):
        raise InputError(
            f"There is no row {row:,}: they count from 0 to {len(cells.values) - 1:,}."
        )
    if row < history:
        raise InputError(f"This model looks back, so the first row that it answers is {history}.")
    cells = cells.between(row - history, row + 1)
    if not predictor.targets:
        return RowAnswer(predictor.components(cells).as_report(), None)
    explanation = explain(predictor.model, cells.values, None, [])
    return RowAnswer(predictor.answer(cells).as_report(), explanation)


def _compare(
    files: Files,
    pair: tuple[Version, Version],
    rows: Rows,
    metric: questions.ComparisonMetric | None,
    group: str | None,
) -> questions.Comparison:
    from fewdim.evaluation.comparison import compare

    model, against = (load_version(files, version) for version in pair)
    names = pair[0].ref, pair[1].ref
    return compare(model, against, rows, names=names, metric=metric, group=group)
