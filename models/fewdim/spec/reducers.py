from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, StrictInt

from fewdim.spec.base import Method, Settings, TypeAlone

Components = Annotated[
    Annotated[StrictInt, Field(ge=1)] | Annotated[float, Field(gt=0, le=1)],
    Field(description="A count, or a share of the variance such as 0.95."),
]


class NoReducer(Settings):
    type: Literal["none"] = "none"


class PCA(Method):
    PAPER: ClassVar[dict[str, Any]] = {"whiten": False}

    type: Literal["pca"] = "pca"
    components: Components | None = None
    whiten: bool = Field(default=True, description="Give every component unit variance.")


class ICA(Method):
    PAPER: ClassVar[dict[str, Any]] = {"algorithm": "apple-online"}

    type: Literal["ica"] = "ica"
    components: Components | None = None
    algorithm: Literal["apple", "apple-online", "fastica"] = "apple"
    iterations: int = Field(default=200, ge=1, le=10_000, description="The most passes to make.")
    learning_rate: float = Field(default=1e-4, gt=0, description="Of `apple-online`.")
    start_exponent: float = Field(default=1.5, gt=0, le=10, description="Of `apple-online`.")


Reducer = Annotated[NoReducer | PCA | ICA, Field(discriminator="type"), TypeAlone]
