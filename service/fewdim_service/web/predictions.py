"""Try a row, score a file, and take away a curl line that does the same."""

import json
import shlex
from functools import partial
from importlib.util import find_spec
from typing import Any

from fastapi import APIRouter, Request, Response

from fewdim.errors import InputError
from fewdim.reports import InputDescription
from fewdim.schema.names import normalise_name
from fewdim_service.http import codecs
from fewdim_service.http.proxies import public_url
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Model, Prediction, ScoringRequest, Transformed
from fewdim_service.web.forms import Form, filled, upload
from fewdim_service.web.jobs import start
from fewdim_service.web.pages import page

router = APIRouter(prefix="/models/{ref}")

_MOST_FIELDS = 500
_HAS_ONNX = bool(find_spec("onnx"))

Row = dict[str, Any]


@router.get("/predict")
async def show_row_form(ref: str, request: Request, service: Handlers) -> Response:
    model = await service.models.get(ref)
    typical = {column["name"]: column["example"] for column in model.inputs}
    fits_a_form = len(typical) <= _MOST_FIELDS and not model.history
    return await _page(request, model, typical if fits_a_form else None)


@router.post("/predict")
async def try_row(ref: str, form: Form, request: Request, service: Handlers) -> Response:
    model, texts = await service.models.get(ref), dict(filled(form))
    row = {c["name"]: _cell(c, texts.get(str(place))) for place, c in enumerate(model.inputs)}
    content = json.dumps({"rows": [row]}).encode()
    body = codecs.Body(content, "json", codecs.NO_OPTIONS, service.settings.predict_limits)
    work = partial(codecs.predict, body, None, False)
    if model.task == "transform":
        work = partial(codecs.transform, body)
    answer = json.loads(await service.predictions.run(model.ref, work, len(content)))
    return await _page(request, model, row, answer)


@router.post("/score")
async def score_file(ref: str, form: Form, service: Handlers) -> Response:
    """The columns that the model does not read, such as ids, stay beside its answers."""
    model, dataset = await service.models.get(ref), await upload(form, service)
    inputs = {normalise_name(column["name"]) for column in model.inputs}
    keep = [column.name for column in dataset.columns if normalise_name(column.name) not in inputs]
    try:
        return await start(ScoringRequest(model=model.ref, dataset=dataset.id, keep=keep), service)
    except InputError:
        await service.datasets.delete(dataset.id)
        raise


def _cell(column: InputDescription, text: str | None) -> object:
    """A browser writes numbers in one notation, whatever the notation of the model's file."""
    try:
        if text is not None and "categories" in column:
            return column["categories"][int(text)]
        return float(text) if text is not None and column["type"] == "number" else text
    except (ValueError, IndexError):
        raise InputError(f"{text!r} is no value for the column {column['name']!r}.") from None


async def _page(
    request: Request,
    model: Model,
    row: Row | None,
    answer: Prediction | Transformed | None = None,
) -> Response:
    action = "transform" if model.task == "transform" else "predict"
    words = ['-H "Authorization: Bearer $FEWDIM_API_KEY"'] if request.scope["needs_key"] else []
    words += ["-d", shlex.quote(json.dumps({"rows": [row]}))] if row else ["-F", "file=@rows.csv"]
    return await page(
        "predict.html",
        model=model,
        row=row,
        answer=answer,
        curl_root=f"{public_url(request.scope)}/",
        curl_path=f"models/{model.ref}/{action}",
        curl_options=" ".join(words),
        has_onnx=_HAS_ONNX,
    )
