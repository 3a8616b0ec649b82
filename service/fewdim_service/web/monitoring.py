"""A control chart of new rows."""

from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from fewdim.reports.predictions import Checked
from fewdim.wording import figure
from fewdim_service.http.routing import Handlers
from fewdim_service.web.calls import call_of
from fewdim_service.web.charts import Axis, Chart, Point
from fewdim_service.web.forms import Form, posted
from fewdim_service.web.models import tab
from fewdim_service.web.pages import page, recent_datasets
from fewdim_service.web.reading import rows_from

router = APIRouter(prefix="/models/{ref}/check")

_MOST_POINTS = 1500
_COLUMNS_OF_A_ROW = 3
_MOST_CAUSES = 8
# A logarithmic axis has no zero.
_LOWEST_SCORE = 0.01


class _Limit(BaseModel):
    false_alarms: Annotated[float, Field(gt=0, lt=0.5)] | None = None


@router.get("")
async def show_check_form(ref: str, request: Request, service: Handlers) -> Response:
    model, datasets = await service.models.get(ref), await recent_datasets(service)
    call = call_of(request, ref, "check")
    return await tab("check.html", ref, model, service, datasets=datasets, call=call)


@router.post("")
async def check_rows(ref: str, form: Form, service: Handlers) -> Response:
    rows, rate = await rows_from(form, service), posted(_Limit, form).false_alarms
    checked = await service.models.check(ref, rows, rate, _COLUMNS_OF_A_ROW)
    alarms = [row for row, is_unusual in enumerate(checked["unusual"]) if is_unusual]
    leaders = Counter(named[0]["column"] for n in alarms if (named := checked["contributions"][n]))
    return await page(
        "control.html",
        checked=checked,
        alarms=alarms,
        chart=_control_chart(checked),
        causes=leaders.most_common(_MOST_CAUSES),
    )


def _control_chart(checked: Checked) -> Chart | None:
    """Of many rows it shows the highest of each run, so that no alarm is hidden."""
    scores = [(score, row) for row, score in enumerate(checked["score"]) if score is not None]
    if not scores:
        return None
    step = -(-len(scores) // _MOST_POINTS)
    peaks = [max(scores[start : start + step]) for start in range(0, len(scores), step)]
    points = [
        Point(row, row, max(score, _LOWEST_SCORE), f"Row {row}: {figure(score, 3)}", score > 1)
        for score, row in peaks
    ]
    x = Axis.over("Row" if step == 1 else f"Row: the highest of each {step:,}", [0, scores[-1][1]])
    y = Axis.over("Score; 1 is the limit", [1, *(p.y for p in points)], is_logarithmic=True)
    return Chart("Control chart", x, y, points, ((x.low, 1), (x.high, 1)))
