"""A pipeline: treatments of a spectrum, scaling, a reducer and a network."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fewdim.spec.base import OneOrMany, Settings, TypeAlone
from fewdim.spec.networks import Network
from fewdim.spec.reducers import Reducer

Names = Annotated[
    tuple[str, ...],
    Field(description="Names, patterns such as `u*`, or ranges such as `950..1550`."),
    OneOrMany,
]
TargetTransform = Literal["none", "log1p"]
Scaling = Annotated[
    Literal["standard", "centre", "clip"],
    Field(description="`centre` keeps a spectrum's shape; `clip` also draws far values in."),
]


class _Treatment(Settings):
    type: str
    columns: Names = ("*",)

    @property
    def name(self) -> str:
        return self.type

    @property
    def fewest_columns(self) -> int:
        return 3


class SNV(_Treatment):
    """Standard normal variate: each row's block gets mean 0 and deviation 1."""

    type: Literal["snv"] = "snv"


class MSC(_Treatment):
    """Multiplicative scatter correction: each row's block is fitted to the mean spectrum."""

    type: Literal["msc"] = "msc"


class Detrend(_Treatment):
    """Takes a sloping or curved baseline off each row's block."""

    type: Literal["detrend"] = "detrend"
    order: int = Field(default=2, ge=0, le=6, description="Of the polynomial baseline.")

    @property
    def name(self) -> str:
        return f"detrend {self.order}"

    @property
    def fewest_columns(self) -> int:
        return self.order + 3


class SavitzkyGolay(_Treatment):
    """Smooths, or differentiates, along a block of columns with a sliding polynomial."""

    type: Literal["savgol"] = "savgol"
    window: int = Field(default=11, ge=3, le=201)
    order: int = Field(default=2, ge=0, le=6)
    derivative: int = Field(default=0, ge=0, le=4)

    @property
    def name(self) -> str:
        kind = f"derivative {self.derivative}" if self.derivative else "smoothing"
        return f"{kind} over {self.window}"

    @property
    def fewest_columns(self) -> int:
        return self.window

    @model_validator(mode="after")
    def _is_solvable(self) -> Self:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise ValueError("window must be odd, and derivative <= order < window")
        return self


Step = Annotated[SNV | MSC | Detrend | SavitzkyGolay, Field(discriminator="type"), TypeAlone]
Preprocess = Annotated[tuple[Step, ...], Field(max_length=8), OneOrMany]


class Pipeline(Settings):
    """One way from an encoded row to an answer."""

    preprocess: Preprocess = ()
    scaling: Scaling = "standard"
    reducer: Reducer
    network: Network
    target_transform: TargetTransform = "none"

    @property
    def name(self) -> str:
        """Such as "snv + pca 10 + bpnn 32x32"."""
        steps = [step.name for step in (*self.preprocess, self.reducer, self.network)]
        if self.target_transform != "none":
            steps.append(self.target_transform)
        return " + ".join(filter(None, steps))


class WeightedPipeline(Pipeline):
    weight: float = Field(gt=0, le=1)
    target: Annotated[tuple[str, ...] | None, OneOrMany] = Field(
        default=None, description="Of several targets, those that it predicts; by default all."
    )

    @property
    def pipeline(self) -> Pipeline:
        return Pipeline(**{name: getattr(self, name) for name in Pipeline.model_fields})
