from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fewdim.spec.base import OneOrMany, Settings, TypeAlone
from fewdim.spec.networks import Network
from fewdim.spec.reducers import Reducer

Names = Annotated[tuple[str, ...], Field(description="Names, or patterns such as `u*`."), OneOrMany]
TargetTransform = Literal["none", "log1p"]


class SNV(Settings):
    """Standard normal variate: each row's block gets mean 0 and deviation 1."""

    type: Literal["snv"] = "snv"
    columns: Names = ("*",)

    @property
    def name(self) -> str:
        return self.type


class Detrend(Settings):
    """Takes a sloping or curved baseline off each row's block."""

    type: Literal["detrend"] = "detrend"
    columns: Names = ("*",)
    order: int = Field(default=2, ge=0, le=6, description="Of the polynomial baseline.")

    @property
    def name(self) -> str:
        return f"detrend {self.order}"


class SavitzkyGolay(Settings):
    """Smooths, or differentiates, along a block of columns with a sliding polynomial."""

    type: Literal["savgol"] = "savgol"
    columns: Names = ("*",)
    window: int = Field(default=11, ge=3, le=201)
    order: int = Field(default=2, ge=0, le=6)
    derivative: int = Field(default=0, ge=0, le=4)

    @property
    def name(self) -> str:
        return f"derivative {self.derivative}" if self.derivative else "smoothing"

    @model_validator(mode="after")
    def _is_solvable(self) -> Self:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise ValueError("window must be odd, and derivative <= order < window")
        return self


Step = Annotated[SNV | Detrend | SavitzkyGolay, Field(discriminator="type"), TypeAlone]
Preprocess = Annotated[tuple[Step, ...], Field(max_length=8), OneOrMany]


class Pipeline(Settings):
    """One way from an encoded row to an answer."""

    preprocess: Preprocess = ()
    reducer: Reducer
    network: Network
    target_transform: TargetTransform = "none"

    @property
    def name(self) -> str:
        """Such as "snv + pca 10 + bpnn 32x32"."""
        reducer, network = self.reducer, self.network
        steps: list[str] = [step.name for step in self.preprocess]
        if reducer.type != "none":
            steps.append(f"{reducer.type} {reducer.components}")
        steps.append(network.name)
        return " + ".join(steps + ["log1p"] * (self.target_transform == "log1p"))


class WeightedPipeline(Pipeline):
    weight: float = Field(gt=0, lt=1)
