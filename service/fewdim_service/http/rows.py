"""The rows of a request: in its body, or in the data set that the body names."""

from fastapi import Request

from fewdim.tables.options import ReadOptions
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs
from fewdim_service.http.bodies import media_type, read_body


async def rows_of(query: ReadOptions, request: Request, service: Service) -> Rows:
    """`query` may have further fields beside the read options."""
    options = ReadOptions(**query.model_dump(include=set(ReadOptions.model_fields)))
    headers, settings = dict(request.scope["headers"]), service.settings
    content = await read_body(headers, request.receive, settings.max_predict_bytes)
    if (id := codecs.dataset_id(content)) is not None:
        return await service.datasets.as_rows(id)
    return codecs.Body.of(content, media_type(headers), options, settings.table_limits).read
