"""Upload a table with the form's read options, and read it again with others."""

from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from starlette.datastructures import FormData, UploadFile

from fewdim.errors import InputError, LimitError
from fewdim.tables.derivations import Reread
from fewdim.tables.options import ReadOptions
from fewdim_service.errors import ConflictError
from fewdim_service.handlers.example import add_example
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs
from fewdim_service.http.bodies import uploaded
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Dataset
from fewdim_service.web.forms import Form, checked, entries, every, fields_for
from fewdim_service.web.pages import go_to

router = APIRouter()

_LISTS = ("missing", "types", "undo")


@router.post("/datasets")
async def add_dataset(form: Form, service: Handlers) -> Response:
    return go_to(f"/ui/datasets/{(await upload(form, service)).id}")


@router.post("/example")
async def take_example(service: Handlers) -> Response:
    dataset, target = await add_example(service)
    return go_to(f"/ui/datasets/{dataset.id}?{urlencode({'target': target})}")


@router.post("/datasets/{id}/read")
async def read_again(id: str, form: Form, service: Handlers) -> Response:
    old = ReadOptions(**(await service.datasets.get(id)).options or {})
    # A field that was emptied goes back to its default.
    emptied = ReadOptions().model_dump(include=set(form) - set(_LISTS))
    changes = checked(ReadOptions, emptied | _options(form)).model_dump(exclude_unset=True)
    if old.gives_other_columns(changes):
        changes.pop("types", None)
    kept = every(form, "kept")
    forget = [entry for name in _LISTS for entry in getattr(old, name) if entry not in kept]
    new = await service.datasets.derive(id, Reread(read=ReadOptions(**changes), forget=forget))
    try:
        if "replace" in form:
            await service.datasets.delete(id)
    except ConflictError:
        await service.datasets.delete(new.id)
        raise ConflictError(
            "A job is using the present reading, so it cannot be deleted. Wait for the job to end, "
            "cancel it, or untick “Delete the present reading”."
        ) from None
    return go_to(f"/ui/datasets/{new.id}")


async def upload(form: FormData, service: Service) -> Dataset:
    """Store the form's files as one table, read with the form's options."""
    if not (files := _files(form)):
        raise InputError("Choose a file first.")
    chunks, name = uploaded(files)
    return await service.datasets.create(chunks, checked(ReadOptions, _options(form)), name)


async def rows_from(form: FormData, service: Service) -> Rows:
    """Those of the form's files, which are not stored, or else of the data set that it names."""
    if files := _files(form):
        limits = service.settings.table_limits
        if sum(file.size or 0 for file in files) > service.settings.max_predict_bytes:
            raise LimitError("The file is too large to use at once. Upload it as a data set.")
        content = b"".join([chunk async for chunk in uploaded(files)[0]])
        return codecs.Body(content, "file", codecs.NO_OPTIONS, limits).read
    if stored := every(form, "stored"):
        return await service.datasets.as_rows(stored[0])
    raise InputError("Choose a file or a data set first.")


def _files(form: FormData) -> list[UploadFile]:
    return [each for each in form.getlist("file") if isinstance(each, UploadFile) and each.filename]


def _options(form: FormData) -> dict[str, Any]:
    options = fields_for(ReadOptions, form)
    for name in {"missing", "undo"}.intersection(options):
        options[name] = entries(";".join(options[name]))
    for pressed in every(form, "remedy"):  # The button beside a note.
        name, _, value = pressed.partition("=")
        options[name] = [*options.get(name, []), value] if name in _LISTS else value
    return options
