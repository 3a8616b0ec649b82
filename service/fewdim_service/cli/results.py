"""Where a model's answers go: the terminal, a pipe or a file."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from fewdim.errors import InputError
from fewdim.schema.columns import Column
from fewdim.tables.answers import after_kept
from fewdim.tables.writer import write_batches
from fewdim_service.cli.printing import remark, show_json, show_table
from fewdim_service.client.answers import Answers
from fewdim_service.client.data import Read, read_options, source_of

_SHOWN_ROWS = 20
_SHOWN_WARNINGS = 5
_SHOWN_CONTRIBUTIONS = 4


def check_output(output: Path | None, data: str) -> None:
    """Before the work, not after it."""
    if output is None:
        return
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"The name of the output, {output}, must end in .csv or .parquet.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for the output.")
    if output.exists() and Path(data).exists() and output.samefile(data):
        raise InputError(f"The output would replace the rows in {data}. Choose another name.")


def with_kept(
    source: Path | bytes, read: Read, inputs: list[Column], keep: list[str], answers: pa.Table
) -> pa.Table:
    """Kept columns stay as they were written. The model's `inputs` settle which rows are data."""
    from fewdim.tables.reader import read_new_rows

    rows = read_new_rows(source_of(source), inputs, read_options(read), keep=keep)
    return after_kept(rows.kept, answers)


def show_rows(table: pa.Table) -> None:
    show_table(
        ["row", *table.column_names], ([n, *r.values()] for n, r in enumerate(table.to_pylist()))
    )


def show_as_it_is(table: pa.Table) -> None:
    show_table(table.column_names, (list(row.values()) for row in table.to_pylist()))


def show_contributions(table: pa.Table) -> None:
    """An explanation is too wide for a terminal, so each row shows its largest parts."""
    names, lines = table.column_names[3:], []
    for number, row in enumerate(table.to_pylist()):
        explained, value, base, *parts = row.values()
        ranked = sorted(zip(names, parts, strict=True), key=lambda each: -abs(each[1] or 0))
        largest = [f"{name} {part:+.3g}" for name, part in ranked[:_SHOWN_CONTRIBUTIONS] if part]
        lines.append([number, explained, value, base, largest])
    show_table(["row", "explained", "value", "base", "largest contributions"], lines)


def deliver(
    answers: Answers,
    output: Path | None,
    as_json: bool,
    show: Callable[[pa.Table], None] = show_rows,
) -> None:
    table = answers.table
    if output:
        write_batches([table], output, "csv" if output.suffix.lower() == ".csv" else "parquet")
    if as_json:
        rows = {} if output else {"rows": table.to_pylist()}
        return show_json({"model": answers.model, **rows, "warnings": answers.warnings})
    if output:
        remark(f"Wrote {len(table):,} rows from {answers.model} to {output}.")
    elif sys.stdout.isatty():
        show(table.slice(0, _SHOWN_ROWS))
        if len(table) > _SHOWN_ROWS:
            remark(f"The first {_SHOWN_ROWS} of {len(table):,} rows. -o FILE or a pipe gets all.")
    else:
        _print_csv(table)
    for warning in answers.warnings[:_SHOWN_WARNINGS]:
        column = f", column {warning['column']!r}" if warning["column"] else ""
        remark(f"Row {warning['row']}{column}: {warning['message']}", "yellow")
    if len(answers.warnings) > _SHOWN_WARNINGS:
        remark("There are more warnings. --json lists them.", "yellow")
    return None


def _print_csv(table: pa.Table) -> None:
    with TemporaryDirectory() as folder:
        write_batches([table], path := Path(folder, "rows.csv"), "csv")
        with path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.flush()
