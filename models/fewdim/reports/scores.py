"""How good a model's answers are. A score that is undefined on the rows at hand is None."""

from typing import Literal, NotRequired, TypedDict

from fewdim.schema.columns import Label, RowWarning

# The low and the high end.
Range = list[float]


class Retrieval(TypedDict):
    precision: float | None
    recall: float | None
    f1: float | None


class ThresholdScores(Retrieval):
    threshold: float


ScoresOfClass = TypedDict(
    "ScoresOfClass",
    {
        "class": Label,
        "support": int,
        "precision": float | None,
        "recall": float | None,
        "f1": float | None,
        "roc_auc": float | None,
    },
)


class Confidence(TypedDict, total=False):
    """The 95% range of each headline score."""

    accuracy: Range | None
    log_loss: Range | None
    rmse: Range | None
    mae: Range | None
    r2: Range | None


class _AnyScores(TypedDict):
    rows: int
    unusual_rate: NotRequired[float]
    confidence: NotRequired[Confidence]
    # Of a baseline: what gave its answers.
    method: NotRequired[str]


class ClassScores(_AnyScores):
    task: Literal["classification"]
    accuracy: float
    balanced_accuracy: float | None
    f1: float | None
    log_loss: float
    brier: float
    roc_auc: float | None
    per_class: list[ScoresOfClass]
    classes: list[Label]
    confusion_matrix: list[list[int]]
    positive: NotRequired[Label]
    thresholds: NotRequired[list[ThresholdScores]]


class _RegressionFigures(TypedDict):
    mse: float | None
    rmse: float | None
    mae: float | None
    r2: float | None
    bias: float | None
    # The deviation of the errors, and the slope of the predictions against the actual values.
    sep: NotRequired[float | None]
    slope: NotRequired[float | None]
    # The actual values' deviation over `sep`, and their interquartile range over `rmse`.
    rpd: NotRequired[float | None]
    rpiq: NotRequired[float | None]
    coverage: NotRequired[float]
    interval_width: NotRequired[float | None]


class ScoresOfTarget(_RegressionFigures):
    # Of one among several targets: how many of the rows have it, and its own 95% ranges.
    labelled: NotRequired[int]
    confidence: NotRequired[Confidence]


class RegressionScores(_AnyScores, _RegressionFigures):
    """With several targets, a figure that has a unit is None here and stands in `per_target`."""

    task: Literal["regression"]
    per_target: dict[str, ScoresOfTarget]


Scores = ClassScores | RegressionScores


class HeadlineScores(TypedDict):
    rows: int
    accuracy: NotRequired[float]
    log_loss: NotRequired[float]
    rmse: NotRequired[float | None]
    mae: NotRequired[float | None]
    bias: NotRequired[float | None]
    r2: NotRequired[float | None]
    coverage: NotRequired[float]
    unusual_rate: NotRequired[float]


class BlockScores(HeadlineScores):
    """Of some consecutive rows."""

    first_row: int
    last_row: int


class ColumnDrift(TypedDict):
    """`score` is the larger of `psi` and `shift`, each as a multiple of its limit."""

    column: str
    score: float
    psi: float
    # How far the mean has moved, in standard deviations of the training rows.
    shift: float | None
    drifted: bool
    missing: float
    missing_in_training: float


class EvaluationDetails(TypedDict):
    skipped_rows: int
    blocks: list[BlockScores]
    drift: list[ColumnDrift]
    warnings: list[RowWarning]


class ClassEvaluation(ClassScores, EvaluationDetails):
    pass


class RegressionEvaluation(RegressionScores, EvaluationDetails):
    pass


class UnlabelledEvaluation(TypedDict):
    task: Literal["check"]
    rows: int
    skipped_rows: int
    unusual_rate: float | None
    drift: list[ColumnDrift]
    warnings: list[RowWarning]


Evaluation = ClassEvaluation | RegressionEvaluation | UnlabelledEvaluation


class Recalibration(TypedDict):
    """For a classifier, `offset` is in each class's log odds, and `widening` is a temperature."""

    rows: int
    ignored_rows: list[int]
    offset: list[float]
    widening: list[float]
    before: Scores
    after: Scores
    warnings: list[RowWarning]
