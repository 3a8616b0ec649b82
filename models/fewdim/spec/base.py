"""What all settings share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from fewdim.errors import InputError
from fewdim.spec.mistakes import causes


@dataclass(frozen=True)
class Shape:
    """The size of the problem that a reducer or a network is given."""

    rows: int
    inputs: int
    outputs: int
    classify: bool


class Settings(BaseModel):
    """An unknown field is an error, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, **settings: Any) -> Self:
        """As the constructor, but a bad setting raises InputError."""
        try:
            return cls(**settings)
        except ValidationError as error:
            said = (
                ": ".join(filter(None, [".".join(map(str, each["loc"])), each["msg"]]))
                for each in causes(error.errors())
            )
            raise InputError("; ".join(said).replace("Value error, ", "")) from error

    def filled(self, **defaults: Any) -> Self:
        """A copy whose settings that were left open take these values."""
        return self.model_copy(
            update={name: value for name, value in defaults.items() if getattr(self, name) is None}
        )


class Method(Settings):
    """A method from one of the papers. Its preset changes defaults, never a setting given."""

    PAPER: ClassVar[dict[str, Any]]

    preset: Literal["default", "paper"] = Field(
        default="default", description="`paper` follows the published protocol."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        is_paper = isinstance(given, dict) and given.get("preset") == "paper"
        return cls.PAPER | given if is_paper else given


def _as_typed(given: Any) -> Any:
    return {"type": given} if isinstance(given, str) else given


def _as_list(given: Any) -> Any:
    return given if given is None or isinstance(given, list | tuple) else [given]


# "pca" stands for {"type": "pca"}, and 32 for [32].
TypeAlone = BeforeValidator(_as_typed)
OneOrMany = BeforeValidator(_as_list)
