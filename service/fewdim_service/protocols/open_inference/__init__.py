"""The Open Inference Protocol ("v2"), as KServe, Triton and MLServer serve it."""

from fewdim_service.protocols.open_inference.routes import PROTOCOL

__all__ = ["PROTOCOL"]
