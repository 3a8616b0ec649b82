from typing import Annotated

from fastapi import Path, Response

from fewdim.plots.kinds import KINDS, MEDIA_TYPES, Format, TableView
from fewdim_service.http.openapi import file_reply
from fewdim_service.http.routing import INERT, Handlers, Ref, new_router
from fewdim_service.schemas import Gallery

router = new_router("plots")

_PICTURE = file_reply(*MEDIA_TYPES.values())

Kind = Annotated[str, Path(description=f"One of {', '.join(KINDS)}.", examples=["importance"])]


@router.get("/models/{ref}/plots")
async def list_plots(ref: Ref, service: Handlers) -> Gallery:
    """The plots that this model has, the most telling first."""
    return await service.plots.gallery(ref)


@router.get("/models/{ref}/plots/{kind}.{format}", response_class=Response, responses=_PICTURE)
async def plot_model(
    ref: Ref, kind: Kind, format: Format, service: Handlers, dataset: str | None = None
) -> Response:
    """A plot of rows, such as the control chart, shows the training rows or those of `dataset`."""
    return _picture(await service.plots.of_model(ref, kind, format, dataset), format)


@router.get("/jobs/{id}/plot.{format}", response_class=Response, responses=_PICTURE)
async def plot_sweep(id: str, format: Format, service: Handlers) -> Response:
    """A sweep's score against dimension, for each reducer and network."""
    return _picture(await service.plots.of_sweep(id, format), format)


@router.get("/datasets/{id}/plot.{format}", response_class=Response, responses=_PICTURE)
async def plot_dataset(
    id: str,
    format: Format,
    service: Handlers,
    colour: str | None = None,
    view: TableView | None = None,
) -> Response:
    """Spectra as curves, tags over time, or else two components. `colour` names a column."""
    return _picture(await service.plots.of_dataset(id, format, colour, view), format)


def _picture(content: bytes, format: Format) -> Response:
    return Response(content, media_type=MEDIA_TYPES[format], headers=INERT)
