"""OpenAPI for what FastAPI cannot see: bodies that routes read themselves, files, and keys."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter
from fastapi.routing import APIRoute

_BINARY = {"schema": {"type": "string", "format": "binary"}}

# For a route's `openapi_extra`. The guard lets anyone use such a route.
NEEDS_NO_KEY: dict[str, object] = {"security": []}


def paths_without_key(routers: Iterable[APIRouter]) -> frozenset[str]:
    routes = (route for router in routers for route in router.routes)
    return frozenset(
        r.path for r in routes if isinstance(r, APIRoute) and r.openapi_extra == NEEDS_NO_KEY
    )


def failures(shape: type) -> dict[int | str, dict[str, Any]]:
    """For the router of a protocol that has its own form of error."""
    failure = {"description": "An error in the protocol's form.", "model": shape}
    return {"4XX": failure, "5XX": failure}


def json_body(**examples: object) -> dict[str, Any]:
    shown = {name: {"value": body} for name, body in examples.items()}
    content = {"application/json": {"schema": {"type": "object"}, "examples": shown}}
    return {"requestBody": {"required": True, "content": content}}


def file_reply(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": dict.fromkeys(media_types, _BINARY)}}


def table_body(csv: str, **json_examples: object) -> dict[str, Any]:
    """OpenAPI for a body that is rows in JSON, or a file."""
    rows = {"type": "array", "items": {"type": ["object", "array"]}}
    columns = {"type": "array", "items": {"type": "string"}}
    content = {
        "application/json": {
            "schema": {"type": "object", "properties": {"rows": rows, "columns": columns}},
            "examples": {name: {"value": value} for name, value in json_examples.items()},
        },
        "text/csv": {"schema": {"type": "string"}, "example": csv},
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"file": _BINARY["schema"]},
                "required": ["file"],
            }
        },
        "application/vnd.apache.arrow.stream": _BINARY,
        "application/octet-stream": _BINARY,
    }
    return {"requestBody": {"required": True, "content": content}}
