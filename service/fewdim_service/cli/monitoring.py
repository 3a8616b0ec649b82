"""The commands that watch a model's rows, and that bring a model up to date."""

from pathlib import Path
from typing import Annotated

import typer

from fewdim.errors import InputError
from fewdim_service.cli.options import (
    AsJson,
    DataName,
    Read,
    Url,
    connect,
    data_of,
    file_of,
    read_of,
)
from fewdim_service.cli.predicting import ModelName, Output, cells_of, model_file
from fewdim_service.cli.printing import remark, say, show_json, show_notes, show_section
from fewdim_service.cli.questions import show_comparison

commands = typer.Typer()

Served = Annotated[str, typer.Argument(metavar="MODEL", help="name, name@3 or name@alias.")]
NewName = Annotated[str | None, typer.Option(help="Save the new version under this name.")]


@commands.command()
def check(
    model: ModelName,
    data: DataName,
    false_alarms: Annotated[
        float | None, typer.Option(help="The share of normal rows that may pass the limits.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="How many columns to name for each row.")] = 3,
    output: Output = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the control chart into this .png or .svg file.")
    ] = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say how unlike the training rows each row is, and which columns make it so."""
    from fewdim_service.cli import results
    from fewdim_service.client.answers import Answers
    from fewdim_service.schemas import of_model

    results.check_output(output, data)
    if plot and plot.suffix.lower() not in (".png", ".svg"):
        raise InputError(f"The name of the plot, {plot}, must end in .png or .svg.")
    if predictor := model_file(model):
        cells = cells_of(file_of(data), predictor.reader, read)
        reply = of_model(model, predictor.check(cells, false_alarms=false_alarms, top=top))
    else:
        with connect(url) as client:
            rows, options = data_of(client, data), read_of(read)
            reply = client.checked(model, rows, false_alarms=false_alarms, top=top, read=options)
    if plot:
        from fewdim.plots.render import control_chart

        plot.write_bytes(control_chart(reply, plot.suffix.lower().removeprefix(".")))
    results.deliver(Answers.of(reply), output, as_json)
    if not as_json:
        remark(f"{reply['unusual'].count(True):,} of {len(reply['unusual']):,} rows are unusual.")


@commands.command()
def refit(
    model: Served,
    data: Annotated[
        str | None,
        typer.Argument(help="A file or a data set's id.", show_default="the log's labelled rows"),
    ] = None,
    name: NewName = None,
    promote: Annotated[
        str | None, typer.Option(metavar="ALIAS", help="Move it if the new version is better.")
    ] = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Fit again with further rows, and compare old and new on rows that neither has seen."""
    with connect(url) as client:
        added = None if data is None else data_of(client, data)
        result = client.refit(model, added, name=name, promote=promote, read=read_of(read))
    if as_json:
        return show_json(result)
    moved = f"{promote!r} {'now means it' if result['promoted'] else 'was not moved'}."
    say(f"Saved {result['model']}. {moved if promote else ''}")
    if comparison := result["comparison"]:
        return show_comparison({**comparison, "notes": result["notes"]})
    return show_notes(result["notes"])


@commands.command()
def recalibrate(
    model: Served,
    data: DataName,
    name: NewName = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Adjust a model's level and intervals, or its probabilities, to a few labelled rows."""
    with connect(url) as client:
        result = client.recalibrate(model, data_of(client, data), name=name, read=read_of(read))
    if as_json:
        return show_json(result)
    say(f"Saved {result['model']}, recalibrated on {result['rows']:,} rows", "bold")
    before, after = dict(result["before"]), dict(result["after"])
    measures = (name for name in ("accuracy", "log_loss", "rmse", "coverage") if name in before)
    return show_section(
        ("measure", "before", "after"), ((m, before[m], after[m]) for m in measures)
    )
