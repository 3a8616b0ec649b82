"""Failures as each protocol's clients expect them. They cannot read a problem document."""

import re

import msgspec

_OPEN_INFERENCE = re.compile("/v2(/.*)?", re.DOTALL)
_MLFLOW = re.compile("/models/[^/]+/(invocations|ping)")
_MLFLOW_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}


def in_protocol_form(path: str, status: int, detail: str) -> tuple[int, bytes] | None:
    """The status and the JSON, if the path belongs to a protocol."""
    if _OPEN_INFERENCE.fullmatch(path):
        document = {"error": detail}
    elif _MLFLOW.fullmatch(path):
        document = {"error_code": _MLFLOW_CODES.get(status, "BAD_REQUEST"), "message": detail}
    else:
        return None
    return 400 if status == 422 else status, msgspec.json.encode(document)
