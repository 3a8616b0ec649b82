"""Single rows that arrive together share one call to the model, which costs little more than one.

No row waits for company: a batch is whatever one turn of the event loop has brought.
"""

import asyncio
from dataclasses import dataclass, field

from fewdim.runtime.answer import Answer
from fewdim.runtime.operations import FEW_ROWS
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells


@dataclass(slots=True)
class _Batch:
    rows: list[Cells] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)


class Batches:
    def __init__(self) -> None:
        self._open: dict[tuple[Predictor, float | None], _Batch] = {}

    async def answer(self, predictor: Predictor, row: Cells, level: float | None) -> Answer:
        key = predictor, level
        batch = self._open.get(key)
        if batch is None or len(batch.rows) == FEW_ROWS:
            batch = self._open[key] = _Batch()
        place = len(batch.rows)
        batch.rows.append(row)
        try:
            await asyncio.sleep(0)
        finally:
            if self._open.get(key) is batch:
                del self._open[key]
        # The first to wake does the work for all.
        batch.answers = batch.answers or predictor.answer_each(batch.rows, level)
        return batch.answers[place]
