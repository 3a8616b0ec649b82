"""What a fit reports: its metrics, and the model's description."""

from typing import Any, Literal, NotRequired, TypedDict

from fewdim.findings import Finding
from fewdim.reports.predictions import Task
from fewdim.reports.scores import BlockScores, Range, Recalibration, Scores
from fewdim.schema.columns import ColumnType, Label

# A request or a part of one, as `fewdim.spec` defines it.
SpecJson = dict[str, Any]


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
