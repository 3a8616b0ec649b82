"""The commands that copy a deployment's data, out and back in."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewdim.errors import FewdimError
from fewdim_service.cli.printing import say
from fewdim_service.cli.roles import DataDir, configured

if TYPE_CHECKING:
    from fewdim_service.backups.folder import Summary

commands = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="The backup's folder.")]


@commands.command()
def backup(folder: Folder, data_dir: DataDir = None) -> None:
    """Copy all data into a folder, or update the copy there. The service can keep running."""
    with configured("back up", data_dir=data_dir) as settings:
        from fewdim_service.backups.taking import back_up

        _report(f"Backed up and checked in {folder}", back_up(settings, folder))


@commands.command()
def restore(folder: Folder, data_dir: DataDir = None) -> None:
    """Check a backup, and copy it into an empty data folder or database."""
    with configured("restore", data_dir=data_dir) as settings:
        from fewdim_service.backups.restoring import restore

        _report(f"Checked and restored from {folder}", restore(settings, folder))


def _report(what: str, done: Summary) -> None:
    say(f"{what}: data sets {done.datasets:,}, models {done.models:,}, jobs {done.jobs:,}.")
    if done.lacking:
        raise FewdimError(
            "The backup lacks these files, which were damaged or missing when it was taken: "
            f"{', '.join(done.lacking)}. Everything else is whole."
        )
