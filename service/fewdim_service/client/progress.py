from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from fewdim.reports.fits import FitResult
from fewdim_service.schemas import Job

_DOING = {"fit": "Fitting", "sweep": "Sweeping", "scoring": "Scoring"}


def is_watched() -> bool:
    console = Console(stderr=True)
    return console.is_terminal or console.is_jupyter


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callable[[Job], None]]:
    """On standard error. It leaves nothing behind."""
    if not shown:
        yield lambda job: None
        return
    text = TextColumn("{task.description}", markup=False)
    best = TextColumn("{task.fields[best]}", "dim", markup=False)
    columns = (text, BarColumn(24), TaskProgressColumn(), TimeElapsedColumn(), best)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=1, best="")

        def show(job: Job) -> None:
            doing = "Waiting for a worker" if job.status == "queued" else _DOING[job.kind]
            is_searching = job.kind == "fit" and job.result
            leaders = job.result_as(FitResult).get("leaderboard") if is_searching else None
            leading = f"best so far: {leaders[0]['name']}" if leaders else ""
            bar.update(task, description=doing, completed=job.progress, best=leading)

        yield show
