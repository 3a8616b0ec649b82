"""What a browser posts, checked by the models that check the API's requests."""

from collections.abc import AsyncIterator, Mapping
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile

from fewdim.errors import InputError
from fewdim.tables.options import ReadOptions
from fewdim_service.handlers.service import Service
from fewdim_service.http.bodies import file_chunks, file_name, open_form
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Dataset

Checked = TypeVar("Checked", bound=BaseModel)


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


def checked(model: type[Checked], fields: Mapping[str, Any]) -> Checked:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        mistakes = [{**each, "loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(mistakes) from None


async def upload(form: FormData, service: Service) -> Dataset:
    """Store the form's file, read with the form's options."""
    file = form.get("file")
    if not (isinstance(file, UploadFile) and file.filename):
        raise InputError("Choose a file first.")
    given = {name: text for name, text in filled(form) if name in ReadOptions.model_fields}
    lists = {
        name: [entry.strip() for entry in given.get(name, "").split(";") if entry.strip()]
        for name in ("missing", "undo")
    }
    options = checked(ReadOptions, {**given, **lists, "types": every(form, "types")})
    return await service.datasets.create(file_chunks(file), options, file_name(file))
