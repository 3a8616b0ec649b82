from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from fewdim_service.http.openapi import NEEDS_NO_KEY
from fewdim_service.http.routing import Handlers, new_router
from fewdim_service.schemas import Liveness, Readiness

router = new_router("operations")


@router.get("/health", openapi_extra=NEEDS_NO_KEY)
async def health() -> Liveness:
    """The process answers."""
    return Liveness(status="ok")


@router.get("/ready", openapi_extra=NEEDS_NO_KEY)
async def ready(service: Handlers) -> Readiness:
    """The database and the file storage work. Otherwise a 503 says which does not."""
    return await service.health.ready()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(service: Handlers) -> PlainTextResponse:
    """For Prometheus."""
    return PlainTextResponse(await service.health.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
