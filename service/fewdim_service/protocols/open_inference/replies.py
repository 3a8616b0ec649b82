"""The JSON that the protocol's routes give."""

from typing import Any, NotRequired, TypedDict


class ServerMetadata(TypedDict):
    name: str
    version: str
    extensions: list[str]


class ServerLive(TypedDict):
    live: bool


class ServerReady(ServerLive):
    """The specification has `live`, and KServe `ready`."""

    ready: bool


class ModelReady(TypedDict):
    name: str
    ready: bool


class TensorMetadata(TypedDict):
    name: str
    datatype: str
    shape: list[int]


class ModelMetadata(TypedDict):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class OutputTensor(TensorMetadata):
    """A binary tensor has no `data`: its bytes follow the JSON."""

    data: NotRequired[list[Any]]
    parameters: NotRequired[dict[str, str | int]]


class InferenceReply(TypedDict):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str]
    outputs: list[OutputTensor]


class InferenceError(TypedDict):
    error: str
