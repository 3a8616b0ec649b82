"""The curl line that does what a page has just done."""

import json
import shlex
from importlib.util import find_spec
from typing import Any, NamedTuple

from fastapi import Request

from fewdim_service.http.proxies import public_url

_HAS_ONNX = bool(find_spec("onnx"))


class Call(NamedTuple):
    root: str
    path: str
    options: str
    has_onnx: bool = _HAS_ONNX


def call_of(request: Request, ref: str, action: str, row: dict[str, Any] | None = None) -> Call:
    words = ['-H "Authorization: Bearer $FEWDIM_API_KEY"'] if request.scope["needs_key"] else []
    words += ["-d", shlex.quote(json.dumps({"rows": [row]}))] if row else ["-F", "file=@rows.csv"]
    return Call(f"{public_url(request.scope)}/", f"models/{ref}/{action}", " ".join(words))
