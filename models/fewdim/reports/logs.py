"""What a log of predictions shows. Times are ISO 8601, in UTC."""

from typing import Literal, TypedDict

from fewdim.reports.scores import ColumnDrift, HeadlineScores, Scores

Period = Literal["hour", "day", "week", "month"]


class NoScores(TypedDict):
    rows: int


class PeriodStatus(TypedDict):
    start: str
    rows: int
    unusual_rate: float
    # The columns that have drifted, furthest first.
    drifted: list[str]
    labelled: HeadlineScores


class Status(TypedDict):
    """`labelled` scores the answers that were given. Drift is from the rows behind `reference`."""

    rows: int
    first: str | None
    last: str | None
    # How many of the rows each version answered.
    versions: dict[str, int]
    reference: str
    unusual_rate: float | None
    drift: list[ColumnDrift]
    labelled: Scores | NoScores
    unmatched_labels: int
    rows_with_key: int
    period: Period
    periods: list[PeriodStatus]


class LabelsAdded(TypedDict):
    """A label with no row yet is kept, and joins its row when that is logged."""

    rows: int
    matched: int
    unmatched_rows: list[int]
