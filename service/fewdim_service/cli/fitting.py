"""The commands that start jobs."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewdim_service.cli import reports, shaping
from fewdim_service.cli.options import (
    AsJson,
    DataName,
    Read,
    Url,
    connect,
    data_of,
    pairs_of,
    read_of,
    spec_of,
    value_of,
)
from fewdim_service.cli.printing import remark, show_json

if TYPE_CHECKING:
    from fewdim_service.client import Client, Job

commands = typer.Typer()

Target = Annotated[
    list[str] | None, typer.Option("--target", "-t", help="The column to predict; repeatable.")
]
Features = Annotated[
    list[str] | None, typer.Option(help="Use only this column, pattern or range; repeatable.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(help="Leave out this column, pattern or range; repeatable.")
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="ROW", help="Leave out a row: its number, or COLUMN=ID; repeatable."),
]
Seed = Annotated[int | None, typer.Option(help="For splits and training.", show_default="0")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Any field of the request: task=regression."),
]
SpecFile = Annotated[Path | None, typer.Option("--spec", help="A JSON file of such fields.")]
Wait = Annotated[bool, typer.Option(help="With --no-wait, print the job's id and leave it to run.")]


@commands.command()
def fit(
    data: DataName,
    target: Target = None,
    name: Annotated[
        str | None,
        typer.Option(help="The model gets its next version.", show_default="FILE-TARGET"),
    ] = None,
    features: Features = None,
    ignore: Ignore = None,
    reducer: Annotated[str | None, typer.Option(help="pca, ica or none.")] = None,
    components: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="A count, or a share of the variance.")
    ] = None,
    network: Annotated[str | None, typer.Option(help="rbf, bpnn, enn or linear.")] = None,
    effort: Annotated[
        Literal["quick", "normal", "thorough"] | None,
        typer.Option(help="How widely to search.", show_default="normal"),
    ] = None,
    max_features: Annotated[
        int | None, typer.Option(help="Choose at most this many columns to predict from.")
    ] = None,
    exclude: Exclude = None,
    seed: Seed = None,
    fields: Set = None,
    spec_file: SpecFile = None,
    read: Read = None,
    join: shaping.JoinWith = None,
    on: shaping.On = None,
    other_on: shaping.OtherOn = None,
    within: shaping.Within = None,
    duplicates: shaping.Duplicates = None,
    pivot: shaping.PivotNames = None,
    every: shaping.Every = None,
    hold: shaping.Hold = None,
    wait: Wait = True,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Fit a model. Whatever is left open is chosen by search."""
    given = _shared(target, features, ignore, seed) | {"name": name, "effort": effort}
    given |= {"max_features": max_features, "exclude_rows": _excluded(exclude)}
    given |= {"reducer.type": reducer, "network.type": network}
    given["reducer.components"] = components and value_of(components)
    spec = spec_of(spec_file, fields, given)
    if components:
        spec["reducer"].setdefault("type", "pca")
    spec.setdefault("name", _default_name(data, target))
    steps = shaping.Steps(join, on, other_on, within, duplicates, pivot, every, hold)
    with connect(url) as client, shaping.making(client) as made:
        if join or pivot:
            dataset = made.shaped(made.stored(data, read), steps)
            made.remark_on_parents(dataset)
            made.ignore_other_results(spec)
            data, read = dataset.id, None
        if job := _run(client, "fit", data, read, spec, wait, as_json):
            about = client.models.get(job.model or "").model_dump(exclude_unset=True)
            show_model(about, client.models.metrics(about["ref"]), as_json)


@commands.command()
def sweep(
    data: DataName,
    target: Target = None,
    features: Features = None,
    ignore: Ignore = None,
    reducers: Annotated[
        str | None, typer.Option(metavar="LIST", help="As in pca,ica.", show_default="pca")
    ] = None,
    components: Annotated[str | None, typer.Option(metavar="LIST", help="As in 2,5,10.")] = None,
    networks: Annotated[
        str | None, typer.Option(metavar="LIST", help="As in rbf,enn.", show_default="rbf,bpnn")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(help="Splits to average.", show_default="5")
    ] = None,
    seed: Seed = None,
    fields: Set = None,
    spec_file: SpecFile = None,
    read: Read = None,
    wait: Wait = True,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Score a grid of reducers, dimensions and networks on the same splits."""
    given = _shared(target, features, ignore, seed) | {"repeats": repeats}
    for axis, items in {
        "reducers": reducers,
        "components": components,
        "networks": networks,
    }.items():
        given[axis] = list(map(value_of, (items or "").replace(",", " ").split()))
    spec = spec_of(spec_file, fields, given)
    with connect(url) as client:
        if job := _run(client, "sweep", data, read, spec, wait, as_json):
            (show_json if as_json else reports.sweep)(job.result_as(dict))


def show_model(about: dict[str, Any], metrics: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(about | {"metrics": metrics})
    else:
        reports.model(about, metrics)


def _shared(
    target: list[str] | None, features: list[str] | None, ignore: list[str] | None, seed: int | None
) -> dict[str, Any]:
    targets = target[0] if target and len(target) == 1 else target
    return {"target": targets, "features": features, "ignore": ignore, "seed": seed}


def _excluded(rows: list[str] | None) -> list[int] | dict[str, list[str]]:
    if not rows or all(row.isdecimal() for row in rows):
        return list(map(int, rows or ()))
    ids: dict[str, list[str]] = {}
    for column, id in pairs_of(rows, "--exclude"):
        ids.setdefault(column, []).append(id)
    return ids


def _default_name(data: str, target: list[str] | None) -> str:
    """With the file in it, so that two tables that share a target's name do not share a model."""
    words = re.findall("[A-Za-z0-9]+", " ".join([Path(data).name.split(".")[0], *(target or ())]))
    return "-".join(words)[:100] or "model"


def _run(
    client: Client,
    kind: Literal["fit", "sweep"],
    data: str,
    read: list[str] | None,
    spec: dict[str, Any],
    wait: bool,
    as_json: bool,
) -> Job | None:
    """The job, if it was waited for."""
    if "read" in spec:
        raise typer.BadParameter("Say how to read the file with --read.", param_hint="--set")
    source, options = data_of(client, data), read_of(read)
    job = (client.run if wait else client.start)(kind, source, read=options, **spec)
    for note in client.datasets.get(job.request["dataset"]).notes:
        remark(note)
    if wait:
        return job
    (show_json if as_json else print)(job if as_json else job.id)
    return None
