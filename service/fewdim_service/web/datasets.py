"""Look at a data set: its picture, its columns and its first rows."""

from typing import Any, get_args

from fastapi import APIRouter, Response

from fewdim.plots.kinds import TABLE_VIEWS, TableView
from fewdim.schema.columns import ColumnType
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Dataset, ModelFilter, Paging
from fewdim_service.web.fit_form import NETWORKS, REDUCERS, FitForm, has_form, name_from
from fewdim_service.web.models import newest_named
from fewdim_service.web.pages import Paged, go_to, if_there, page, recent_datasets

router = APIRouter(prefix="/datasets")

_PREVIEW = Paging(offset=0, limit=8)
# Of a wider table, a page shows both ends: that is where ids and targets tend to be.
_COLUMNS_AT_EACH_END = 75


@router.get("")
async def show_datasets(paging: Paged, service: Handlers) -> Response:
    return await page("datasets.html", found=await service.datasets.page(paging))


@router.get("/{id}")
async def show_dataset(
    id: str, service: Handlers, target: str = "", job: str = "", find: str = ""
) -> Response:
    """With `job`, the fit form is as it was for that job."""
    dataset = await service.datasets.get(id)
    form = FitForm(dataset=id, target=target, name=name_from(dataset.name or ""))
    earlier = await if_there(service.jobs.get(job)) if job else None
    if earlier and has_form(earlier):
        form = FitForm.of(earlier, dataset)
    elif "join" in (dataset.derivation or {}):
        first = await if_there(service.datasets.get(dataset.parents[0]))
        form.joined = first.column_count if first else None
    return await page(
        "dataset.html",
        **_columns(dataset, find, form.ignore),
        **_picture(dataset, form.target, None),
        rows=(await service.datasets.rows(id, _PREVIEW)).rows,
        others=[each for each in await recent_datasets(service) if each.id != id],
        fitted=(await service.models.page(ModelFilter(dataset=id, limit=1))).total,
        form=form,
        reducers=REDUCERS,
        networks=NETWORKS,
        served=await newest_named(service, form.name),
    )


@router.get("/{id}/columns")
async def find_columns(id: str, service: Handlers, find: str = "") -> Response:
    return await page("columns.html", **_columns(await service.datasets.get(id), find, []))


@router.get("/{id}/picture")
async def choose_picture(
    id: str, service: Handlers, colour: str = "", view: TableView | None = None
) -> Response:
    dataset = await service.datasets.get(id)
    return await page("picture.html", dataset=dataset, **_picture(dataset, colour, view))


@router.post("/{id}/delete")
async def remove_dataset(id: str, service: Handlers) -> Response:
    await service.datasets.delete(id)
    return go_to("/ui/datasets")


def _columns(dataset: Dataset, find: str, ticked: list[str]) -> dict[str, Any]:
    """A ticked column is always shown, since its box is what the form sends."""
    names = [each.name for each in dataset.columns if find.casefold() in each.name.casefold()]
    shown = {*names[:_COLUMNS_AT_EACH_END], *names[-_COLUMNS_AT_EACH_END:], *ticked, find}
    return {
        "dataset": dataset,
        "shown": {place: each for place, each in enumerate(dataset.columns) if each.name in shown},
        "matches": len(names),
        "is_wide": dataset.column_count > 2 * _COLUMNS_AT_EACH_END,
        "ticked": ticked,
        "types": get_args(ColumnType),
    }


def _picture(dataset: Dataset, colour: str, view: TableView | None) -> dict[str, Any]:
    is_known = any(column.name == colour for column in dataset.columns)
    asked = {"colour": is_known and colour, "view": view}
    return {"picture": {name: each for name, each in asked.items() if each}, "views": TABLE_VIEWS}
