"""Results go to standard output and remarks to standard error. Users' text stays text in both."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_ENDLESS = 100_000


def console(*, stderr: bool = False) -> Console:
    """Only a terminal has a width to wrap at."""
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _ENDLESS
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def plain(value: object) -> str:
    """A figure to four digits, and text without the codes that would drive the terminal."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
        case datetime():
            return f"{value.astimezone() if value.tzinfo else value:%Y-%m-%d %H:%M}"
        case list():
            return ", ".join(map(plain, value))
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def say(text: str = "", style: str = "") -> None:
    console().print(Text(plain(text), style), soft_wrap=False)


def remark(text: str, style: str = "dim") -> None:
    console(stderr=True).print(Text(plain(text), style), soft_wrap=True)


def show_json(document: Any) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(document), indent=2))


def show_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column with nothing in it is left out. Cells fold, since a cut id or figure misleads."""
    rows = list(rows)
    shown = [n for n in range(len(headers)) if any(plain(row[n]) for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for n in shown:
        is_numeric = any(type(row[n]) in (int, float) for row in rows)
        table.add_column(
            Text(plain(headers[n])),
            justify="right" if is_numeric else "left",
            overflow="fold",
            no_wrap=headers[n] == "id",
        )
    for row in rows:
        table.add_row(*(Text(plain(row[n])) for n in shown))
    console().print(table)


def show_section(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        say()
        show_table(headers, rows)


def show_notes(notes: Sequence[str]) -> None:
    if notes:
        say()
    for note in notes:
        say(f"- {note}")
