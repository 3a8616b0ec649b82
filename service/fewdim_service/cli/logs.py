"""The commands for a model's log of predictions, and for the labels that arrive later."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewdim_service.cli.options import AsJson, DataName, Read, Url, connect, data_of, read_of
from fewdim_service.cli.printing import remark, say, show_json, show_notes, show_section

if TYPE_CHECKING:
    from fewdim_service.schemas import Log, Status

commands = typer.Typer()
log = typer.Typer(name="log", help="Record a model's rows and answers.", no_args_is_help=True)
commands.add_typer(log)

Name = Annotated[str, typer.Argument(metavar="NAME", help="A model's name.")]

_SHOWN_COLUMNS = 4


@log.command("start")
def start_log(
    name: Name,
    key: Annotated[str | None, typer.Option(help="A column of ids that callers send.")] = None,
    keep_days: Annotated[float, typer.Option(help="Older rows are erased.")] = 90,
    time: Annotated[str | None, typer.Option(help="The column of each row's own time.")] = None,
    within: Annotated[
        str | None, typer.Option(help="How much older than a label its row may be, as in 10min.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Start the log, or change its settings."""
    with connect(url) as client:
        started = client.logs.start(name, key=key, keep_days=keep_days, time=time, within=within)
    (show_json if as_json else _show_log)(started)


@log.command("show")
def show_log(name: Name, url: Url = None, as_json: AsJson = False) -> None:
    """Its settings and its size."""
    with connect(url) as client:
        (show_json if as_json else _show_log)(client.logs.get(name))


@log.command("download")
def download_log(
    name: Name,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv or .parquet file.")],
    url: Url = None,
) -> None:
    """Save its rows, answers and labels."""
    from fewdim_service.cli.results import check_output

    check_output(output, "")
    with connect(url) as client:
        client.logs.download(name, output)
    remark(f"Saved the log of {name} as {output}.")


@log.command("delete")
def delete_log(name: Name, url: Url = None) -> None:
    """Stop recording, and erase its rows and labels."""
    with connect(url) as client:
        client.logs.delete(name)
    remark(f"Deleted the log of {name}.")


@commands.command()
def label(
    name: Name, data: DataName, read: Read = None, url: Url = None, as_json: AsJson = False
) -> None:
    """Add true values to a model's log, each with its row's key or time."""
    with connect(url) as client:
        added = client.label(name, data_of(client, data), read=read_of(read))
    if as_json:
        return show_json(added)
    say(f"{added['matched']:,} of {added['rows']:,} labels joined a logged row.")
    if rows := added["unmatched_rows"]:
        remark(
            f"The others wait for theirs. The first is row {rows[0]}, counting from 0.", "yellow"
        )
    return None


@commands.command()
def status(
    model: Annotated[str, typer.Argument(help="A name, for all its versions, or one's ref.")],
    period: Annotated[
        Literal["hour", "day", "week", "month"] | None,
        typer.Option(show_default="the shortest that gives up to 60"),
    ] = None,
    since: Annotated[str | None, typer.Option(help="Leave out rows before this time.")] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Error, coverage, unusual rows and drift in a model's log."""
    with connect(url) as client:
        found = client.status(model, period=period, since=since)
    (show_json if as_json else _show_status)(found)


def _show_log(found: Log) -> None:
    say(f"{found.name}: {found.rows:,} rows and {found.labels:,} labels", "bold")
    key = f"the key {found.key!r}" if found.key else "no key"
    say(f"Kept for {found.keep_days:g} days, with {key}. Dropped: {found.dropped:,} rows.")


def _show_status(found: Status) -> None:
    overall: Any = found["labelled"]
    say(f"{found['model']}: {found['rows']:,} rows, {overall['rows']:,} labelled", "bold")
    measures = [name for name in ("accuracy", "rmse", "bias", "coverage") if name in overall]

    def line(when: str, span: Any, drifted: list[str]) -> list[object]:
        more = [f"{len(drifted) - _SHOWN_COLUMNS} more"] if len(drifted) > _SHOWN_COLUMNS else []
        scores = (span["labelled"].get(name) for name in ("rows", *measures))
        return [when, span["rows"], span["unusual_rate"], *scores, drifted[:_SHOWN_COLUMNS] + more]

    width = len("2024-03-01T14:00" if found["period"] == "hour" else "2024-03-01")
    lines = [line(each["start"][:width], each, each["drifted"]) for each in found["periods"]]
    lines.append(line("all", found, [each["column"] for each in found["drift"] if each["drifted"]]))
    show_section((found["period"], "rows", "unusual", "labelled", *measures, "drifted"), lines)
    counts = {"Labels with no row": found["unmatched_labels"], "Rows dropped": found["dropped"]}
    show_notes([f"{what}: {count:,}." for what, count in counts.items() if count])
