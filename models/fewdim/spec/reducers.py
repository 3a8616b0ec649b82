"""The reducers' settings."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StrictBool, StrictInt

from fewdim.spec.base import Method, Settings, TypeAlone

Count = Annotated[StrictInt, Field(ge=1)]
Components = Annotated[
    Count | Annotated[float, Field(gt=0, le=1)],
    Field(description="A count, or a share of the variance such as 0.95."),
]


class _Reducer(Settings):
    """As it stands, a reducer that has no number of components to choose."""

    NEEDS_TARGET: ClassVar[bool] = False
    MOST_COMPONENTS: ClassVar[float] = float("inf")

    type: str

    @property
    def name(self) -> str:
        return f"{self.type} {self.dimension}"

    @property
    def dimension(self) -> float | None:
        """The count or the share of components that was asked for."""
        return getattr(self, "components", None)

    @property
    def lacks_dimension(self) -> bool:
        """Whether a search must choose it. The papers' presets keep every component."""
        settings = dict(self)
        return settings.get("components", 0) is None and settings.get("preset") != "paper"

    def with_dimension(self, components: float | None) -> Self:
        """With this many components, unless it has its own number or takes none."""
        return self.filled(components=components) if "components" in dict(self) else self

    def outputs(self, inputs: int) -> int:
        return int(self.dimension or inputs)


class NoReducer(_Reducer):
    type: Literal["none"] = "none"

    @property
    def name(self) -> str:
        return ""


class PCA(_Reducer, Method):
    PAPER: ClassVar[dict[str, Any]] = {"whiten": False}

    type: Literal["pca"] = "pca"
    components: Components | None = None
    whiten: StrictBool | Annotated[float, Field(ge=0, le=1)] = Field(
        default=True, description="Give every component unit variance; 0.5 goes half way."
    )

    @property
    def name(self) -> str:
        return super().name + (f" whiten {self.whiten:g}" if 0 < self.whiten < 1 else "")


class ICA(_Reducer, Method):
    PAPER: ClassVar[dict[str, Any]] = {"algorithm": "apple-online"}
    MOST_COMPONENTS: ClassVar[float] = 500  # It has the square of this many weights to find.

    type: Literal["ica"] = "ica"
    components: Components | None = None
    algorithm: Literal["apple", "apple-online", "fastica"] = "apple"
    iterations: int = Field(default=200, ge=1, le=10_000, description="The most passes to make.")
    learning_rate: float = Field(default=1e-4, gt=0, description="Of `apple-online`.")
    start_exponent: float = Field(default=1.5, gt=0, le=10, description="Of `apple-online`.")


class PLS(_Reducer):
    """Partial least squares: the components that covary most with the target."""

    NEEDS_TARGET: ClassVar[bool] = True
    MOST_COMPONENTS: ClassVar[float] = 500

    type: Literal["pls"] = "pls"
    components: Count | None = None


class ColumnWeights(_Reducer):
    """Weights each column by how much it says about the target."""

    NEEDS_TARGET: ClassVar[bool] = True

    type: Literal["weights"] = "weights"
    by: Literal["correlation", "coefficients", "stepwise"] = Field(
        default="correlation",
        description="With the target; of a ridge regression; or 1 for the few that stepwise takes.",
    )
    power: float = Field(default=1.0, ge=0, le=20, description="0 weights all kept columns alike.")
    passes: int = Field(default=1, ge=1, le=20, description="Of `coefficients`: how many refits.")
    smoothing: float = Field(
        default=0.0, ge=0, le=0.5, description="Over this share of the neighbouring columns."
    )
    keep: Count | None = Field(default=None, description="How many of the columns to keep.")

    @property
    def name(self) -> str:
        words = [f"{self.by} weights"]
        if self.power != 1:
            words.append(f"power {self.power:g}")
        if self.passes > 1:
            words.append(f"{self.passes} passes")
        if self.smoothing:
            words.append(f"smoothed {self.smoothing:.1%}")
        if self.keep:
            words.append(f"best {self.keep}")
        return ", ".join(words)

    def outputs(self, inputs: int) -> int:
        return min(self.keep or inputs, inputs)


Reducer = Annotated[
    NoReducer | PCA | ICA | PLS | ColumnWeights, Field(discriminator="type"), TypeAlone
]
