"""The training rows with their held-out answers: look at them, leave some out, fit again."""

from typing import Any, Literal

from fastapi import APIRouter, Response

from fewdim.errors import InputError
from fewdim.reports.questions import RowResults
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import FitRequest, Model, RowsQuery
from fewdim_service.web.charts import Axis, Chart, Point
from fewdim_service.web.forms import Form, checked, every
from fewdim_service.web.jobs import start
from fewdim_service.web.models import newest_named, tab
from fewdim_service.web.pages import Paged, if_there

router = APIRouter(prefix="/models/{ref}/samples")

# Each has a box, and a form takes up to 1,000 fields.
_ROWS = 900
_MOST_TARGETS = 5
_ORDERS = {"-error": "Largest error", "-score": "Most unusual", "row": "Row"}


@router.get("")
async def show_samples(
    ref: str, paging: Paged, service: Handlers, sort: Literal["-error", "-score", "row"] = "-error"
) -> Response:
    model = await service.models.get(ref)
    query = RowsQuery(sort=sort, offset=paging.offset, limit=_ROWS)
    found = await if_there(service.questions.rows(model.ref, query))
    excluded = (await _request(model, service)).get("exclude_rows") or []
    return await tab(
        "samples.html",
        ref,
        model,
        service,
        found=found,
        charts=_charts(model, found) if found else [],
        results=_results(model),
        sort=sort,
        orders=_ORDERS,
        key=_key(excluded),
        excluded=sum(map(len, excluded.values())) if isinstance(excluded, dict) else len(excluded),
        served=await newest_named(service, model.name),
    )


@router.post("")
async def fit_without(ref: str, form: Form, service: Handlers) -> Response:
    request = await _request(await service.models.get(ref), service)
    if not (ticked := every(form, "row")):
        raise InputError("Tick the rows to leave out, in the table or by clicking their points.")
    earlier = request.get("exclude_rows") or []
    if isinstance(earlier, dict):
        excluded: object = earlier | {_key(earlier): [*earlier[_key(earlier)], *ticked]}
    else:
        excluded = [*earlier, *(int(row) if row.isdecimal() else row for row in ticked)]
    changes = {"name": form.get("name"), "exclude_rows": excluded}
    return await start(checked(FitRequest, request | changes), service)


async def _request(model: Model, service: Service) -> dict[str, Any]:
    """As it was sent, if that is known, so that a search is run again and scored as a whole."""
    job = await if_there(service.jobs.get(model.job or ""))
    return job.request if job and job.request.get("target") else model.spec


def _key(excluded: list[int] | dict[str, list[Any]]) -> str:
    """The column by which rows are named."""
    return next(iter(excluded)) if isinstance(excluded, dict) else "row"


def _results(model: Model) -> dict[str, str]:
    """The fields of a row that hold its answers, with their titles."""
    titles = {"actual": "Actual", "prediction": "Predicted"}
    if len(model.targets) == 1:
        return titles
    return {f"{name}_{t}": f"{title} {t}" for t in model.targets for name, title in titles.items()}


def _charts(model: Model, found: RowResults) -> list[Chart]:
    charts = []
    for target in model.targets[:_MOST_TARGETS] if model.task == "regression" else []:
        ending = f"_{target}" if len(model.targets) > 1 else ""
        if points := _points(found, f"actual{ending}", f"prediction{ending}"):
            values = [value for point in points for value in (point.x, point.y)]
            x, y = Axis.over("Actual", values), Axis.over("Held-out prediction", values)
            charts.append(Chart(target, x, y, points, ((x.low, x.low), (x.high, x.high))))
    if points := [point for point in _points(found, "score", "error") if point.x > 0]:
        scores = [1, *(point.x for point in points)]
        x = Axis.over("How unusual the inputs are; 1 is the limit", scores, is_logarithmic=True)
        title = "Size of the error" if model.task == "regression" else "Doubt of the actual class"
        y = Axis.over(title, [0, *(point.y for point in points)])
        charts.append(Chart("Error against unusualness", x, y, points, ((1, y.low), (1, y.high))))
    return charts


def _points(found: RowResults, x: str, y: str) -> list[Point]:
    def name(row: dict[str, Any]) -> str:
        return " · ".join([f"Row {row['row']}", *(str(row[id]) for id in found["ids"][:2])])

    return [
        Point(row["row"], row[x], row[y], name(row), bool(row["flags"]))
        for row in found["rows"]
        if row[x] is not None and row[y] is not None
    ]
