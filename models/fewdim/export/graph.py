"""Builds an ONNX graph from arithmetic on tensors, so that a translation reads like its NumPy."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from fewdim.arrays import Plain

# Old enough for any runtime since early 2023.
OPSETS = {"": 18, "ai.onnx.ml": 2}
IR_VERSION = 8

Shape = Sequence[int | str]


def _binary(operator: str, mirrored: bool = False) -> Callable[[Tensor, object], Tensor]:
    def apply(self: Tensor, other: object) -> Tensor:
        return self.graph.apply(operator, *((other, self) if mirrored else (self, other)))

    return apply


@dataclass(frozen=True, eq=False)
class Tensor:
    graph: Graph
    name: str

    __array_ufunc__ = None  # NumPy then leaves `array * tensor` to this class.
    __add__, __radd__ = _binary("Add"), _binary("Add", mirrored=True)
    __sub__, __rsub__ = _binary("Sub"), _binary("Sub", mirrored=True)
    __mul__, __rmul__ = _binary("Mul"), _binary("Mul", mirrored=True)
    __truediv__, __matmul__ = _binary("Div"), _binary("MatMul")
    __gt__, __ge__, __or__ = _binary("Greater"), _binary("GreaterOrEqual"), _binary("Or")

    def __call__(self, operator: str, *others: Any, **attributes: Any) -> Tensor:
        """Any operator that takes this tensor first."""
        return self.graph.apply(operator, self, *others, **attributes)

    def take(self, columns: Any) -> Tensor:
        return self("Gather", columns, axis=1)

    def sum(self, axis: int, keepdims: bool = False) -> Tensor:
        return self("ReduceSum", [axis], keepdims=int(keepdims))

    def rows_of(self, *shape: int) -> Tensor:
        """Gives every row this shape."""
        return self("Reshape", [0, *shape])

    def cast(self, dtype: DTypeLike) -> Tensor:
        return self("Cast", to=_element(dtype))


class Graph:
    def __init__(self, columns: Sequence[str]) -> None:
        self._taken = set(columns)
        self._nodes: list[NodeProto] = []
        self._constants: dict[bytes, TensorProto] = {}
        self._inputs: list[ValueInfoProto] = []
        self._outputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> Tensor:
        self._inputs.append(helper.make_tensor_value_info(name, _element(dtype), shape))
        return Tensor(self, name)

    def output(self, name: str, tensor: Tensor, dtype: DTypeLike, shape: Shape) -> None:
        name = self._unique(name)
        self._nodes.append(helper.make_node("Identity", [tensor.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _element(dtype), shape))

    def constant(self, value: Any) -> Tensor:
        """Equal arrays are stored once."""
        array = np.asarray(value)
        widest = {"f": np.float64, "i": np.int64}.get(array.dtype.kind, array.dtype)
        stored = numpy_helper.from_array(array.astype(widest))
        stored = self._constants.setdefault(stored.SerializeToString(), stored)
        stored.name = stored.name or self._unique(f"constant_{len(self._constants)}")
        return Tensor(self, stored.name)

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Tensor:
        names = [(x if isinstance(x, Tensor) else self.constant(x)).name for x in operands]
        result = self._unique(f"{operator}_{len(self._taken)}")
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return Tensor(self, result)

    def if_any(self, flags: Tensor, then: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
        """A runtime skips the work of `then` unless a flag is set."""
        is_set = flags.cast(float)("ReduceSum", keepdims=0) > 0.0
        taken, skipped = self._branch(then), self._branch(lambda: otherwise("Identity"))
        return is_set("If", then_branch=taken, else_branch=skipped)

    def _branch(self, build: Callable[[], Tensor]) -> GraphProto:
        start, name = len(self._nodes), build().name
        self._nodes, inside = self._nodes[:start], self._nodes[start:]
        result = helper.make_tensor_value_info(name, _element(float), None)
        return helper.make_graph(inside, name, [], [result])

    def file(self, metadata: Plain) -> bytes:
        constants = list(self._constants.values())
        model = helper.make_model(
            helper.make_graph(self._nodes, "fewdim", self._inputs, self._outputs, constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="fewdim",
            producer_version=version("fewdim"),
        )
        helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
        return bytes(model.SerializeToString())

    def _unique(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def side_by_side(parts: Sequence[Tensor], axis: int = 1) -> Tensor:
    return parts[0]("Concat", *parts[1:], axis=axis)


def _element(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
