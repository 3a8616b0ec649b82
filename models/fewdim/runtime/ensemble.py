"""Runs weighted members in as few NumPy calls as their shapes allow."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fewdim.arrays import Floats
from fewdim.runtime.operations import Affine, Operation, Scale, Treatment, in_blocks, run

FOLDED_SIZE = 4096


@dataclass(eq=False)
class Member:
    weight: float
    operations: list[Operation]


class Ensemble:
    """The weighted sum of members. Those of one shape, such as fold models, run stacked."""

    def __init__(self, members: Sequence[Member]) -> None:
        alike: dict[Hashable, list[Member]] = defaultdict(list)
        for member in members:
            operations = fold(member.operations)
            alike[tuple(map(_shape, operations))].append(Member(member.weight, operations))
        self._stacks = [_stack(group) for group in alike.values()]
        self._block = max(64, 512 // max(map(len, alike.values())))

    def __call__(self, encoded: Floats) -> Floats:
        return in_blocks(self._sum, encoded, self._block)

    def _sum(self, encoded: Floats) -> Floats:
        total: Any = None
        for weights, operations in self._stacks:
            part = run(operations, encoded)
            if part.ndim == 3:
                part = np.vecdot(np.ascontiguousarray(part.transpose(1, 2, 0)), weights)
            elif len(self._stacks) > 1:
                part = part * weights[0]
            total = part if total is None else total + part
        result: Floats = total
        return result


def fold(operations: Iterable[Operation]) -> list[Operation]:
    """The same function in float64, with consecutive affine steps multiplied out."""
    folded: list[Operation] = []
    for operation in map(_widened, operations):
        merged = _merge(folded[-1], operation) if folded else None
        if merged is None:
            folded.append(operation)
        else:
            folded[-1] = merged
    return folded


def _merge(first: Operation, second: Operation) -> Operation | None:
    match first, second:
        case (Scale() | Affine(), Scale()):
            return replace(first, weight=first.weight * second.weight, bias=second(first.bias))
        case Scale(), Affine():
            return Affine(first.weight.T * second.weight, second(first.bias))
        case Affine(), Affine():
            # Thousands of columns through a few components are cheaper as two products.
            if len(first.weight) * second.weight.shape[1] <= FOLDED_SIZE:
                return Affine(first.weight @ second.weight, second(first.bias))
    return None


def _parts(operation: Operation) -> dict[str, Any]:
    return {field.name: getattr(operation, field.name) for field in fields(operation)}


def _widened(operation: Operation) -> Operation:
    narrow = {
        name: part.astype(np.float64)
        for name, part in _parts(operation).items()
        if isinstance(part, np.ndarray) and part.dtype == np.float32
    }
    return replace(operation, **narrow)  # type: ignore[arg-type]


def _shape(operation: Operation) -> Hashable:
    parts = _parts(operation).values()
    if isinstance(operation, Treatment):
        # These cannot be stacked, so only members that share them go together.
        return tuple(part.tobytes() for part in parts)
    return type(operation).__name__, *(getattr(part, "shape", part) for part in parts)


def _stack(members: Sequence[Member]) -> tuple[Floats, list[Operation]]:
    operations, shared = [], True
    for first, *others in zip(*(member.operations for member in members), strict=True):
        arrays = {
            name: [part, *(getattr(other, name) for other in others)]
            for name, part in _parts(first).items()
            if isinstance(part, np.ndarray)
        }
        # Leading steps that all the members share, such as one reducer, run once.
        shared &= all(
            np.array_equal(each[0], part) for each in arrays.values() for part in each[1:]
        )
        stacked: dict[str, Any] = {} if shared else {k: np.stack(v) for k, v in arrays.items()}
        operations.append(replace(first, **stacked))
    weights = np.array([member.weight for member in members])
    return weights.sum(keepdims=True) if shared else weights, operations
