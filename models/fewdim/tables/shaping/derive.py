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

# With another of these, the file has other columns.
_CHOOSING_COLUMNS = ("format", "separator", "header", "sheet", "transpose")


def derive(parents: Sequence[Path], request: Derivation, limits: Limits = DEFAULT_LIMITS) -> Table:
    """`parents` are the table itself, then those of `request.others`."""
    match request:
        case Reread():
            return reread(parents[0], request.read, limits)
        case Append():
            return append(Table.load(parents[0]), Table.load(parents[1]), limits)
        case Join():
            return join(Table.load(parents[0]), Table.load(parents[1]), request, limits)
        case Pivot():
            return pivot(Table.load(parents[0]), request.pivot, limits)


def reread(path: Path, options: ReadOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    original = read_original(path)
    if original is None:
        raise InputError(
            "This data set has no file to read again: it was made from other data sets, or stored "
            "by an older version of fewdim. Read a parent again, or upload the file again."
        )
    return read_table(original.content, _added(original.options, options), limits, original.name)


def _added(old: ReadOptions, new: ReadOptions) -> ReadOptions:
    """A new list extends the old one, unless it is empty. Any other option replaces the old."""
    options, given = old.model_dump(), new.model_dump(exclude_unset=True)
    if any(given.get(name, options.get(name)) != options.get(name) for name in _CHOOSING_COLUMNS):
        options["types"] = []
        options["missing"] = [entry for entry in old.missing if ":" not in entry]
        options["undo"] = [entry for entry in old.undo if ":" not in entry]
    for name, value in given.items():
        extends = isinstance(value, list) and value
        options[name] = list(dict.fromkeys(options[name] + value)) if extends else value
    return ReadOptions(**options)
