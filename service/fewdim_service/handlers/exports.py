"""Models in other programs' formats, made in a side process."""

from io import BytesIO
from typing import BinaryIO

from fewdim_service.processes import Pool
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store import models
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files


class Exports:
    def __init__(self, database: Database, files: Files, pool: Pool) -> None:
        self._database = database
        self._files = files
        self._pool = pool

    async def onnx(self, ref: str) -> tuple[str, BinaryIO]:
        """The exact ref, and the whole pipeline as an ONNX file."""
        version = Version.of(await self._database.fetch(models.get, ref))
        return version.ref, BytesIO(await self._pool.run(_as_onnx, self._files, version))


def _as_onnx(files: Files, version: Version) -> bytes:
    from fewdim.export import export_onnx

    return export_onnx(load_version(files, version))
