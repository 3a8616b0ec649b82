"""Carry out a derivation on saved tables."""

from collections.abc import Sequence
from pathlib import Path

from fewdim.errors import InputError
from fewdim.tables.derivations import Append, Derivation, Join, Pivot, Reread
from fewdim.tables.options import DEFAULT_LIMITS, Limits, ReadOptions
from fewdim.tables.reader import read_table
from fewdim.tables.shaping.append import append
from fewdim.tables.shaping.join import join
from fewdim.tables.shaping.pivot import pivot
from fewdim.tables.storage import read_original
from fewdim.tables.table import Table


def derive(parents: Sequence[Path], request: Derivation, limits: Limits = DEFAULT_LIMITS) -> Table:
    """`parents` are the table itself, then those of `request.others`."""
    match request:
        case Reread():
            return reread(parents[0], request, limits)
        case Append():
            return append(Table.load(parents[0]), Table.load(parents[1]), limits)
        case Join():
            return join(Table.load(parents[0]), Table.load(parents[1]), request, limits)
        case Pivot():
            return pivot(Table.load(parents[0]), request.pivot, limits)


def reread(path: Path, request: Reread, limits: Limits = DEFAULT_LIMITS) -> Table:
    original = read_original(path)
    if original is None:
        raise InputError(
            "This data set has no file to read again: it was made from other data sets, or stored "
            "by an older version of fewdim. Read a parent again, or upload the file again."
        )
    return read_table(original.content, _added(original.options, request), limits, original.name)


def _added(old: ReadOptions, request: Reread) -> ReadOptions:
    """A new list extends the old one, unless it is empty. Any other option replaces the old."""
    options, given = old.model_dump(), request.read.model_dump(exclude_unset=True)
    retyped = request.read.column_types
    options["types"] = [pair for pair in old.types if pair.rpartition(":")[0] not in retyped]
    has_other_columns = old.gives_other_columns(given)
    for name in ("missing", "types", "undo"):
        options[name] = [
            entry
            for entry in options[name]
            if entry not in request.forget and not (has_other_columns and ":" in entry)
        ]
    for name, value in given.items():
        extends = isinstance(value, list) and value
        options[name] = list(dict.fromkeys(options[name] + value)) if extends else value
    return ReadOptions(**options)
