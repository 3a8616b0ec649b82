"""Try a row and see why it gets its answer, score a file, and take away a curl line."""

import json
import math
import re
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from fewdim.errors import FewdimError, InputError
from fewdim.reports.fits import InputDescription
from fewdim.schema.names import normalise_name
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Model, ScoringRequest
from fewdim_service.web.calls import call_of
from fewdim_service.web.forms import Form, filled, posted
from fewdim_service.web.jobs import start
from fewdim_service.web.models import tab
from fewdim_service.web.pages import recent_datasets
from fewdim_service.web.reading import rows_from, upload
from fewdim_service.web.reasons import reasons_for_last_row

router = APIRouter(prefix="/models/{ref}")

_MOST_FIELDS = 200
_MAY_MARK_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = dict[str, Any]


class _Pick(BaseModel):
    row: int = Field(ge=0)


@router.get("/predict")
async def show_row_form(
    ref: str, request: Request, service: Handlers, row: Annotated[int | None, Query(ge=0)] = None
) -> Response:
    """With `row`, it answers that one of the training table."""
    model, answered = await service.models.get(ref), {}
    if row is not None:
        rows = await service.datasets.as_rows(model.dataset or "")
        answered = await _answered(service, model, rows, row)
        answered |= {"picked": row, "is_training_row": True}
    return await _page(ref, request, service, model, _typical(model), **answered)


@router.post("/predict")
async def try_row(ref: str, form: Form, request: Request, service: Handlers) -> Response:
    texts = dict(filled(form))
    # The fields are numbered by the inputs of the version that the form was made for.
    model = await service.models.get(texts.get("version", ref))
    row = {c["name"]: _cell(c, texts.get(str(place))) for place, c in enumerate(model.inputs)}
    content = json.dumps({"rows": [row]}).encode()
    body = codecs.Body(content, "json", codecs.NO_OPTIONS, service.settings.predict_limits)
    answered = await _answered(service, model, body.read, 0)
    return await _page(ref, request, service, model, row, **answered)


@router.post("/predict/row")
async def pick_row(ref: str, form: Form, request: Request, service: Handlers) -> Response:
    model, row = await service.models.get(ref), posted(_Pick, form).row
    answered = await _answered(service, model, await rows_from(form, service), row)
    return await _page(ref, request, service, model, _typical(model), **answered, picked=row)


@router.post("/score")
async def score_file(ref: str, form: Form, service: Handlers) -> Response:
    """The columns that the model does not read, such as ids, stay beside its answers."""
    model, dataset = await service.models.get(ref), await upload(form, service)
    inputs = {normalise_name(column["name"]) for column in model.inputs}
    keep = [column.name for column in dataset.columns if normalise_name(column.name) not in inputs]
    request = ScoringRequest(model=model.ref, dataset=dataset.id, keep=keep, delete_dataset=True)
    try:
        return await start(request, service)
    except FewdimError:
        await service.datasets.delete(dataset.id)
        raise


def _cell(column: InputDescription, text: str | None) -> object:
    """A number may have either decimal mark, whatever the notation of the model's file."""
    if text is None or not (text := text.strip()):
        return None
    if _MAY_MARK_THOUSANDS.fullmatch(text):
        whole, decimal = text.replace(",", ""), text.replace(",", ".")
        raise InputError(f"{text!r} can be read in two ways. Write {whole} or {decimal}.")
    with suppress(ValueError, IndexError):
        if "categories" in column:
            return column["categories"][int(text)]
        if column["type"] != "number":
            return text
        if math.isfinite(number := float(text.replace(",", "."))):
            return number
    raise InputError(f"{text!r} is no value for the column {column['name']!r}.")


def _typical(model: Model) -> Row | None:
    """A real, central training row, if one can be typed into a form."""
    fits_a_form = len(model.inputs) <= _MOST_FIELDS and not model.history
    return {column["name"]: column["example"] for column in model.inputs} if fits_a_form else None


async def _answered(service: Service, model: Model, rows: Rows, row: int) -> dict[str, object]:
    answer, explanation = await service.questions.answer_row(model.ref, rows, row)
    if not explanation:
        return {"answer": answer}
    spectrum = (await service.models.metrics(model.ref)).get("spectrum")
    reasons = reasons_for_last_row(explanation, spectrum)
    return {"answer": answer, "reasons": reasons, "doubts": explanation["warnings"]}


async def _page(
    ref: str, request: Request, service: Service, model: Model, row: Row | None, **answered: object
) -> Response:
    call = call_of(request, ref, "transform" if model.task == "transform" else "predict", row)
    shown = {"row": row, "call": call, "datasets": await recent_datasets(service)}
    return await tab("predict.html", ref, model, service, **shown, **answered)
