"""The commands that question a model: a server's model, or a model file with no server."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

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
from fewdim_service.cli.printing import plain, remark, say, show_json, show_notes, show_section

if TYPE_CHECKING:
    from fewdim import Predictor
    from fewdim.reports.questions import Comparison
    from fewdim.tables.table import Table

commands = typer.Typer()


TrainingData = Annotated[
    str | None,
    typer.Option("--data", metavar="FILE", help="The table that a model file was fitted on."),
]


@commands.command()
def rows(
    model: ModelName,
    sort: Annotated[str, typer.Option(help="A column; with a minus, largest first.")] = "-error",
    keep: Annotated[
        list[str] | None, typer.Option(help="Also show this column; repeatable.")
    ] = None,
    data: TrainingData = None,
    output: Output = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the training rows, each with the answer that it got while it was held out."""
    from fewdim_service.cli import results
    from fewdim_service.client.answers import Answers

    results.check_output(output, data or "-")
    if predictor := _model_file(model, data):
        from fewdim import training_rows
        from fewdim.tables.row_results import in_order

        if data is None:
            raise InputError("A model file holds no rows. Name its training table with --data.")
        table = in_order(training_rows(predictor, _table(data, read), keep or ()), sort)
    else:
        with connect(url) as client:
            table = client.models.rows(model, sort=sort, keep=keep or ())
    results.deliver(Answers(model, table, []), output, as_json, results.show_as_it_is)


@commands.command()
def report(
    model: ModelName,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .html file to write.")],
    data: TrainingData = None,
    read: Read = None,
    url: Url = None,
) -> None:
    """Write a report for a reviewer, as one HTML file that needs no server."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The name of the output, {output}, must end in .html.")
    if predictor := _model_file(model, data):
        from fewdim import report_html
        from fewdim_service.client.data import read_options

        table, options = data and file_of(data), read_options(read_of(read))
        html = report_html(predictor, table, name=Path(model).stem, options=options)
    else:
        with connect(url) as client:
            html = client.models.report_html(model)
    output.write_text(html, "utf-8")
    remark(f"Wrote the report on {model} to {output}.")


def _model_file(model: str, data: str | None) -> Predictor | None:
    if not (predictor := model_file(model)) and data:
        raise InputError("--data is for a model file. A server has its model's data set already.")
    return predictor


def _table(data: str, read: list[str] | None) -> Table:
    from fewdim.tables.reader import read_table
    from fewdim_service.client.data import read_options

    return read_table(file_of(data), read_options(read_of(read)))


@commands.command()
def explain(
    model: ModelName,
    data: DataName,
    of: Annotated[
        str | None,
        typer.Option(help="A class or a target.", show_default="the predicted class, or the first"),
    ] = None,
    output: Output = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Split each row's answer into a base and a contribution from each column."""
    from fewdim_service.cli import results
    from fewdim_service.client.answers import Answers
    from fewdim_service.schemas import of_model

    results.check_output(output, data)
    if predictor := model_file(model):
        cells = cells_of(file_of(data), predictor.reader, read)
        reply = of_model(model, predictor.explain(cells, of=of))
    else:
        with connect(url) as client:
            reply = client.explanation(model, data_of(client, data), of=of, read=read_of(read))
    results.deliver(Answers.of_explanation(reply), output, as_json, results.show_contributions)


@commands.command()
def compare(
    model: ModelName,
    against: Annotated[str, typer.Argument(metavar="OTHER", help="The model to compare it with.")],
    data: DataName,
    metric: Annotated[
        Literal["rmse", "mae", "brier", "log_loss", "accuracy"] | None,
        typer.Option(help="What to compare by.", show_default="rmse or brier"),
    ] = None,
    group: Annotated[str | None, typer.Option(help="A column whose rows err together.")] = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Say which of two models is better on labelled rows, if the rows can tell."""
    first, second = model_file(model), model_file(against)
    if first and second:
        from fewdim import compare

        rows = partial(cells_of, file_of(data), read=read)
        result = compare(first, second, rows, names=(model, against), metric=metric, group=group)
    elif first or second:
        raise InputError("Compare two model files, or two of a server's models.")
    else:
        with connect(url) as client:
            found, options = data_of(client, data), read_of(read)
            result = client.compare(model, against, found, metric=metric, group=group, read=options)
    (show_json if as_json else show_comparison)(result)


def show_comparison(result: Comparison) -> None:
    verdict = f"{result['better']} is better" if result["better"] else "Neither is clearly better"
    say(f"{verdict} on {result['rows']:,} rows", "bold")
    span = " to ".join(map(plain, result["range"] or ()))
    show_section(
        ("model", result["metric"], "95% range"),
        [
            (result["model"], result["score"], None),
            (result["against"], result["against_score"], None),
            ("difference", result["difference"], span),
        ],
    )
    show_notes(result["notes"])
