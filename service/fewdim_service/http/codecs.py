"""Rows and answers on the wire: JSON, Arrow, or any file that an upload could be."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import msgspec

from fewdim.errors import InputError, LimitError
from fewdim.runtime.answer import Answer
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim.schema.rows import RowReader
from fewdim.tables.options import Limits, ReadOptions
from fewdim_service.http.numbers import NumbersDecoder
from fewdim_service.schemas import of_model
from fewdim_service.serving.predictions import PredictRequest

JSON = b"application/json"
ARROW = b"application/vnd.apache.arrow.stream"
NO_OPTIONS = ReadOptions()

_STARTS_AS_JSON = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*[\[\]{])")
# No single JSON document holds this.
_JSON_LINES = re.compile(rb"\}[ \t\r]*\n\s*\{")
_LINES = (b"application/x-ndjson", b"application/jsonl")
_SNIFFED_BYTES = 2**20

Level = Annotated[float, msgspec.Meta(gt=0, lt=1)]
encode = msgspec.json.Encoder().encode


def json_decoder[T](shape: type[T], example: str) -> Callable[[bytes], T]:
    """Its errors show the example."""
    quickly = msgspec.json.Decoder(shape).decode

    def decode(content: bytes) -> T:
        try:
            return quickly(content)
        except msgspec.DecodeError, UnicodeError, RecursionError:
            pass
        try:  # Python writes NaN for a missing number, and Windows tools a byte-order mark.
            return msgspec.convert(json.loads(content), shape)
        except msgspec.ValidationError as error:
            raise InputError(f"{error}. Send {example}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"The body is not valid JSON: {error}. Send {example}. If it is in another "
                "format, leave out the header Content-Type: application/json."
            ) from None

    return decode


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    rows: list[Any] | dict[str, list[Any]]
    columns: list[str] | None = None


_decode: Callable[[bytes], _Document | list[Any]] = json_decoder(
    _Document | list[Any],  # type: ignore[arg-type]
    '{"rows": [{"a": 1, "b": 2}]}, or {"columns": ["a", "b"], "rows": [[1, 2]]}',
)
_decode_numbers = NumbersDecoder(_decode, "rows", lambda document: document)


@dataclass(slots=True)
class Body:
    content: bytes
    format: Literal["json", "arrow", "file"]
    options: ReadOptions
    limits: Limits

    @classmethod
    def of(cls, content: bytes, media_type: bytes, options: ReadOptions, limits: Limits) -> Body:
        """The content decides, since clients label carelessly."""
        if options is not NO_OPTIONS and options != NO_OPTIONS:
            return cls(content, "file", options, limits)
        if media_type == JSON or _STARTS_AS_JSON.match(content):
            has_lines = b"\n" in content and _JSON_LINES.search(content, 0, _SNIFFED_BYTES)
            is_lines = has_lines or media_type in _LINES
            return cls(content, "file" if is_lines else "json", options, limits)
        return cls(content, "arrow" if media_type == ARROW else "file", options, limits)

    def read(self, reader: RowReader, *, can_warn: bool = True) -> Cells:
        """Unless the reply `can_warn`, no row of a file is left out."""
        if self.format == "file":
            from fewdim.tables.reader import read_cells

            return read_cells(
                self.content,
                reader.columns,
                self.options,
                self.limits,
                reader.clock,
                carry=reader.carry,
                can_warn=can_warn,
                labelled=reader.labelled,
            )
        if self.format == "arrow":
            from fewdim_service.http import arrow

            check_rows = partial(check_count, self.limits)
            return reader.read(arrow.decode(self.content, self.limits, check_rows))
        document = (_decode_numbers if reader.reads_only_numbers else _decode)(self.content)
        if isinstance(document, list):
            return read_rows(reader, self.limits, document, None)
        return read_rows(reader, self.limits, document.rows, document.columns)


def read_rows(reader: RowReader, limits: Limits, rows: Any, columns: list[str] | None) -> Cells:
    """Decoded JSON: a list or an array of rows, or an object of columns."""
    if isinstance(rows, dict):
        for cells in rows.values():
            check_count(limits, len(cells) if isinstance(cells, list) else 0)
    else:
        check_count(limits, len(rows))
    return reader.read(rows, columns)


def predict(
    body: Body, level: float | None, as_arrow: bool, model: Predictor, ref: str
) -> PredictRequest:
    encoder = partial(_as_arrow if as_arrow else as_json, ref)
    return PredictRequest(body.read(model.reader), level, encoder)


def transform(body: Body, model: Predictor, ref: str) -> PredictRequest:
    return PredictRequest(body.read(model.reader), None, partial(as_json, ref), model.components)


def check(
    body: Body, false_alarms: float | None, top: int, model: Predictor, ref: str
) -> PredictRequest:
    compute = partial(model.checked, false_alarms=false_alarms, top=top)
    return PredictRequest(body.read(model.reader), None, partial(as_json, ref), compute)


def as_json(ref: str, answer: Answer) -> bytes:
    return encode(of_model(ref, answer.as_report()))


def _as_arrow(ref: str, answer: Answer) -> bytes:
    from fewdim_service.http import arrow

    facts = {"model": ref, "task": answer.task, **answer.order, "warnings": answer.warnings}
    return arrow.encode(answer.by_row, facts)


def dataset_id(content: bytes) -> str | None:
    """From a body that is just {"dataset": id}."""
    try:
        document = msgspec.json.decode(content[:1000], type=dict[str, str])
    except msgspec.DecodeError, UnicodeError:
        return None
    return document["dataset"] if list(document) == ["dataset"] else None


def check_count(limits: Limits, count: int) -> None:
    if count > limits.rows:
        raise LimitError(
            f"The request has more than the limit of {limits.rows:,} rows. Send it in parts, or "
            "upload it to /datasets and score it with POST /scorings."
        )
