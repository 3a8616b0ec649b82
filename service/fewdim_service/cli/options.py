"""What the commands that call a server share: their options, and the client."""

import json
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewdim.errors import InputError

if TYPE_CHECKING:
    from fewdim_service.client import Client, Dataset

_DATASET_ID = re.compile("[0-9a-f]{16}")
_REPEATABLE = ("missing", "types", "undo")

Url = Annotated[
    str | None,
    typer.Option(
        help="The server. Its key, if it has one, goes in FEWDIM_API_KEY.",
        envvar="FEWDIM_URL",
        show_default="http://127.0.0.1:8000",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
DataName = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A file, a folder of spectra, a data set's id, or - for stdin."
    ),
]
Read = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="How to read the file: separator=tab, missing=-999."),
]


def connect(url: str | None) -> Client:
    from fewdim_service.client import Client

    return Client(url)


def file_of(name: str) -> Path | bytes:
    if name == "-":
        return sys.stdin.buffer.read()
    path = Path(name)
    # A pipe can be read only once.
    return path if path.is_file() or path.is_dir() else path.read_bytes()


def data_of(client: Client, name: str) -> Path | bytes | Dataset:
    is_stored = _DATASET_ID.fullmatch(name) and not Path(name).exists()
    return client.datasets.get(name) if is_stored else file_of(name)


def read_of(assignments: list[str] | None) -> dict[str, Any]:
    read: dict[str, Any] = {}
    for name, value in pairs_of(assignments, "--read"):
        read[name] = [*read.get(name, ()), value] if name in _REPEATABLE else value
    return read


def spec_of(file: Path | None, assignments: list[str] | None, given: dict[str, Any]) -> Any:
    """The file's fields, under those `given` by options, under those of --set."""
    try:
        spec = json.loads(file.read_bytes()) if file else {}
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}.") from None
    if not isinstance(spec, dict):
        raise InputError(f"{file} must hold a JSON object.")
    fields = [(name, value) for name, value in given.items() if value not in (None, [])]
    fields += [(name, value_of(text)) for name, text in pairs_of(assignments, "--set")]
    for name, value in fields:
        *parents, last = name.split(".", 1)  # The key of a lag is a column, and may hold a dot.
        holder = spec
        for parent in parents:
            if not isinstance(inner := spec.get(parent), dict):
                spec[parent] = {"type": inner} if isinstance(inner, str) else {}
            holder = spec[parent]
        holder[last] = value
    return spec


def value_of(text: str) -> Any:
    """JSON, or else the text itself."""
    import msgspec

    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text


def pairs_of(assignments: list[str] | None, option: str) -> Iterable[tuple[str, str]]:
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not equals:
            raise typer.BadParameter(f"Write {assignment!r} as NAME=VALUE.", param_hint=option)
        yield name, value
