"""Running a model on rows, wherever that holds up other requests least."""

import asyncio
from collections.abc import Callable

import msgspec
import numpy as np
from cachetools import cached

from fewdim.arrays import Plain
from fewdim.errors import ModelFileError
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim_service import telemetry
from fewdim_service.handlers.batches import Batches
from fewdim_service.handlers.cache import ModelCache, Version, load_version, predictor_cache
from fewdim_service.processes import Pool
from fewdim_service.store.files import Files

# Up to here, the work takes less time than handing it to a thread.
_ON_THE_LOOP_BYTES = 32 * 1024
# So does a larger request to a small model: the bytes of the one times those of the other.
_ON_THE_LOOP_WORK = 2**36
# Decoding holds the GIL, so past this a thread would stall the loop all the same.
_IN_A_THREAD_BYTES = 2 * 1024 * 1024
_BULK_CACHE_BYTES = 2**27


class Question(msgspec.Struct):
    """A request as read, and how its protocol words the predictor's answer."""

    cells: Cells
    level: float | None
    encode: Callable[[Plain], bytes]
    predicts: bool = True  # If not, `encode` needs no answer.


class Answer(msgspec.Struct):
    content: bytes
    rows: int
    unusual: int


# A protocol's part, given the predictor and its ref. It must survive pickling.
Work = Callable[[Predictor, str], Question]


class Predictions:
    def __init__(self, files: Files, bulk: Pool, cache: ModelCache) -> None:
        self._files = files
        self._bulk = bulk
        self._cache = cache
        self._batches = Batches()

    async def run(self, ref: str, work: Work, size: int, *, heavy: bool = False) -> bytes:
        """`size` is the request's bytes; `heavy` says that reading it needs pandas."""
        version = await self._cache.resolve(ref)
        try:
            if heavy or size > _IN_A_THREAD_BYTES:
                answer = await self._bulk.run(_in_bulk_process, self._files, version, work)
            else:
                predictor = await self._cache.predictor(version)
                if size <= _ON_THE_LOOP_BYTES or size * predictor.nbytes <= _ON_THE_LOOP_WORK:
                    answer = await self._on_the_loop(work(predictor, version.ref), predictor)
                else:
                    answer = await asyncio.to_thread(_alone, work, predictor, version.ref)
        except ModelFileError:
            # The ref may have moved on a moment ago, and its old version been deleted.
            await self._cache.refresh()
            if await self._cache.resolve(ref) == version:
                raise
            return await self.run(ref, work, size, heavy=heavy)
        telemetry.count_rows(version.name, answer.rows, answer.unusual)
        return answer.content

    async def _on_the_loop(self, question: Question, predictor: Predictor) -> Answer:
        if question.predicts and len(question.cells.values) == 1:
            answer = await self._batches.answer(predictor, question.cells, question.level)
            return _worded(question, answer)
        return _answered(question, predictor)


def _alone(work: Work, predictor: Predictor, ref: str) -> Answer:
    return _answered(work(predictor, ref), predictor)


def _answered(question: Question, predictor: Predictor) -> Answer:
    answer = predictor.answer(question.cells, question.level) if question.predicts else {}
    return _worded(question, answer)


def _worded(question: Question, answer: Plain) -> Answer:
    unusual = int(np.count_nonzero(answer.get("unusual", 0)))
    return Answer(question.encode(answer), len(question.cells.values), unusual)


@cached(predictor_cache(_BULK_CACHE_BYTES), key=lambda files, version: version.file)
def _bulk_predictor(files: Files, version: Version) -> Predictor:
    return load_version(files, version)


def _in_bulk_process(files: Files, version: Version, work: Work) -> Answer:
    return _alone(work, _bulk_predictor(files, version), version.ref)
