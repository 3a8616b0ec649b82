"""The commands that run a model on rows: a server's model, or a model file with no server."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fewdim.errors import InputError
from fewdim_service.cli import reports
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
from fewdim_service.cli.printing import show_json

if TYPE_CHECKING:
    from fewdim.runtime.predictor import Predictor
    from fewdim.schema.columns import Cells
    from fewdim.schema.rows import RowReader

commands = typer.Typer()

ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="name, name@3 or name@alias; or a model file.")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write a .csv or .parquet file.")
]
Keep = Annotated[list[str] | None, typer.Option(help="Copy this column too; repeatable.")]


@commands.command()
def predict(
    model: ModelName,
    data: DataName,
    output: Output = None,
    keep: Keep = None,
    level: Annotated[
        float | None, typer.Option(help="The share of true values that intervals cover.")
    ] = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Predict for each row: a table on a terminal, CSV in a pipe."""
    if level is not None and not 0 < level < 1:
        raise typer.BadParameter("Give a share between 0 and 1, as in 0.95.", param_hint="--level")
    _answer("predict", model, data, output, keep or [], level, read, url, as_json)


@commands.command()
def transform(
    model: ModelName,
    data: DataName,
    output: Output = None,
    keep: Keep = None,
    read: Read = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Give each row as the reducer's components."""
    _answer("transform", model, data, output, keep or [], None, read, url, as_json)


@commands.command()
def evaluate(
    model: ModelName, data: DataName, read: Read = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Look for drift and unusual rows, and score the model if the rows have labels."""
    if predictor := model_file(model):
        from fewdim.evaluation.labelled import evaluate
        from fewdim_service.schemas import of_model

        scores = of_model(model, evaluate(predictor, partial(cells_of, file_of(data), read=read)))
    else:
        with connect(url) as client:
            scores = client.evaluate(model, data_of(client, data), read=read_of(read))
    (show_json if as_json else reports.evaluation)(scores)


def model_file(name: str) -> Predictor | None:
    """The name's form decides, so that no stray file takes the place of a server's model."""
    if name.lower().endswith(".joblib") or Path(name).name != name:
        from fewdim import load

        return load(name)
    return None


def _answer(
    route: Literal["predict", "transform"],
    model: str,
    data: str,
    output: Path | None,
    keep: list[str],
    level: float | None,
    read: list[str] | None,
    url: str | None,
    as_json: bool,
) -> None:
    from fewdim.schema.columns import Column
    from fewdim_service.cli import results
    from fewdim_service.client.answers import Answers
    from fewdim_service.schemas import of_model

    results.check_output(output, data)
    if predictor := model_file(model):
        source, inputs = file_of(data), predictor.reader.columns
        cells = cells_of(source, predictor.reader, read)
        is_predict = route == "predict"
        reply = predictor.predict(cells, level=level) if is_predict else predictor.transform(cells)
        answers = Answers.of(of_model(model, reply))
    else:
        with connect(url) as client:
            found = data_of(client, data)
            if isinstance(found, Path | bytes):
                source = found
            elif keep:
                raise InputError("--keep needs a file. For a data set, POST /scorings has `keep`.")
            answers = client.answers(route, model, found, level=level, read=read_of(read))
            inputs = [
                Column(each["name"], each["type"], tuple(each.get("categories", ())))
                for each in (client.models.get(answers.model).inputs if keep else ())
            ]
    if keep:
        answers.table = results.with_kept(source, read_of(read), inputs, keep, answers.table)
    results.deliver(answers, output, as_json)


def cells_of(source: Path | bytes, reader: RowReader, read: list[str] | None) -> Cells:
    from fewdim.tables.reader import read_cells
    from fewdim_service.client.data import read_options, source_of

    options = read_options(read_of(read))
    return read_cells(
        source_of(source), reader.columns, options, clock=reader.clock, labelled=reader.labelled
    )
