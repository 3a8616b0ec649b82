"""OpenAPI for routes that read their own bodies and have their own form of error."""

from typing import Any

_FAILURE = {"description": "An error in the protocol's form.", "content": {"application/json": {}}}
FAILURES: dict[int | str, dict[str, Any]] = {"4XX": _FAILURE, "5XX": _FAILURE}


def json_body(**examples: object) -> dict[str, Any]:
    shown = {name: {"value": body} for name, body in examples.items()}
    content = {"application/json": {"schema": {"type": "object"}, "examples": shown}}
    return {"requestBody": {"required": True, "content": content}}
