"""The ways to make a data set from others, as a user asks for them."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    field_validator,
    model_validator,
)

from fewdim.tables.options import ReadOptions

_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?) ?([a-z]+)")
_WORDS = {"second": "s", "minute": "min", "mins": "min", "hour": "h", "day": "d", "week": "w"}


def parse_duration(text: str) -> timedelta:
    found = _DURATION.fullmatch(text.strip().replace("H", "h").replace("D", "d"))
    unit = found and _WORDS.get(found[2], _WORDS.get(found[2].removesuffix("s"), found[2]))
    if not found or unit not in _SECONDS:
        raise ValueError(f"write {text!r} as a number and a unit, such as 30s, 10min, 2h or 1d")
    return timedelta(seconds=float(found[1]) * _SECONDS[unit])


def _checked_duration(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, AfterValidator(_checked_duration), Field(examples=["10min"])]
Names = str | Annotated[list[str], Field(min_length=1)]
# What becomes of several values that belong in one cell. `agreed` keeps a value only if all are
# equal. `mean` does so too where they are not numbers.
Aggregate = Literal["agreed", "mean", "first", "last"]


def as_list(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str | None = Field(None, max_length=255, description="By default the first parent's.")

    @property
    def others(self) -> list[str]:
        """The ids of the data sets that it needs beside the first."""
        return []


class Reread(_Request):
    """The original file, read with these options added to its own."""

    read: ReadOptions = Field(description="An option that is `null` or `[]` loses its old value.")
    forget: list[str] = Field(
        [], description="Old entries of `missing`, `types` or `undo` to drop."
    )


class Append(_Request):
    """The rows of this data set, then those of the other."""

    append: str = Field(description="The other data set's id.")

    @property
    def others(self) -> list[str]:
        return [self.append]


class Join(_Request):
    """Each row of this data set, with the columns of its match in the other."""

    join: str = Field(description="The other data set's id.")
    on: Names = Field(description="The key: one column or several, or with `within` the time.")
    other_on: Names | None = Field(None, description="The other's key, if its name differs.")
    within: Duration | None = Field(
        None,
        description="Set each of the other's rows beside the latest row at or before its time, "
        "if that is no older than this.",
    )
    duplicates: Aggregate | None = Field(
        None,
        description="For several of the other's rows that match one row. "
        "By default `agreed`, and with `within` `first`.",
    )

    @property
    def others(self) -> list[str]:
        return [self.join]

    @model_validator(mode="after")
    def _keys_pair_up(self) -> Join:
        if len(as_list(self.other_on or self.on)) != len(as_list(self.on)):
            raise ValueError("`other_on` must name as many columns as `on`")
        if self.within and len(as_list(self.on)) > 1:
            raise ValueError("with `within`, `on` names the time alone")
        return self


class PivotOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    index: Names = Field(description="What tells the new rows apart, such as the time.")
    columns: str = Field(description="The column that names the new columns, such as the tag.")
    values: str = Field(description="The column that fills them.")
    every: Duration | None = Field(
        None, description="A row at each such step, with the readings since the step before."
    )
    aggregate: Aggregate | None = Field(
        None,
        description="For several readings in one cell. "
        "By default `agreed`, and with `every` `mean`.",
    )
    hold: Duration | None = Field(
        None, description="Fill an empty cell with the tag's last reading, if no older than this."
    )
    keep_bad: bool = Field(False, description="Use readings whose quality is given as Bad.")

    @field_validator("every")
    @classmethod
    def _not_zero(cls, every: str | None) -> str | None:
        if every and not parse_duration(every):
            raise ValueError("it must be longer than zero")
        return every


class Pivot(_Request):
    """A column for each tag of a long table."""

    pivot: PivotOptions


_KEYS = ("read", "append", "join", "pivot")


def _key_of(request: Any) -> str | None:
    given = request if isinstance(request, dict) else getattr(request, "__dict__", ())
    return next((key for key in _KEYS if key in given), None)


Derivation = Annotated[
    Annotated[Reread, Tag("read")]
    | Annotated[Append, Tag("append")]
    | Annotated[Join, Tag("join")]
    | Annotated[Pivot, Tag("pivot")],
    Discriminator(
        _key_of,
        custom_error_type="no_derivation",
        custom_error_message="give one of `read`, `append`, `join` and `pivot`",
    ),
]
