"""Running a model on rows, wherever that holds up other requests least."""

import asyncio
from collections.abc import Callable

import msgspec
from cachetools import cached

from fewdim.prediction_log.entries import LoggedPredictor, LogLayout
from fewdim.runtime.answer import Answer
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim_service import telemetry
from fewdim_service.errors import MissingFileError
from fewdim_service.processes import Pool
from fewdim_service.serving.batches import Batches
from fewdim_service.serving.cache import ModelCache, Version, load_version, predictor_cache
from fewdim_service.serving.recorder import Recorder
from fewdim_service.store.files import Files

# Up to here, the work takes less time than handing it to a thread.
_ON_THE_LOOP_BYTES = 32 * 1024
# So does a larger request to a small model: the bytes of the one times those of the other.
_ON_THE_LOOP_WORK = 2**36
# Decoding holds the GIL, so past this a thread would stall the loop all the same.
_IN_A_THREAD_BYTES = 2 * 1024 * 1024
# Arrow needs no decoding, and copying it to another process would take longer than the model.
_ARROW_IN_A_THREAD_BYTES = 64 * 1024 * 1024
_BULK_CACHE_BYTES = 2**27


class PredictRequest(msgspec.Struct):
    """A request as read, and how its protocol words the predictor's answer."""

    cells: Cells
    level: float | None
    encode: Callable[[Answer], bytes]
    # What to do with the cells, if not to predict.
    compute: Callable[[Cells], Answer] | None = None


class Encoded(msgspec.Struct):
    """A reply's body, what the metrics count of it, and what its model's log is to keep."""

    content: bytes
    rows: int
    unusual: int
    logged: tuple[LogLayout, Cells, Answer] | None = None


# A protocol's part, given the predictor and its ref. It must survive pickling.
Work = Callable[[Predictor, str], PredictRequest]


class Predictions:
    def __init__(self, files: Files, bulk: Pool, cache: ModelCache, recorder: Recorder) -> None:
        self._recorder = recorder
        self._files = files
        self._bulk = bulk
        self._cache = cache
        self._batches = Batches()

    async def run(
        self, ref: str, work: Work, size: int, *, heavy: bool = False, is_arrow: bool = False
    ) -> bytes:
        """`size` is the request's bytes; `heavy` says that reading it needs pandas."""
        version = await self._cache.resolve(ref)
        try:
            if heavy or size > (_ARROW_IN_A_THREAD_BYTES if is_arrow else _IN_A_THREAD_BYTES):
                encoded = await self._bulk.run(_in_bulk_process, self._files, version, work)
            else:
                predictor = await self._cache.predictor(version)
                if size <= _ON_THE_LOOP_BYTES or size * predictor.nbytes <= _ON_THE_LOOP_WORK:
                    encoded = await self._on_the_loop(work(predictor, version.ref), predictor)
                else:
                    encoded = await asyncio.to_thread(_alone, work, predictor, version.ref)
        except MissingFileError:
            # The ref may have moved on a moment ago, and its old version been deleted.
            await self._cache.refresh()
            if await self._cache.resolve(ref) == version:
                raise
            return await self.run(ref, work, size, heavy=heavy, is_arrow=is_arrow)
        telemetry.count_rows(version.name, encoded.rows, encoded.unusual)
        if encoded.logged:
            self._recorder.add(version, *encoded.logged, size)
        return encoded.content

    async def _on_the_loop(self, request: PredictRequest, predictor: Predictor) -> Encoded:
        if not request.compute and len(request.cells.values) == 1:
            answer = await self._batches.answer(predictor, request.cells, request.level)
            return _encoded(request, predictor, answer)
        return _answered(request, predictor)


def _alone(work: Work, predictor: Predictor, ref: str) -> Encoded:
    return _answered(work(predictor, ref), predictor)


def _answered(request: PredictRequest, predictor: Predictor) -> Encoded:
    if request.compute:
        return _encoded(request, predictor, request.compute(request.cells))
    return _encoded(request, predictor, predictor.answer(request.cells, request.level))


def _encoded(request: PredictRequest, predictor: Predictor, answer: Answer) -> Encoded:
    encoded = Encoded(request.encode(answer), len(request.cells.values), answer.count_unusual())
    if encoded.rows and isinstance(predictor, LoggedPredictor) and predictor.logs(answer):
        encoded.logged = predictor.layout, request.cells, answer
    return encoded


@cached(predictor_cache(_BULK_CACHE_BYTES), key=lambda files, version: version)
def _bulk_predictor(files: Files, version: Version) -> Predictor:
    return load_version(files, version)


def _in_bulk_process(files: Files, version: Version, work: Work) -> Encoded:
    return _alone(work, _bulk_predictor(files, version), version.ref)
