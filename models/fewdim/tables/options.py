"""What a user may say about a file in place of our guesses, and how large a file may be."""

import codecs
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from fewdim.errors import LimitError
from fewdim.schema.columns import ColumnType
from fewdim.schema.names import normalise_name

Format = Literal[
    "csv", "excel", "parquet", "arrow", "json", "arff", "jcamp", "spc", "opus", "matlab", "numpy"
]
# The guesses that the option `undo` turns off, by the codes of their findings.
Guess = Literal[
    # of rows
    "empty_rows",
    "remark_rows",
    "repeated_header",
    "rows_below_header",
    "short_rows",
    "summary_rows",
    # of cells
    "date_and_time",
    "detection_limits",
    "labels_merged",
    "merged_cells",
    "na_as_missing",
    "sentinel",
    "units_in_cells",
    "words_as_missing",
]

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


class ReadOptions(BaseModel):
    """Whatever is left out is found from the file's content."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Format | None = Field(None, description="`csv` is any delimited text.")
    separator: str | None = Field(
        None, description="One character, or `comma`, `semicolon`, `tab`, `bar` or `space`."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header: int | None = Field(
        None, ge=0, description="The row that holds the names, counted from 1; 0 if none does."
    )
    encoding: str | None = Field(None, description="Such as `utf-8` or `cp1250`.")
    sheet: str | None = Field(
        None,
        description="A workbook's sheet, by name or number from 1; an array; an OPUS block.",
    )
    transpose: bool = Field(False, description="Each column of the file is a sample.")
    missing: list[str] = Field(
        [], description="Cells that mean missing: `-999`, or for one column `glucose:0`."
    )
    sentinels: bool = Field(True, description="Look for far-out numbers that mean missing.")
    types: list[str] = Field([], description="Column types as `name:type`, such as `zip:category`.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the 1st of February.")
    totals: bool = Field(False, description="Keep a last row that looks like a total.")
    undo: list[str] = Field(
        [], description="Guesses not to make, by code: `sentinel`, or for one column `t:sentinel`."
    )

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        separator = SEPARATOR_NAMES.get(given, given.replace("\\t", "\t"))
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError(f"give one ASCII character or one of {', '.join(SEPARATOR_NAMES)}")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")  # base64 and the like are codecs but no encodings
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"there is no encoding called {name!r}") from None

    @field_validator("types", mode="before")
    @classmethod
    def _pairs(cls, given: object) -> object:
        return [f"{k}:{v}" for k, v in given.items()] if isinstance(given, dict) else given

    @field_validator("types")
    @classmethod
    def _known_types(cls, pairs: list[str]) -> list[str]:
        for pair in pairs:
            if ":" not in pair or pair.rpartition(":")[2] not in get_args(ColumnType):
                raise ValueError(f"write {pair!r} as name:type, with one of {get_args(ColumnType)}")
        return pairs

    @field_validator("undo")
    @classmethod
    def _known_guesses(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            if entry.rpartition(":")[2] not in get_args(Guess):
                raise ValueError(
                    f"write {entry!r} as code or name:code, with one of {get_args(Guess)}"
                )
        return entries

    def gives_other_columns(self, changes: Mapping[str, object]) -> bool:
        """Whether the file, read with these changes, has other columns."""
        choosing = {"format", "separator", "header", "sheet", "transpose"}.intersection(changes)
        return any(changes[name] != getattr(self, name) for name in choosing)

    def allows(self, guess: Guess, column: str | None = None) -> bool:
        """Whether the reader may make a guess, in the whole table or in one column."""
        if guess == "sentinel" and not self.sentinels:
            return False
        if guess in ("summary_rows", "remark_rows") and self.totals:
            return False
        return not any(
            code == guess and (not name or normalise_name(name) == normalise_name(column or ""))
            for name, _, code in (entry.rpartition(":") for entry in self.undo)
        )

    def missing_in(self, names: Sequence[str]) -> dict[str, tuple[str, Sequence[str]]]:
        """For each entry of `missing`: its marker, and those of `names` for which it holds."""
        known = {normalise_name(name): name for name in names} if self.missing else {}
        found = {}
        for entry in self.missing:
            name, _, marker = entry.rpartition(":")
            column = known.get(normalise_name(name)) if name else None
            found[entry] = (entry, names) if column is None else (marker, [column])
        return found

    def markers_by_column(self, names: Sequence[str]) -> dict[str, list[str]]:
        markers = defaultdict(list)
        for marker, columns in self.missing_in(names).values():
            for name in columns:
                markers[name].append(marker)
        return markers

    @property
    def column_types(self) -> dict[str, ColumnType]:
        pairs = (pair.rpartition(":") for pair in self.types)
        return {name: cast(ColumnType, kind) for name, _, kind in pairs}


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    bytes: PositiveInt = 2 * 2**30
    # Workbooks and JSON pass through Python objects, which take many times their size.
    workbook_bytes: PositiveInt = 512 * 2**20
    json_bytes: PositiveInt = 256 * 2**20
    rows: PositiveInt = 20_000_000
    columns: PositiveInt = 50_000
    cells: PositiveInt = 250_000_000
    json_depth: PositiveInt = 16

    def check_bytes(self, size: int, what: str = "The file", limit: str = "bytes") -> None:
        allowed = min(self.bytes, getattr(self, limit))
        if size > allowed:
            raise LimitError(
                f"{what} is larger than the limit of {allowed:,} bytes. Send fewer rows or columns."
            )

    def check_shape(self, rows: int, columns: int) -> None:
        for unit, count in (("rows", rows), ("columns", columns), ("cells", rows * columns)):
            if count > (allowed := getattr(self, unit)):
                raise LimitError(
                    f"The table has more than the limit of {allowed:,} {unit}. Send a part of it."
                )


DEFAULT_LIMITS = Limits()
