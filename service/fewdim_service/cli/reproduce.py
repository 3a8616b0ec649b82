"""The command that runs the papers' experiments."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from fewdim.errors import FewdimError
from fewdim.papers import Part

commands = typer.Typer()


@commands.command()
def reproduce(
    data: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="The folder with the publishers' files."),
    ] = None,
    out: Annotated[
        Path, typer.Option(file_okay=False, help="The folder for tables and figures.")
    ] = Path("reproduction"),
    part: Annotated[
        list[Part] | None, typer.Option(help="Run only this; repeatable.", show_default="all")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, max=100, help="Seeds or splits to average.")] = 10,
) -> None:
    """Run the experiments of both papers on all cores. It needs no server."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    from fewdim.papers.reproduce import reproduce

    columns = ("{task.description:<22}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())

    def show(results: Iterable[Any], what: str, count: int) -> Iterable[Any]:
        with Progress(*columns, console=Console(stderr=True)) as bar:
            yield from bar.track(results, count, description=what)

    try:
        typer.echo(reproduce(data, out, part or list(Part), runs, show))
    except (FewdimError, OSError) as error:
        sys.exit(str(error))
    typer.echo(f"The tables and figures are in {out.resolve()}", err=True)
