"""The `fewdim` command. Each command imports what it needs when it runs, so --help is instant."""

import typer

from fewdim_service.cli import (
    backups,
    fitting,
    logs,
    monitoring,
    predicting,
    questions,
    reproduce,
    resources,
    roles,
)
from fewdim_service.cli.failures import Explaining

app = typer.Typer(
    cls=Explaining,
    help="Upload a table; get a small, fast, honestly scored model behind a URL.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (
    roles.commands,
    backups.commands,
    fitting.commands,
    predicting.commands,
    questions.commands,
    monitoring.commands,
    logs.commands,
    resources.datasets,
    resources.jobs,
    resources.models,
    reproduce.commands,
):
    app.add_typer(group)

__all__ = ["app"]
