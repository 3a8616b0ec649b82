"""A model's versions side by side, a paired comparison, and the aliases that point at them."""

from collections.abc import Mapping

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fewdim.errors import InputError
from fewdim.wording import MEASURES
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import ALIAS, ModelBrief, ModelFilter
from fewdim_service.web.forms import Form, posted
from fewdim_service.web.models import listing, tab
from fewdim_service.web.pages import Paged, go_to, page, recent_datasets

router = APIRouter(prefix="/models/{ref}")

# With all the scores of a report, the table would be too wide.
_COMPARED = [name for name in MEASURES if name not in ("sep", "slope", "rpd", "rpiq")]


class _Pointer(BaseModel):
    alias: str = Field(pattern=f"^{ALIAS}$")
    version: int = Field(ge=1, lt=10**9)


class _Pairing(BaseModel):
    against: str
    dataset: str


@router.get("/versions")
async def show_versions(ref: str, paging: Paged, service: Handlers, dataset: str = "") -> Response:
    """With their own scores, or all scored on one data set."""
    model = await service.models.get(ref)
    listed = await listing(service, ModelFilter(**dict(paging), name=model.name))
    scores = {each.ref: _own_scores(each) for each in listed["found"].models}
    if dataset:
        rows = await service.datasets.as_rows(dataset)
        scores = {version: await _evaluate(service, version, rows) for version in scores}
    return await tab(
        "versions.html",
        ref,
        model,
        service,
        **listed,
        scores=scores,
        names=[name for name in _COMPARED if any(name in own for own in scores.values())],
        datasets=await recent_datasets(service),
        rivals=(await service.models.page(ModelFilter(latest=True))).models,
        chosen=dataset,
    )


@router.post("/compare")
async def compare(ref: str, form: Form, service: Handlers) -> Response:
    pairing = posted(_Pairing, form)
    rows = await service.datasets.as_rows(pairing.dataset)
    comparison = await service.questions.compare(ref, pairing.against.strip(), rows)
    return await page("comparison.html", comparison=comparison)


@router.post("/aliases")
async def point_alias(ref: str, form: Form, service: Handlers) -> Response:
    model, pointer = await service.models.get(ref), posted(_Pointer, form)
    await service.models.set_alias(model.name, pointer.alias, pointer.version)
    return go_to(f"/ui/models/{model.ref}/versions")


@router.post("/aliases/{alias}/delete")
async def remove_alias(ref: str, alias: str, service: Handlers) -> Response:
    model = await service.models.get(ref)
    await service.models.delete_alias(model.name, alias)
    return go_to(f"/ui/models/{model.ref}/versions")


def _own_scores(version: ModelBrief) -> Mapping[str, object]:
    return version.recalibration.scores if version.recalibration else version.test


async def _evaluate(service: Service, ref: str, rows: Rows) -> Mapping[str, object]:
    """A version that cannot take these rows fails alone."""
    try:
        return await service.models.evaluate(ref, rows)
    except InputError as refusal:
        return {"refusal": str(refusal)}
