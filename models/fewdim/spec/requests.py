"""The requests: a fit, and a sweep."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from fewdim.spec.base import OneOrMany, Settings, TypeAlone
from fewdim.spec.networks import BPNN, RBF, Network
from fewdim.spec.pipeline import Names, Preprocess, Scaling, TargetTransform, WeightedPipeline
from fewdim.spec.reducers import PCA, Components, Reducer

Share = Annotated[float, Field(gt=0, lt=1)]
Lags = Annotated[tuple[Annotated[int, Field(ge=0, le=10_000)], ...], Field(min_length=1), OneOrMany]
Id = StrictBool | StrictInt | float | str
RowNumbers = tuple[Annotated[StrictInt, Field(ge=0)], ...]
SelectionType = Literal["stepwise", "correlation", "ridge", "trees"]


class Selection(Settings):
    """How `max_features` chooses its columns. What is left out is chosen by cross-validation."""

    type: SelectionType | None = None
    count: int | None = Field(default=None, ge=1, description="How many columns to take.")


class Validation(Settings):
    """Which rows are held back for the reported score."""

    type: Literal["holdout", "kfold", "ordered", "group", "given"]
    test_size: Share | None = None
    folds: int | None = Field(default=None, ge=2, le=20, description="Of `kfold` or `group`.")
    column: str | None = Field(
        default=None, description="The groups, what orders the rows, or what marks the test rows."
    )
    test: StrictBool | StrictInt | float | str | None = Field(
        default=None, description="Of `given`: what `column` holds in the test rows."
    )
    block: int = Field(default=1, ge=1, description="Keep runs of this many rows on one side.")
    steps: int | None = Field(
        default=None,
        ge=1,
        le=20,
        description="Of `ordered`: test in so many runs, each by a model of all rows before it.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.type == "group" and self.column is None:
            raise ValueError("group validation needs the column that names the groups")
        if self.type == "given" and (self.column is None or self.test_size or self.block > 1):
            raise ValueError("given validation takes a column, and its value in the test rows")
        if self.steps is not None and self.type != "ordered":
            raise ValueError("steps is a setting of ordered validation")
        if self.test is not None and self.type != "given":
            raise ValueError("test is a setting of given validation")
        if self.column is not None and self.type not in ("group", "ordered", "given"):
            raise ValueError("column is a setting of group, ordered and given validation")
        if self.folds is not None and self.type not in ("kfold", "group"):
            raise ValueError("folds is a setting of kfold and group validation")
        if self.test_size is not None and (self.type == "kfold" or self.folds is not None):
            raise ValueError("with folds every row is tested, so leave test_size out")
        return self


class TableSpec(Settings):
    """What to learn from a table, and how to score it."""

    target: str | tuple[str, ...] | None = Field(
        default=None, description="A column, or several for regression."
    )
    task: Literal["classification", "regression"] | None = None
    features: Names | None = None
    ignore: Names = ()
    exclude_rows: RowNumbers | dict[str, Annotated[tuple[Id, ...], OneOrMany]] = Field(
        default=(), description="Rows to leave out: their numbers from 0, or their ids by column."
    )
    lags: dict[str, Lags] | Literal["auto"] = Field(
        default={},
        description="For a name or pattern, how many rows back to look. `auto` says that the rows "
        "are in time order, and finds the delays, or with no target the monitor's memory.",
    )
    preprocess: Preprocess | None = None
    scaling: Scaling | None = None
    target_transform: TargetTransform | None = None
    class_weight: Literal["balanced"] | dict[str, Annotated[float, Field(gt=0)]] | None = None
    keep_outliers: bool = Field(
        default=False, description="Also train on cells that look mistyped."
    )
    validation: Annotated[Validation, TypeAlone] | None = None
    average: bool | None = Field(
        default=None, description="Serve the average of five networks, not one."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else self.target or ()

    @property
    def given_lags(self) -> dict[str, tuple[int, ...]]:
        return {} if self.lags == "auto" else self.lags


class FitSpec(TableSpec):
    """One model. A reducer, a dimension or a network that is left out is chosen by search."""

    reducer: Reducer | None = None
    network: Network | None = None
    blend: tuple[WeightedPipeline, ...] = Field(
        default=(), max_length=2000, description="Further pipelines to average with the main one."
    )
    effort: Literal["quick", "normal", "thorough"] = "normal"
    prefer: Literal["accurate", "small"] = "accurate"
    max_features: int | None = Field(
        default=None, ge=1, description="The model needs at most this many input columns."
    )
    selection: Annotated[Selection, TypeAlone] | None = None
    level: Share = Field(default=0.9, description="The share of values an interval should hold.")
    false_alarms: float = Field(
        default=0.01, ge=1e-9, le=0.5, description="The share of normal rows that count as unusual."
    )
    positive: StrictBool | StrictInt | float | str | None = Field(
        default=None, description="The class that `threshold` applies to; by default the rarest."
    )
    threshold: Share | Literal["f1", "f2", "balanced_accuracy"] | None = Field(
        default=None, description="A probability, or the measure that the cut should maximise."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.targets and (self.network or (self.reducer and self.reducer.NEEDS_TARGET)):
            raise ValueError("Name a target. Without one there is no network, and only pca or ica.")
        if not self.targets and (self.validation or self.class_weight or self.threshold):
            raise ValueError("validation, class_weight and threshold need a target")
        if self.max_features and not self.targets:
            raise ValueError("max_features needs a target to choose the columns by")
        if self.max_features and (self.preprocess or any(one.preprocess for one in self.blend)):
            raise ValueError("preprocess reads a whole spectrum, so it cannot go with max_features")
        if self.selection and (self.selection.count or 1) > (self.max_features or 0):
            raise ValueError("selection needs max_features, and its count cannot be larger")
        if self.blend and (self.reducer is None or self.network is None):
            raise ValueError("a blend needs the main reducer and network as well")
        if unknown := {name for one in self.blend for name in one.target or ()} - {*self.targets}:
            raise ValueError(f"the blend names {min(unknown)!r}, which is not a target")
        shares = list(map(self.main_share, self.targets)) or [1.0]
        if min(shares) < 0 or max(shares) == 0:
            raise ValueError("the blend's weights must leave a share for the main pipeline")
        return self

    def main_share(self, target: str) -> float:
        """The weight that the blend leaves to the main pipeline."""
        return 1 - sum(one.weight for one in self.blend if target in (one.target or [target]))


class SweepSpec(TableSpec):
    """A grid of reducers x components x networks, scored on the same repeated splits."""

    reducers: Annotated[tuple[Reducer, ...], Field(min_length=1, max_length=20), OneOrMany] = (
        PCA(),
    )
    components: Annotated[tuple[Components, ...], Field(min_length=1, max_length=200)] | None = None
    networks: Annotated[tuple[Network, ...], Field(min_length=1, max_length=20), OneOrMany] = (
        RBF(),
        BPNN(),
    )
    repeats: int = Field(default=5, ge=1, le=100)
    metric: Literal["accuracy", "balanced_accuracy", "log_loss", "rmse", "mae", "r2"] | None = None

    @model_validator(mode="after")
    def _has_a_target(self) -> Self:
        if not self.targets:
            raise ValueError("a sweep needs a target")
        return self
