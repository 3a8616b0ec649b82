"""A model's versions side by side, and the aliases that point at them."""

from collections.abc import Mapping

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fewdim.errors import InputError
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import ALIAS, ModelFilter, Paging
from fewdim_service.web.forms import Form, checked, filled
from fewdim_service.web.pages import Paged, go_to, page
from fewdim_service.web.wording import MEASURES

router = APIRouter(prefix="/models/{ref}")


class _Pointer(BaseModel):
    alias: str = Field(pattern=f"^{ALIAS}$")
    version: int = Field(ge=1, lt=10**9)


@router.get("/versions")
async def show_versions(ref: str, paging: Paged, service: Handlers, dataset: str = "") -> Response:
    """With their own test scores, or all scored on one data set."""
    model = await service.models.get(ref)
    found = await service.models.page(ModelFilter(**dict(paging), name=model.name))
    scores: dict[str, Mapping[str, object]] = {each.ref: each.test for each in found.models}
    if dataset:
        rows = await service.datasets.as_rows(dataset)
        scores = {version: await _evaluate(service, version, rows) for version in scores}
    return await page(
        "versions.html",
        model=model,
        found=found,
        scores=scores,
        names=[name for name in MEASURES if any(name in own for own in scores.values())],
        datasets=(await service.datasets.page(Paging(offset=0, limit=100))).datasets,
        chosen=dataset,
    )


@router.post("/aliases")
async def point_alias(ref: str, form: Form, service: Handlers) -> Response:
    model, pointer = await service.models.get(ref), checked(_Pointer, dict(filled(form)))
    await service.models.set_alias(model.name, pointer.alias, pointer.version)
    return go_to(f"/ui/models/{model.ref}/versions")


@router.post("/aliases/{alias}/delete")
async def remove_alias(ref: str, alias: str, service: Handlers) -> Response:
    model = await service.models.get(ref)
    await service.models.delete_alias(model.name, alias)
    return go_to(f"/ui/models/{model.ref}/versions")


async def _evaluate(service: Service, ref: str, rows: Rows) -> Mapping[str, object]:
    """A version that cannot take these rows fails alone."""
    try:
        return await service.models.evaluate(ref, rows)
    except InputError as refusal:
        return {"refusal": str(refusal)}
