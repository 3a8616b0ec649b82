"""The example table, for someone who has no file at hand."""

from collections.abc import AsyncIterator

from fewdim.tables.options import ReadOptions
from fewdim_service.handlers.service import Service
from fewdim_service.schemas import Dataset


async def add_example(service: Service) -> tuple[Dataset, str]:
    """The new data set, and its target's name."""
    content, target = await service.offload.run(_example_csv)

    async def chunks() -> AsyncIterator[bytes]:
        yield content

    return await service.datasets.create(chunks(), ReadOptions(), "example.csv"), target


def _example_csv() -> tuple[bytes, str]:
    from fewdim.examples import example_csv

    return example_csv()
