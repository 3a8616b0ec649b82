"""The type of every result: predictions, scores, descriptions and what jobs return.

They are typed dictionaries, so a result is the same JSON in the library, over HTTP and in the
client. Where the fields depend on the kind of model, `task` says which they are.
"""

from typing import Any, Literal, NotRequired, TypedDict

from fewdim.findings import Finding
from fewdim.schema.columns import ColumnType, Label, RowWarning

Task = Literal["classification", "regression", "transform", "check"]
# A request or a part of one, as `fewdim.spec` defines it.
SpecJson = dict[str, Any]
# The low and the high end.
Range = list[float]
Period = Literal["hour", "day", "week", "month"]


# Predictions. A row that lacks the history which lags need has None in each list.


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


# Scores. One that is undefined on the rows at hand is None.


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


# What a fit reports.


class ValidationUsed(TypedDict):
    type: str
    test_size: NotRequired[float]
    folds: NotRequired[int]
    column: NotRequired[str]
    test: NotRequired[Label]
    block: int
    steps: NotRequired[int]


class ValidationReport(ValidationUsed):
    train_rows: int
    test_rows: int
    test_groups: int
    served_rows: int


class _Importance(TypedDict):
    """How far the loss rises if the values are shuffled, and what share of all rises that is."""

    importance: float
    range: NotRequired[Range]
    share: float


class LagImportance(_Importance):
    lag: int


class ColumnImportance(_Importance):
    column: str
    lags: NotRequired[list[LagImportance]]


class Band(TypedDict):
    """Neighbouring channels, and the sum of their shares."""

    first: str
    last: str
    share: float


class SpectrumImportance(TypedDict):
    """`slopes` has, by target or class, the mean gradient at each of `columns`."""

    columns: list[str]
    slopes: dict[str, list[float]]
    bands: list[Band]


class ErrorAtCount(TypedDict):
    count: int
    error: float
    method: str


class ChosenColumn(TypedDict):
    """`share` of the folds chose it. `used` says whether the served model has it."""

    column: str
    share: float
    used: bool


class SelectionReport(TypedDict):
    """How `max_features` chose `count` columns out of `of_columns`."""

    method: str
    count: int
    of_columns: int
    curve: list[ErrorAtCount]
    folds: int
    chosen: list[ChosenColumn]


class LeaderboardEntry(TypedDict):
    """`error` is the RMSE in the target's units, or the root of the Brier score."""

    name: str
    error: float
    folds: int
    weight: float
    parameters: int
    # Of a fit with several targets: those that it predicts.
    targets: NotRequired[list[str]]
    preprocess: list[SpecJson]
    scaling: NotRequired[str]
    reducer: SpecJson
    network: SpecJson
    target_transform: str


class FitResult(TypedDict):
    """A fit that searched has a leaderboard, which fills while the job runs."""

    leaderboard: NotRequired[list[LeaderboardEntry]]
    selection: NotRequired[SelectionReport]


class Metrics(FitResult):
    """A model with no target has only the required fields."""

    converged: bool
    fit_seconds: float
    explained_variance: list[float] | None
    validation: NotRequired[ValidationReport]
    test: NotRequired[Scores]
    train: NotRequired[Scores]
    baseline: NotRequired[Scores]
    # A tuned ridge regression on the same splits, and how the model compares with it.
    linear_baseline: NotRequired[Scores]
    against_linear_baseline: NotRequired[Literal["better", "level", "worse"]]
    importance: NotRequired[list[ColumnImportance]]
    importance_method: NotRequired[Literal["shuffling", "gradients"]]
    spectrum: NotRequired[SpectrumImportance]
    blocks: NotRequired[list[BlockScores]]
    history: NotRequired[dict[str, list[float]]]
    parameters: NotRequired[int]
    recalibration: NotRequired[Recalibration]


class InputDescription(TypedDict):
    name: str
    type: ColumnType
    example: Label | None
    categories: NotRequired[list[Label]]


Link = TypedDict("Link", {"from": int, "to": int, "weight": float})


class Topology(TypedDict):
    """An evolved network. Nodes are numbered: inputs, then hidden nodes, then outputs."""

    inputs: int
    hidden: int
    outputs: int
    links: list[Link]


class NetworkDetails(TypedDict, total=False):
    """What training settled, as far as it applies to the network."""

    ridge: float
    units: int
    passes: int
    best_epoch: int
    topology: Topology


class NetworkDescription(NetworkDetails):
    type: str
    members: int


class ReducerDescription(TypedDict):
    """Each matrix maps a column's name to one figure for each component."""

    type: str
    components: NotRequired[int]
    explained_variance: NotRequired[list[float]]
    converged: NotRequired[bool]
    iterations: NotRequired[int]
    exponents: NotRequired[list[float]]
    kinds: NotRequired[list[str]]
    weights: NotRequired[dict[str, float]]
    loadings: NotRequired[dict[str, list[float]]]
    mixing: NotRequired[dict[str, list[float]]]
    unmixing: NotRequired[dict[str, list[float]]]


class InputDelay(TypedDict):
    """`delay` is the one lag that says most about the target. The model reads all of `lags`."""

    column: str
    delay: int
    lags: list[int]


class MonitorDescription(TypedDict):
    components: int
    false_alarms: float
    # How many earlier rows enter a row's score, beside those of the model's `history`.
    memory: int


class Description(TypedDict):
    task: Task
    spec: SpecJson
    inputs: list[InputDescription]
    targets: list[str]
    history: int
    rows: int
    seed: int
    pipeline: NotRequired[str]
    network: NotRequired[NetworkDescription]
    classes: NotRequired[list[Label]]
    positive: NotRequired[Label | None]
    threshold: NotRequired[float | None]
    reducer: ReducerDescription
    monitor: NotRequired[MonitorDescription]
    delays: NotRequired[list[InputDelay]]
    # The settings as they were given, before the search filled in the rest.
    request: NotRequired[SpecJson]
    versions: dict[str, str]
    notes: list[str]
    findings: list[Finding]


# Questions to a fitted model.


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


# What a log of predictions shows. Times are ISO 8601, in UTC.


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


# What the other jobs return.


class SweepCell(TypedDict):
    """A cell that could not be scored has an `error` and no figures."""

    name: str
    reducer: str
    components: int | float
    network: str
    mean: float | None
    deviation: float | None
    fit_seconds: float | None
    parameters: int | None
    error: str | None
    spec: SpecJson


class SweepResult(TypedDict):
    metric: str
    repeats: int
    validation: ValidationUsed
    best: SweepCell | None
    fewest: SweepCell | None
    cells: list[SweepCell]
    notes: list[str]
    findings: list[Finding]


class ScoringResult(TypedDict):
    rows: int
    unusual: int
    columns: list[str]
    warnings: list[RowWarning]
    # The service adds the name of the file that was scored.
    dataset_name: NotRequired[str | None]


# What an upload reports.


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
