"""The commands that list, show and delete what a server keeps."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fewdim_service.cli import reports, shaping
from fewdim_service.cli.fitting import show_model
from fewdim_service.cli.options import AsJson, Read, Url, connect, file_of, read_of
from fewdim_service.cli.predicting import ModelName, model_file
from fewdim_service.cli.printing import plain, remark, show_json, show_table

datasets = typer.Typer(
    name="datasets",
    help="Upload, list, show, delete; reread, append, join, pivot.",
    no_args_is_help=True,
)
jobs = typer.Typer(name="jobs", help="List, show, wait, cancel, delete.", no_args_is_help=True)
models = typer.Typer(
    name="models", help="List, show, download, alias, delete.", no_args_is_help=True
)
datasets.add_typer(shaping.commands)

Ref = Annotated[str, typer.Argument(help="name (its newest version), name@3 or name@alias.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Only so many.", show_default="all")]
Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]


@datasets.command("upload")
def upload(files: list[str], read: Read = None, url: Url = None, as_json: AsJson = False) -> None:
    """Store a table, or files of spectra, and show how it was read."""
    source = file_of(files[0]) if len(files) == 1 else files
    with connect(url) as client:
        _show(client.datasets.upload(source, read_of(read)), reports.dataset, as_json)


@datasets.command("list")
def list_datasets(limit: Limit = None, url: Url = None, as_json: AsJson = False) -> None:
    """Newest first."""
    with connect(url) as client:
        _list(
            islice(client.datasets.list(), limit),
            ("id", "file", "rows", "columns", "created"),
            lambda d: (d.id, d.name, d.rows, d.column_count, d.created),
            as_json,
        )


@datasets.command("show")
def show_dataset(id: str, url: Url = None, as_json: AsJson = False) -> None:
    """Its columns, and how it was read."""
    with connect(url) as client:
        _show(client.datasets.get(id), reports.dataset, as_json)


@datasets.command("delete")
def delete_datasets(ids: list[str], url: Url = None) -> None:
    """Models fitted on it go on working."""
    with connect(url) as client:
        for id in ids:
            client.datasets.delete(id)
            remark(f"Deleted the data set {id}.")


@jobs.command("list")
def list_jobs(
    status: Status | None = None, limit: Limit = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Newest first."""
    with connect(url) as client:
        _list(
            islice(client.jobs.list(status=status), limit),
            ("id", "kind", "status", "done", "model", "created"),
            lambda j: (j.id, j.kind, j.status, f"{j.progress:4.0%}", j.model, j.created),
            as_json,
        )


@jobs.command("show")
def show_job(id: str, url: Url = None, as_json: AsJson = False) -> None:
    """Its state, and its result or error."""
    with connect(url) as client:
        _show(client.jobs.get(id), reports.job, as_json)


@jobs.command("wait")
def wait(id: str, url: Url = None, as_json: AsJson = False) -> None:
    """Until it ends. The exit code is 0 only if it succeeded."""
    with connect(url) as client:
        _show(client.jobs.wait(id), reports.job, as_json)


@jobs.command("cancel")
def cancel(id: str, url: Url = None, as_json: AsJson = False) -> None:
    """A job that has already ended keeps its outcome."""
    with connect(url) as client:
        _show(client.jobs.cancel(id), reports.job, as_json)


@jobs.command("delete")
def delete_jobs(ids: list[str], url: Url = None) -> None:
    """Forget a job that has ended. A model that it made stays."""
    with connect(url) as client:
        for id in ids:
            client.jobs.delete(id)
            remark(f"Deleted the job {id}.")


@models.command("list")
def list_models(
    name: Annotated[str | None, typer.Argument(help="Only this name's versions.")] = None,
    limit: Limit = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Every version, newest first."""
    with connect(url) as client:
        _list(
            islice(client.models.list(name), limit),
            ("model", "aliases", "target", "test", "created"),
            lambda m: (m.ref, m.aliases, m.target, _headline(m.test), m.created),
            as_json,
        )


@models.command("show")
def show(model: ModelName, url: Url = None, as_json: AsJson = False) -> None:
    """Its pipeline, scores and notes."""
    if predictor := model_file(model):
        return show_model({"ref": model, **predictor.description}, predictor.metrics, as_json)
    with connect(url) as client:
        about = client.models.get(model)
        return show_model(
            about.model_dump(exclude_unset=True), client.models.metrics(about), as_json
        )


@models.command("download")
def download(
    ref: Ref,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=".joblib or .onnx", show_default="NAME-VERSION.joblib"),
    ] = None,
    url: Url = None,
) -> None:
    """Save its file, which predicts without a server."""
    with connect(url) as client:
        model = client.models.get(ref)
        output = output or Path(f"{model.name}-{model.version}.joblib")
        client.models.download(model, output)
    remark(f"Saved {model.ref} as {output}.")


@models.command("alias")
def alias(
    ref: Ref,
    alias: str,
    remove: Annotated[bool, typer.Option("--remove", help="Take the alias away.")] = False,
    url: Url = None,
) -> None:
    """Make name@alias mean this version."""
    with connect(url) as client:
        model = client.models.get(ref)
        if remove:
            client.models.delete_alias(model.name, alias)
        else:
            client.models.set_alias(model, alias)
    remark(f"{model.name}@{alias} now means {'nothing' if remove else model.ref}.")


@models.command("delete")
def delete_model(
    ref: Ref,
    all_versions: Annotated[bool, typer.Option("--all-versions", help="All of a name.")] = False,
    url: Url = None,
) -> None:
    """Delete the one version that the ref means."""
    with connect(url) as client:
        ref = ref if all_versions else client.models.get(ref).ref
        client.models.delete(ref, all_versions=all_versions)
    remark(f"Deleted {'all versions of ' * all_versions}{ref}.")


def _show(shape: Any, report: Callable[[reports.Plain], None], as_json: bool) -> None:
    (show_json if as_json else report)(shape.model_dump(exclude_unset=True))


def _list(
    found: Iterable[Any], headers: tuple[str, ...], row_of: Callable[[Any], Any], as_json: bool
) -> None:
    found = list(found)
    if as_json:
        show_json(found)
    elif found:
        show_table(headers, map(row_of, found))
    else:
        remark("There are none.")


def _headline(test: dict[str, float]) -> str:
    return next((f"{name} {plain(test[name])}" for name in reports.MEASURES if name in test), "")
