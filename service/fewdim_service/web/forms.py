"""What a browser posts, checked by the models that check the API's requests."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from typing import Annotated, Any, get_origin

from fastapi import Depends, Request
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from starlette.datastructures import FormData

from fewdim.errors import InputError
from fewdim_service.http.bodies import open_form
from fewdim_service.http.routing import Handlers
from fewdim_service.web.labels import LABELS

# A comma between two digits may be a decimal mark.
_BETWEEN_ENTRIES = re.compile(r";|(?<!\d),|,(?!\d)")
_COMPLAINTS = {
    "missing": "is needed",
    "string_pattern_mismatch": "is too long, or has a character that it may not have",
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "int_type": "should be a whole number",
    "float_parsing": "should be a number",
}


async def _form(request: Request, service: Handlers) -> AsyncIterator[FormData]:
    headers, limit = dict(request.scope["headers"]), service.settings.max_upload_bytes
    async with open_form(headers, request.receive, limit) as form:
        yield form


Form = Annotated[FormData, Depends(_form)]


def filled(form: FormData) -> list[tuple[str, str]]:
    """A field left blank was not given."""
    return [(name, text) for name, text in form.multi_items() if isinstance(text, str) and text]


def every(form: FormData, field: str) -> list[str]:
    return [text for name, text in filled(form) if name == field]


def entries(text: str) -> list[str]:
    """What was typed into one field as a list."""
    return [entry.strip() for entry in _BETWEEN_ENTRIES.split(text) if entry.strip()]


def fields_for(model: type[BaseModel], form: FormData) -> dict[str, Any]:
    """Those of the form's fields that the model has."""
    fields = model.model_fields
    return {
        name: every(form, name) if get_origin(fields[name].annotation) is list else text
        for name, text in dict(filled(form)).items()
        if name in fields
    }


def posted[Checked: BaseModel](model: type[Checked], form: FormData) -> Checked:
    return checked(model, fields_for(model, form))


def checked[Checked: BaseModel](model: type[Checked], fields: Mapping[str, Any]) -> Checked:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(_in_words(error.errors())) from None


def _in_words(mistakes: list[ErrorDetails]) -> str:
    """A sentence for each field. One that takes several types has a mistake for each."""
    complaints: dict[str, dict[str, None]] = defaultdict(dict)
    for mistake in mistakes:
        place = [str(part) for part in mistake["loc"]]
        label = next((f"“{LABELS[part]}”" for part in place[::-1] if part in LABELS), "")
        said = mistake["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        if mistake["type"] == "extra_forbidden":
            label, said = "", f"There is no setting {place[-1]!r} here"
        elif mistake["type"] == "too_short" and len(mistakes) > 1:  # Its items were refused.
            continue
        complaints[label or ".".join(place[:-1])][_COMPLAINTS.get(mistake["type"], said)] = None
    return " ".join(_sentence(label, ", or ".join(said)) for label, said in complaints.items())


def _sentence(label: str, complaint: str) -> str:
    if not label:
        return f"{complaint[0].upper()}{complaint[1:]}."
    return f"{label}{' ' if complaint.startswith(('should', 'is ')) else ': '}{complaint}."
