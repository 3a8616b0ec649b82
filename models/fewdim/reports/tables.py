"""What an upload reports."""

from typing import Any, NotRequired, TypedDict

from fewdim.findings import Finding
from fewdim.schema.columns import ColumnType, Label


class ValueCount(TypedDict):
    value: Label
    count: int


class ColumnProfile(TypedDict):
    """A number or a date has its range; any other column has its commonest values."""

    name: str
    type: ColumnType
    missing: int
    markers: NotRequired[list[str | float]]
    min: NotRequired[int | float | str]
    max: NotRequired[int | float | str]
    mean: NotRequired[float | None]
    distinct: NotRequired[int]
    commonest: NotRequired[list[ValueCount]]


class TableDescription(TypedDict):
    rows: int
    columns: list[ColumnProfile]
    notes: list[str]
    findings: list[Finding]
    # The read options that give this reading, whether they were set or found.
    read: dict[str, Any]
