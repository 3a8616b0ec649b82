"""Notice a table whose rows are not its samples, and say how to reshape it. Nothing is changed."""

import json
import re

import numpy as np

from fewdim.findings import Finding, finding
from fewdim.schema.arrow import read_array
from fewdim.schema.columns import Column
from fewdim.schema.spectra import LOWEST_UNNAMED_AXIS, describe_axis, is_axis
from fewdim.tables.table import Table

_AXIS = re.compile(
    r"(?i)wave ?_?(length|number)|wellen(länge|zahl)|longueur d|raman[ _]?shift|chemical[ _]shift"
    r"|^\W*(lambda|λ|wl|wn|nm|cm\W{0,2}1|1/cm|cm⁻¹|m/z|2[ _-]?theta)\b"
)
_UNNAMED = re.compile(r"column_\d+|[xX]")
_TAG = re.compile(r"(?i)tag|var_?name|variable|point|signal|sensor|parameter|characteristic|metric")
_VALUE = re.compile(r"(?i)value|^val$|wert|valeur|reading")
# Time, tag and value come with a few more at most, such as the unit and the quality.
_WIDEST_LONG_TABLE = 20
_ROWS_JUDGED = 10_000


def names_an_axis(name: str) -> bool:
    return _AXIS.search(name) is not None


def shape_findings(table: Table) -> list[Finding]:
    found = (_samples_in_columns(table), _long_table(table))
    return [each for each in found if each]


def _samples_in_columns(table: Table) -> Finding | None:
    for place, column in enumerate(table.columns[:2]):  # The first may count the rows.
        is_named = names_an_axis(column.name)
        if column.type != "number" or not (is_named or _UNNAMED.fullmatch(column.name)):
            continue
        axis = read_array(table.data.column(place), column)
        samples = table.columns[place + 1 :]
        is_plain = is_named or (place == 0 and axis.min() >= LOWEST_UNNAMED_AXIS)
        if is_plain and is_axis(axis) and {each.type for each in samples} == {"number"}:
            message = (
                f"{column.name!r} looks like the axis of a spectrum ({describe_axis(axis)}), with "
                "a sample in each other column. To get a row for each sample, set transpose=true."
            )
            return finding("samples_in_columns", message, columns=[column.name])
    return None


def _long_table(table: Table) -> Finding | None:
    times = [column for column in table.columns if column.type == "datetime"]
    others = [column for column in table.columns if column.type != "datetime"]
    if not times or len(table.columns) > _WIDEST_LONG_TABLE:
        return None
    value = _first(others, _VALUE)
    tag = _first([c for c in others if c.type == "category" and c is not value], _TAG)
    if len(others) == 2 and value and not tag:
        tag = next((c for c in others if c.type == "category" and c is not value), None)
    if not (tag and value) or len(tag.categories) < 2:
        return None
    head = Table(table.data[:_ROWS_JUDGED], table.columns)
    pairs = np.column_stack([head.codes(times[0].name), head.codes(tag.name)])
    if 2 * len(np.unique(pairs, axis=0)) < len(pairs):
        return None
    names = {"index": times[0].name, "columns": tag.name, "values": value.name}
    message = (
        f"Each row looks like one reading of one of {len(tag.categories):,} tags. To get a column "
        f"for each tag, derive a data set with {json.dumps({'pivot': names}, ensure_ascii=False)}."
    )
    return finding("long_table", message, columns=names.values())


def _first(columns: list[Column], name: re.Pattern[str]) -> Column | None:
    return next((column for column in columns if name.search(column.name)), None)
