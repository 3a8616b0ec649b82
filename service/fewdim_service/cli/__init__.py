"""The `fewdim` command. Each command imports what it needs when it runs, so --help is instant."""

import typer

from fewdim_service.cli import reproduce, roles

app = typer.Typer(
    help="Upload a table; get a small, fast, honestly scored model behind a URL.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(roles.commands)
app.add_typer(reproduce.commands)

__all__ = ["app"]
