"""The networks' settings. One left as None follows from the shape of the table, in `sized`."""

import math
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from fewdim import rules
from fewdim.errors import InputError
from fewdim.spec.base import Method, OneOrMany, Settings, Shape, TypeAlone

Width = Annotated[int, Field(ge=1, le=2048)]
Rate = Annotated[float, Field(ge=0, le=1)]
Penalty = Annotated[float, Field(gt=0)] | Literal["auto"]

MAX_PARAMETERS = 20_000_000
# A direct solve holds the square of its unknowns in memory.
MAX_SOLVED = 5000


def _clamp(value: float, low: int, high: int) -> int:
    return max(low, min(high, round(value)))


def _limit(count: int, most: int, what: str, remedy: str) -> None:
    if count > most:
        raise InputError(f"The network has {count:,} {what}; the limit is {most:,}. {remedy}")


class _Network(Settings):
    # Whether two fits on the same rows differ by chance, so that their average is better.
    IS_RANDOM: ClassVar[bool] = False

    @property
    def is_averaged(self) -> bool:
        """Whether several fits are averaged, unless the request says otherwise."""
        return self.IS_RANDOM and dict(self).get("preset") != "paper"

    @property
    def uses_mini_batches(self) -> bool:
        return dict(self).get("solver") == "adam"


class Linear(_Network):
    type: Literal["linear"] = "linear"
    ridge: Penalty = "auto"
    loss: Literal["log_loss", "squared_error"] = Field(
        default="log_loss", description="For classes: logistic regression, or ridge regression."
    )

    @property
    def name(self) -> str:
        kind = "linear" if self.loss == "log_loss" else "ridge"
        return kind if self.ridge == "auto" else f"{kind} penalty {self.ridge:g}"

    def sized(self, shape: Shape) -> Self:
        return self

    def parameters(self, shape: Shape) -> int:
        return (shape.inputs + 1) * shape.outputs


class Kernel(_Network):
    """An RBF network with a unit on each row, whose metric is learned from the target."""

    type: Literal["kernel"] = "kernel"
    metric: Literal["full", "diagonal", "fixed"] = Field(
        default="full", description="Learns directions, a weight for each input, or nothing."
    )
    function: Literal["laplace", "gaussian"] = "laplace"
    coding: Literal["ranks", "ramps", "none"] = Field(
        default="ranks", description="`ramps` cuts each input into `bins`; `none` keeps its scale."
    )
    bins: int = Field(default=8, ge=1, le=64, description="Of `ramps`.")
    passes: int = Field(default=3, ge=1, le=20, description="The most times to refine the metric.")
    width: float = Field(default=3.0, gt=0, le=1000, description="In median distances.")
    centres: int | None = Field(default=None, ge=2, le=MAX_SOLVED, description="The most units.")
    ridge: Penalty = "auto"

    @property
    def name(self) -> str:
        words = ["kernel", self.function]
        if self.metric != "fixed":
            words.append(f"{self.metric} metric")
        if self.coding == "ramps":
            words.append(f"{self.bins} ramps")
        return " ".join(words)

    def sized(self, shape: Shape) -> Self:
        return self.filled(centres=rules.KERNEL_CENTRES)

    def parameters(self, shape: Shape) -> int:
        return min(self.centres or 0, shape.rows) * (shape.inputs + shape.outputs)


class RBF(_Network, Method):
    IS_RANDOM: ClassVar[bool] = True
    PAPER: ClassVar[dict[str, Any]] = {
        "units": 10,
        "covariance": "full",
        "width": 1.0,
        "solver": "online",
    }

    type: Literal["rbf"] = "rbf"
    units: Width | None = Field(default=None, description="With `rpccl`, how many start.")
    centres: Literal["kmeans", "rpccl"] = "kmeans"
    covariance: Literal["full", "diagonal", "spherical"] | None = None
    width: float = Field(default=2.0, gt=0, le=100, description="Widens every receptive field.")
    experts: Literal["linear", "constant"] | None = None
    refinements: int | None = Field(default=None, ge=0, le=100, description="Steps of EM.")
    solver: Literal["direct", "online"] = "direct"
    ridge: Penalty = "auto"
    epochs: int = Field(default=20, ge=1, le=100_000, description="Of the online solver.")
    learning_rate: float = Field(default=1e-4, gt=0, description="Of the online solver.")

    @property
    def name(self) -> str:
        name = f"rbf {self.units}" if self.units else "rbf"
        is_usual = self.width == RBF().width or self.preset == "paper"
        return name if is_usual else f"{name} width {self.width:g}"

    def sized(self, shape: Shape) -> Self:
        linear = self.experts == "linear" or (self.experts is None and shape.inputs <= 100)
        unknowns = min(shape.rows / 2, 400)
        sized = self.filled(
            experts="linear" if linear else "constant",
            units=_clamp(unknowns / (shape.inputs + 1 if linear else 1), 2, 400),
            covariance="full" if shape.inputs <= 6 else "spherical",
            refinements=4 if linear and self.solver == "direct" and self.centres == "kmeans" else 0,
        )
        remedy = "Use fewer units, or fewer components."
        if self.solver == "direct":
            _limit(sized.unknowns(shape), MAX_SOLVED, "weights per output to solve", remedy)
        _limit(sized.parameters(shape), MAX_PARAMETERS, "parameters", remedy)
        return sized

    def unknowns(self, shape: Shape) -> int:
        return (self.units or 0) * (shape.inputs + 1 if self.experts == "linear" else 1)

    def parameters(self, shape: Shape) -> int:
        fields = {"full": shape.inputs * (shape.inputs + 1) // 2, "diagonal": shape.inputs}
        gate = shape.inputs + fields.get(self.covariance or "", 1)
        return (self.units or 0) * gate + self.unknowns(shape) * shape.outputs


class BPNN(_Network, Method):
    IS_RANDOM: ClassVar[bool] = True
    PAPER: ClassVar[dict[str, Any]] = {"solver": "online"}

    type: Literal["bpnn"] = "bpnn"
    solver: Literal["adam", "bayesian", "online"] = "adam"
    hidden: Annotated[tuple[Width, ...] | None, Field(min_length=1, max_length=8), OneOrMany] = None
    activation: Literal["relu", "silu", "tanh", "sigmoid"] | None = None
    epochs: int | None = Field(default=None, ge=1, le=100_000)
    learning_rate: float | None = Field(default=None, gt=0)
    batch_size: int | None = Field(default=None, ge=1, le=65_536, description="Of `adam`.")
    weight_decay: float | None = Field(default=None, ge=0, description="Of `adam`.")
    dropout: float | None = Field(default=None, ge=0, le=0.9, description="Of `adam`.")
    embedding: int | None = Field(
        default=None, ge=0, le=16, description="Of `adam`: learned curves per input."
    )

    @model_validator(mode="after")
    def _suits_the_solver(self) -> Self:
        if self.solver == "adam":
            return self
        activation = "tanh" if self.solver == "bayesian" else "sigmoid"
        if len(self.hidden or ()) > 1 or self.activation not in (None, activation):
            raise ValueError(f"the {self.solver} solver trains one hidden layer of {activation}")
        for name in ("batch_size", "weight_decay", "dropout", "embedding"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is a setting of the adam solver, not of {self.solver}")
        return self

    @property
    def name(self) -> str:
        words = ["bpnn", "x".join(map(str, self.hidden or ()))]
        if self.solver != "adam":
            words.append(self.solver)
        if self.activation == "relu":
            words.append("relu")
        if self.embedding:
            words.append("embedded")
        return " ".join(filter(None, words))

    def sized(self, shape: Shape) -> Self:
        if self.solver == "online":
            sized = self.filled(
                hidden=(min(shape.inputs, 2048),),
                activation="sigmoid",
                epochs=1000,
                learning_rate=0.9,
            )
        elif self.solver == "bayesian":
            sized = self.filled(hidden=(5,), activation="tanh", epochs=100)
        else:
            batch = self.batch_size or 2 ** _clamp(math.log2(2.5 * shape.rows**0.5), 5, 9)
            # About 2,500 steps; where there are many more, each can be gentler.
            epochs = self.epochs or _clamp(2500 * batch / shape.rows, 10, 150)
            sized = self.filled(
                hidden=(64, 64),
                activation="silu",
                batch_size=batch,
                epochs=epochs,
                learning_rate=round(0.015 * min(1, 2500 * batch / shape.rows / epochs) ** 0.5, 5),
                weight_decay=0.02,
                dropout=0.1 if shape.classify else 0.0,
                embedding=0,
            )
        most = MAX_SOLVED if self.solver == "bayesian" else MAX_PARAMETERS
        _limit(sized.parameters(shape), most, "parameters", "Use a reducer, or fewer hidden units.")
        return sized

    def parameters(self, shape: Shape) -> int:
        widths = [shape.inputs * (self.embedding or 1), *(self.hidden or ()), shape.outputs]
        return sum((before + 1) * after for before, after in pairwise(widths))


class ENN(_Network, Method):
    PAPER: ClassVar[dict[str, Any]] = {
        "population": 100,
        "generations": 1000,
        "crossover": 0.08,
        "mutation": 0.01,
        "adaptive": False,
        "selection": "roulette",
        "fitness": "squared_error",
        "start": "random",
        "link_price": 0.0,
        "weight_price": 0.0,
    }

    type: Literal["enn"] = "enn"
    hidden: Annotated[tuple[Width] | None, OneOrMany] = None
    population: int = Field(default=30, ge=2, le=10_000)
    generations: int = Field(default=400, ge=1, le=100_000)
    crossover: Rate = Field(default=0.5, description="The chance that a child has two parents.")
    mutation: Rate | None = Field(default=None, description="The chance that a gene changes.")
    adaptive: bool = Field(default=True, description="Let the size of mutations evolve too.")
    selection: Literal["tournament", "roulette"] = "tournament"
    fitness: (
        Literal[
            "log_loss", "squared_error", "absolute_error", "accuracy", "balanced_accuracy", "f1"
        ]
        | None
    ) = None
    start: Literal["fitted", "random"] = Field(
        default="fitted", description="`fitted` solves the first generation's output weights."
    )
    link_price: float = Field(default=0.1, ge=0, description="In units of one row's loss.")
    weight_price: float = Field(default=0.05, ge=0, description="The same, per squared weight.")

    @property
    def name(self) -> str:
        return f"enn {self.hidden[0]}" if self.hidden else "enn"

    def sized(self, shape: Shape) -> Self:
        if not shape.classify and self.fitness not in (None, "squared_error", "absolute_error"):
            raise InputError(
                f"The fitness {self.fitness!r} needs classes. "
                "For regression use 'squared_error' or 'absolute_error'."
            )
        units = shape.inputs if self.preset == "paper" else _clamp(1.5 * shape.outputs, 8, 48)
        sized = self.filled(
            hidden=(min(units, 2048),), fitness="log_loss" if shape.classify else "squared_error"
        )
        genes = sized.parameters(shape)
        remedy = "Use a reducer, fewer hidden units or a smaller population."
        _limit(genes * self.population, MAX_PARAMETERS, "genes in its population", remedy)
        return sized.filled(mutation=round(min(0.5, max(3 / genes, 0.005)), 4))

    def parameters(self, shape: Shape) -> int:
        (units,) = self.hidden or (0,)
        return units * (1 + shape.inputs + shape.outputs) + shape.outputs


Network = Annotated[RBF | BPNN | ENN | Kernel | Linear, Field(discriminator="type"), TypeAlone]
