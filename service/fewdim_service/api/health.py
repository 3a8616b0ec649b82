from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fewdim_service.api.common import Handlers, new_router
from fewdim_service.handlers.shapes import Readiness

router = new_router("operations")

_NEEDS_NO_KEY: dict[str, object] = {"security": []}


@router.get("/health", openapi_extra=_NEEDS_NO_KEY)
async def health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/ready", openapi_extra=_NEEDS_NO_KEY)
async def ready(service: Handlers) -> Readiness:
    """The database and the file storage work. Otherwise a 503 says which does not."""
    return await service.health.ready()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Handlers) -> PlainTextResponse:
    """For Prometheus."""
    return PlainTextResponse(await service.health.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
