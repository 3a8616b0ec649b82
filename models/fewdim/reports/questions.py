"""The answers to questions about a fitted model."""

from typing import Any, Literal, TypedDict

from fewdim.findings import Finding
from fewdim.reports.fits import FitResult
from fewdim.reports.scores import Range, Scores
from fewdim.schema.columns import Label, RowWarning


class Explanation(TypedDict):
    """A row's `base` plus its contributions, which follow `columns`, is its entry in `values`.

    That is the prediction for the target, or the probability of the class, named in `explained`.
    A row that lacks the history which lags need has None in each list.
    """

    columns: list[str]
    explained: list[Label | None]
    values: list[float | None]
    base: list[float | None]
    contributions: list[list[float] | None]
    warnings: list[RowWarning]


class RowResults(TypedDict):
    """A page of a model's training rows. `ids` names the fields that come from the data set."""

    total: int
    offset: int
    limit: int
    ids: list[str]
    rows: list[dict[str, Any]]


ComparisonMetric = Literal["rmse", "mae", "brier", "log_loss", "accuracy"]


class Comparison(TypedDict):
    """`difference` is `score` minus `against_score`. `better` is None if the rows cannot tell."""

    model: str
    against: str
    better: str | None
    rows: int
    metric: str
    score: float
    against_score: float
    difference: float
    range: Range | None
    # How many draws the rows count as, once groups and runs of like rows are taken together.
    independent_rows: int
    trained_rows: int
    against_trained_rows: int
    scores: Scores
    against_scores: Scores
    notes: list[str]
    findings: list[Finding]


class RefitVerdict(TypedDict):
    """The new version against the old, on added rows that neither was trained on."""

    better: str | None
    comparison: Comparison | None
    notes: list[str]
    findings: list[Finding]


class RefitResult(FitResult, RefitVerdict):
    # The alias that now means the new version, if one was moved.
    promoted: str | None
