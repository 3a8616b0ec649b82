"""What an Open Inference Protocol request means for a model, and what the model's tensors are."""

from functools import partial
from io import BytesIO
from typing import Any

import msgspec

from fewdim.errors import InputError
from fewdim.prediction_log.entries import LoggedPredictor
from fewdim.runtime.answer import Answer
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells
from fewdim.tables.options import Limits
from fewdim_service.http import codecs
from fewdim_service.http.numbers import NumbersDecoder
from fewdim_service.protocols.open_inference import tensors
from fewdim_service.protocols.open_inference.replies import (
    InferenceReply,
    OutputTensor,
    TensorMetadata,
)
from fewdim_service.serving.predictions import PredictRequest

# Outputs are named as in MLServer's scikit-learn runtime. These differ from the predictor's names.
_ANSWER_KEYS = {"predict": "predictions", "predict_proba": "probabilities"}
# No encoded JSON holds a line break, so the first one marks where the binary tensors start.
END_OF_JSON = b"\n"


class _Parameters(msgspec.Struct):
    content_type: str | None = None
    binary_data_output: bool = False
    level: codecs.Level | None = None


class _Output(msgspec.Struct):
    name: str
    parameters: dict[str, Any] | None = None


class _Request(msgspec.Struct):
    inputs: list[tensors.Input]
    outputs: list[_Output] | None = None
    parameters: _Parameters | None = None
    id: str | None = None


_decode = codecs.json_decoder(
    _Request, '{"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [1, 2]}]}'
)


def _first_if_floats(request: _Request) -> tensors.Input | None:
    return next((each for each in request.inputs[:1] if each.datatype.startswith("FP")), None)


_decode_numbers = NumbersDecoder(_decode, "data", _first_if_floats)


def describe_inputs(model: Predictor) -> list[TensorMetadata]:
    plain = {"number": "FP64", "datetime": "BYTES"}
    return [
        {
            "name": column.name,
            "datatype": plain.get(column.type) or tensors.datatype_of(column.categories),
            "shape": [-1, 1],
        }
        for column in model.inputs
    ]


def output_types(model: Predictor) -> dict[str, tuple[str, int]]:
    """The datatype and width of each output that is given unasked. -1 is any width."""
    if not (targets := len(model.targets)):
        checks = {"unusual": ("BOOL", 1), "score": ("FP64", 1)} if model.model.monitor else {}
        return {"transform": ("FP64", -1)} | checks
    if classes := model.model.classes:
        datatype = tensors.datatype_of(classes.labels)
        if model.history and datatype != "BYTES":  # A row that lacks history needs NaN.
            datatype = "FP64"
        own = {"predict": (datatype, 1), "predict_proba": ("FP64", len(classes.labels))}
    else:
        own = {"predict": ("FP64", targets), "intervals": ("FP64", 2 * targets)}
    return own | {"unusual": ("BOOL", 1)}


def infer(
    content: bytes, json_size: int, limits: Limits, level: float | None, model: Predictor, ref: str
) -> PredictRequest:
    request = _decode_numbers(content[:json_size])
    parameters = request.parameters or _Parameters()
    cells = _read(request.inputs, BytesIO(content[json_size:]), parameters, limits, model)
    if request.id and isinstance(model, LoggedPredictor) and len(cells.values) == model.history + 1:
        # A matrix has no room for a key, so the id of a request for one answer stands in.
        keys = [None] * model.history + [request.id]
        cells.carried = {model.layout.key or "": keys} | (cells.carried or {})
    encode = partial(_encode, request, cells, model, ref)
    unlabelled = partial(model.checked, top=0) if model.model.monitor else model.components
    compute = None if model.targets else unlabelled
    return PredictRequest(cells, parameters.level or level, encode, compute)


def _encode(request: _Request, cells: Cells, model: Predictor, ref: str, answer: Answer) -> bytes:
    parameters = request.parameters or _Parameters()
    rows, types = len(cells.values), output_types(model)
    outputs, blobs = [], []
    for wanted in request.outputs or map(_Output, types):
        if wanted.name == "transform":
            transformed = answer if answer.task == "transform" else model.components(cells)
            datatype, values = "FP64", transformed.by_row["components"]
        elif wanted.name in types:
            datatype, width = types[wanted.name]
            values = answer.by_row[_ANSWER_KEYS.get(wanted.name, wanted.name)].reshape(rows, width)
        else:
            offered = ", ".join(types | {"transform": None})
            raise InputError(f"The model has no output {wanted.name!r}. It has {offered}.")
        as_bytes = (wanted.parameters or {}).get("binary_data", parameters.binary_data_output)
        data = tensors.encode(values, datatype, as_bytes=as_bytes)
        output = OutputTensor(name=wanted.name, shape=list(values.shape), datatype=datatype)
        if isinstance(data, bytes):
            output["parameters"] = {"binary_data_size": len(data)}
            blobs.append(data)
        else:
            output["data"] = data
            if datatype == "BYTES":
                output["parameters"] = {"content_type": "str"}
        outputs.append(output)

    name, _, version = ref.partition("@")
    id = (request.id or "").encode(errors="replace").decode()  # JSON can spell half a character.
    # Parameters are flat, so a list goes as JSON text.
    lists = {"classes": answer.order.get("classes"), "warnings": answer.warnings}
    flat = {key: codecs.encode(value).decode() for key, value in lists.items() if value}
    header = codecs.encode(
        InferenceReply(
            model_name=name, model_version=version, id=id, parameters=flat, outputs=outputs
        )
    )
    return b"".join([header, END_OF_JSON, *blobs]) if blobs else header


def _read(
    inputs: list[tensors.Input],
    binary: BytesIO,
    parameters: _Parameters,
    limits: Limits,
    model: Predictor,
) -> Cells:
    """One matrix with the model's columns in order, or an input for each column by name."""
    is_matrix = len(inputs) == 1 and parameters.content_type != "pd"
    width = len(model.inputs) if is_matrix else 1
    arrays = {}
    for tensor in inputs:
        if len(tensor.shape) == 1:
            tensor.shape = [1, *tensor.shape] if width > 1 else [*tensor.shape, 1]
        if tensor.shape[1] != width:
            raise InputError(
                f"The input {tensor.name!r} has the shape {tensor.shape}. Send one input of shape "
                f"[rows, {len(model.inputs)}], or one of shape [rows, 1] for each column."
            )
        if tensor.name in arrays:
            raise InputError(f"The request has the input {tensor.name!r} twice. Remove one.")
        codecs.check_count(limits, tensor.shape[0])
        arrays[tensor.name] = tensors.decode(tensor, binary)
    if binary.read(1):
        raise InputError("The body has more bytes than its inputs' binary_data_size add up to.")
    if is_matrix:
        return model.reader.read(arrays[inputs[0].name])
    return model.reader.read({name: column[:, 0] for name, column in arrays.items()})
