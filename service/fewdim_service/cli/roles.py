"""The commands that run the service."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fewdim_service.settings import Settings

commands = typer.Typer()

DataDir = Annotated[
    Path | None, typer.Option(help="Where state is kept.", show_default="your data folder")
]

# The work is spread over processes. Threads inside each would fight them for the cores, and
# would let the machine change a fit's result. BLAS reads these once, when NumPy is imported.
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


@commands.command()
def serve(
    host: Annotated[
        str | None,
        typer.Option(help="Beyond loopback, requests need an API key.", show_default="127.0.0.1"),
    ] = None,
    port: Annotated[int | None, typer.Option(help="0 picks one.", show_default="8000")] = None,
    data_dir: DataDir = None,
    worker: Annotated[bool, typer.Option(help="Run jobs here too.")] = True,
    workers: Annotated[int | None, typer.Option(help="API processes.", show_default="1")] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Fit an example and print a line that predicts.")
    ] = False,
) -> None:
    """Run the API, and a worker beside it. Every setting is also a FEWDIM_* variable."""
    with configured("start", host=host, port=port, data_dir=data_dir, workers=workers) as settings:
        from fewdim_service import server

        server.serve(settings, with_worker=worker, with_demo=demo)


@commands.command()
def worker(
    data_dir: DataDir = None,
    slots: Annotated[
        int | None, typer.Option(help="Processes that fit.", show_default="one for each core")
    ] = None,
    parent: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run jobs, for an API that shares this data folder, or this database and storage."""
    os.environ["OMP_NUM_THREADS"] = "1"
    with configured("start", data_dir=data_dir, slots=slots) as settings:
        from fewdim_service import server

        server.work(settings, parent)


@contextmanager
def configured(purpose: str, **options: object) -> Iterator[Settings]:
    """Options go into the environment, where child processes find them too."""
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    for name, value in options.items():
        if value is not None:
            os.environ[f"FEWDIM_{name.upper()}"] = str(value)

    from pydantic import ValidationError

    from fewdim_service import logs
    from fewdim_service.errors import DATABASE_DOWN, StartupError
    from fewdim_service.settings import Settings

    try:
        settings = Settings()
    except ValidationError as error:
        mistake = error.errors()[0]
        sys.exit(f"The setting FEWDIM_{str(mistake['loc'][0]).upper()} is wrong. {mistake['msg']}.")
    logs.configure(settings.log_level)
    _stand_in_for_home(settings.data_dir)
    try:
        yield settings
    except (StartupError, OSError) as error:
        sys.exit(f"fewdim cannot {purpose}. {error}")
    except DATABASE_DOWN as error:
        sys.exit(f"fewdim cannot {purpose}. The database fails: {getattr(error, 'orig', error)}")


def _stand_in_for_home(data_dir: Path) -> None:
    """A service account often has no home, where numba and matplotlib would keep their caches."""
    if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111, since Path's can raise.
        os.environ["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME") or str(data_dir / "cache")
        os.environ.setdefault("MPLCONFIGDIR", str(data_dir / "cache" / "matplotlib"))
