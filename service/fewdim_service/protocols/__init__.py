"""The wire formats in which a model answers: our own, and those of other servers.

A protocol only decodes and encodes. All of them share the limits, the keys and the predictor.
"""

from fewdim_service.protocols import mlflow, native, open_inference

PROTOCOLS = (native.PROTOCOL, open_inference.PROTOCOL, mlflow.PROTOCOL)
