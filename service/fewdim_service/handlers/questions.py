"""Questions to a fitted model. Each is answered by the library, in a side process."""

from fewdim import reports
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.processes import Pool
from fewdim_service.schemas import Explanation, of_model
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store import models
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files


class Questions:
    def __init__(self, database: Database, files: Files, pool: Pool) -> None:
        self._database = database
        self._files = files
        self._pool = pool

    async def explain(self, ref: str, rows: Rows, of: str | None = None) -> Explanation:
        """`of` is the class or the target to explain."""
        version = await self._version(ref)
        found = await self._pool.run(_explain, self._files, version, rows, of)
        explanation: Explanation = of_model(version.ref, found)
        return explanation

    async def compare(
        self,
        ref: str,
        against: str,
        rows: Rows,
        metric: reports.ComparisonMetric | None = None,
        group: str | None = None,
    ) -> reports.Comparison:
        pair = await self._version(ref), await self._version(against)
        return await self._pool.run(_compare, self._files, pair, rows, metric, group)

    async def _version(self, ref: str) -> Version:
        return Version.of(await self._database.fetch(models.get, ref))


def _explain(files: Files, version: Version, rows: Rows, of: str | None) -> reports.Explanation:
    predictor = load_version(files, version)
    return predictor.explain(rows(predictor.reader), of=of)


def _compare(
    files: Files,
    pair: tuple[Version, Version],
    rows: Rows,
    metric: reports.ComparisonMetric | None,
    group: str | None,
) -> reports.Comparison:
    from fewdim.evaluation.comparison import compare

    model, against = (load_version(files, version) for version in pair)
    names = pair[0].ref, pair[1].ref
    return compare(model, against, rows, names=names, metric=metric, group=group)
