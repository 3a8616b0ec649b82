"""Try a row and see why it gets its answer, score a file, and take away a curl line."""

import json
import math
import re
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from fewdim.errors import FewdimError, InputError
from fewdim.reports import InputDescription
from fewdim.schema.names import normalise_name
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Model, ScoringRequest
from fewdim_service.web.calls import call_of
from fewdim_service.web.forms import Form, filled
from fewdim_service.web.jobs import start
from fewdim_service.web.models import tab
from fewdim_service.web.reading import upload

router = APIRouter(prefix="/models/{ref}")

_MOST_FIELDS = 500
_MOST_REASONS = 8
_MAY_MARK_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Row = dict[str, Any]


class Reasons(NamedTuple):
    """How each column moves an answer away from `base`, the largest first."""

    explained: object
    base: float
    parts: list[tuple[str, float]]


@router.get("/predict")
async def show_row_form(ref: str, request: Request, service: Handlers) -> Response:
    model = await service.models.get(ref)
    central = {column["name"]: column["example"] for column in model.inputs}
    fits_a_form = len(central) <= _MOST_FIELDS and not model.history
    return await _page(ref, request, service, model, central if fits_a_form else None)


@router.post("/predict")
async def try_row(ref: str, form: Form, request: Request, service: Handlers) -> Response:
    texts = dict(filled(form))
    # The fields are numbered by the inputs of the version that the form was made for.
    model = await service.models.get(texts.get("version", ref))
    row = {c["name"]: _cell(c, texts.get(str(place))) for place, c in enumerate(model.inputs)}
    content = json.dumps({"rows": [row]}).encode()
    body = codecs.Body(content, "json", codecs.NO_OPTIONS, service.settings.predict_limits)
    work = partial(codecs.predict, body, None, False)
    if model.task == "transform":
        work = partial(codecs.transform, body)
    answer = json.loads(await service.predictions.run(model.ref, work, len(content)))
    reasons = await _reasons(service, model, body) if model.targets else None
    return await _page(ref, request, service, model, row, answer=answer, reasons=reasons)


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


async def _reasons(service: Service, model: Model, body: codecs.Body) -> Reasons | None:
    try:
        found = await service.questions.explain(model.ref, body.read)
    except InputError:  # An older model still answers.
        return None
    parts = zip(found["columns"], found["contributions"][0] or [], strict=True)
    ranked = sorted(parts, key=lambda part: -abs(part[1]))
    if len(rest := ranked[_MOST_REASONS:]) > 1:
        ranked[_MOST_REASONS:] = [(f"{len(rest):,} others", sum(size for _, size in rest))]
    return Reasons(found["explained"][0], found["base"][0] or 0, ranked)


async def _page(
    ref: str, request: Request, service: Service, model: Model, row: Row | None, **answered: object
) -> Response:
    call = call_of(request, ref, "transform" if model.task == "transform" else "predict", row)
    return await tab("predict.html", ref, model, service, row=row, call=call, **answered)
