"""What a model answers. A row that lacks the history which lags need has None in each list."""

from typing import Literal, NotRequired, TypedDict

from fewdim.reports.scores import Range
from fewdim.schema.columns import Label, RowWarning

Task = Literal["classification", "regression", "transform", "check"]


class ClassPrediction(TypedDict):
    task: Literal["classification"]
    predictions: list[Label | None]
    classes: list[Label]
    probabilities: list[list[float] | None]
    unusual: list[bool | None]
    warnings: list[RowWarning]


class RegressionPrediction(TypedDict):
    """With several `targets`, each row has a list with an entry for each."""

    task: Literal["regression"]
    predictions: list[float | list[float] | None]
    targets: NotRequired[list[str]]
    intervals: list[Range | list[Range] | None]
    unusual: list[bool | None]
    warnings: list[RowWarning]


class Transformed(TypedDict):
    task: Literal["transform"]
    components: list[list[float] | None]
    warnings: list[RowWarning]


Prediction = ClassPrediction | RegressionPrediction


class Contribution(TypedDict):
    column: str
    share: float


class Limits(TypedDict):
    t2: float
    q: float
    ica: NotRequired[float]


class Checked(TypedDict):
    """`score` is the largest of a row's statistics, each as a multiple of its limit."""

    task: Literal["check"]
    unusual: list[bool | None]
    score: list[float | None]
    t2: list[float | None]
    q: list[float | None]
    # Of a monitor with an ICA reducer: the statistic of the furthest component, and which that is.
    ica: NotRequired[list[float | None]]
    component: NotRequired[list[int | None]]
    contributions: list[list[Contribution] | None]
    limits: Limits
    false_alarms: float
    warnings: list[RowWarning]
