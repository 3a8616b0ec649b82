"""One line and an exit code for every failure that is no fault of ours."""

from typing import Any

import typer
from typer.core import TyperGroup

from fewdim.errors import FewdimError
from fewdim_service.cli.printing import remark

FAILED = 1
NO_SERVER = 3  # 2 is for a mistake in the command line, and 130 for Ctrl-C.


class Explaining(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # As under `| head`. Typer ends quietly.
            raise
        except OSError as error:
            remark(f"{error.filename}: {error.strerror}." if error.filename else str(error), "red")
            raise typer.Exit(FAILED) from None
        except FewdimError as error:
            from fewdim_service.client import UnreachableError

            remark(str(error), "red")
            raise typer.Exit(NO_SERVER if isinstance(error, UnreachableError) else FAILED) from None
