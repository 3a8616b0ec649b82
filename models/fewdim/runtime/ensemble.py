"""Runs weighted members in as few NumPy calls as their steps and shapes allow."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.runtime.operations import (
    Activation,
    Affine,
    Baseline,
    Embedding,
    Filter,
    Mixture,
    Operation,
    Scale,
    Select,
    block_rows,
    in_blocks,
    run,
)

# The activations of inputs, which treat each column alone.
BY_COLUMN = ("clip", "ramp")

# The operations whose arrays can be stacked along a new first axis.
Stackable = Activation | Affine | Scale | Embedding | Mixture
Term = Callable[[Floats], Floats]


@dataclass(eq=False)
class Member:
    weight: float
    operations: list[Operation]


class Ensemble:
    """The weighted sum of members.

    Leading steps that members share run once, linear members are added into one matrix, and other
    members of one shape run stacked.
    """

    def __init__(self, members: Sequence[Member]) -> None:
        members = [Member(m.weight, fuse_affine(_selecting_first(m.operations))) for m in members]
        self._terms = _terms(members)
        self._width = sum(map(_widest, members))

    def __call__(self, encoded: Floats) -> Floats:
        rows = block_rows(max(encoded.shape[1], self._width // 2))
        return in_blocks(partial(_sum, self._terms), encoded, rows)


def fuse_affine(operations: Iterable[Operation]) -> list[Operation]:
    """The same function in float64, with consecutive affine steps multiplied out."""
    fused: list[Operation] = []
    for operation in map(_as_float64, operations):
        while fused and (both := _fused(fused[-1], operation)):
            operation = both
            fused.pop()
        fused.append(operation)
    return fused


def _selecting_first(operations: Iterable[Operation]) -> list[Operation]:
    """The same function, with no work on single columns that a later step drops."""
    steps: list[Operation] = []
    for operation in operations:
        start = len(steps)
        while start and _is_by_column(steps[start - 1]):
            start -= 1
        width = max((s.weight.size for s in steps[start:] if isinstance(s, Scale)), default=0)
        if isinstance(operation, Select) and 2 * len(kept := operation.columns) <= width:
            steps[start:] = [operation, *(_on_columns(step, kept) for step in steps[start:])]
        else:
            steps.append(operation)
    return steps


def _is_by_column(step: Operation) -> bool:
    return isinstance(step, Scale) or (isinstance(step, Activation) and step.name in BY_COLUMN)


def _on_columns(step: Operation, columns: Ints) -> Operation:
    if isinstance(step, Scale):
        return Scale(step.weight.take(columns, 1), step.bias.take(columns, 1))
    return step


def _fused(first: Operation, second: Operation) -> Operation | None:
    match first, second:
        case Select(), Select():
            return Select(first.columns[second.columns])
        case (Scale() | Affine(), Scale()):
            return replace(first, weight=first.weight * second.weight, bias=second(first.bias))
        case Scale(), Affine():
            return Affine(first.weight.T * second.weight, second(first.bias))
        case (Baseline() | Filter(), Affine()):
            return Affine(np.ascontiguousarray(first.absorbed_by(second.weight)), second.bias)
        case Affine(), Affine():
            # Many columns through a few components to many units are cheaper as two products.
            apart = first.weight.size + second.weight.size
            if len(first.weight) * second.weight.shape[1] <= 2 * apart:
                return Affine(first.weight @ second.weight, second(first.bias))
    return None


def _terms(members: Sequence[Member]) -> list[Term]:
    """Functions of the rows that add up to the members' weighted sum."""
    linear: list[tuple[float, Affine]] = []
    by_first_step: dict[Hashable, list[Member]] = defaultdict(list)
    for member in members:
        match member.operations:
            case [Affine() as layer]:
                linear.append((member.weight, layer))
            case steps:
                by_first_step[content(steps[0]) if steps else id(member)].append(member)
    terms: list[Term] = []
    if linear:
        weight: Any = sum(share * layer.weight for share, layer in linear)
        bias: Any = sum(share * layer.bias for share, layer in linear)
        terms.append(Affine(weight, bias))
    by_shape: dict[Hashable, list[Member]] = defaultdict(list)
    for first, *others in by_first_step.values():
        if others:
            rests = [Member(each.weight, each.operations[1:]) for each in (first, *others)]
            terms.append(partial(_after, first.operations[0], _terms(rests)))
        else:
            by_shape[tuple(map(_shape, first.operations))].append(first)
    return terms + [_stacked(alike) for alike in by_shape.values()]


def _sum(terms: Sequence[Term], x: Floats) -> Floats:
    total = terms[0](x)
    for term in terms[1:]:
        total = total + term(x)
    return total


def _after(step: Operation, terms: Sequence[Term], x: Floats) -> Floats:
    return _sum(terms, step(x))


def _stacked(members: Sequence[Member]) -> Term:
    if len(members) == 1:
        if members[0].weight == 1 and members[0].operations:
            return partial(run, members[0].operations)
        return lambda x: run(members[0].operations, x) * members[0].weight
    operations = []
    for steps in zip(*(member.operations for member in members), strict=True):
        arrays: Any = {name: np.stack([vars(s)[name] for s in steps]) for name in _arrays(steps[0])}
        operations.append(replace(steps[0], **arrays))
    weights = np.array([member.weight for member in members])

    def weighted_sum(x: Floats) -> Floats:
        outputs = np.ascontiguousarray(run(operations, x).transpose(1, 2, 0))
        return np.asarray(np.vecdot(outputs, weights))

    return weighted_sum


def _widest(member: Member) -> int:
    """About the most values that a row becomes on its way through."""
    arrays = (array for step in member.operations for array in _arrays(step).values())
    return max((array.shape[-1] for array in arrays), default=1)


def _values(operation: Operation) -> dict[str, Any]:
    return {field.name: getattr(operation, field.name) for field in fields(operation)}


def _arrays(operation: Operation) -> dict[str, Any]:
    return {name: v for name, v in _values(operation).items() if isinstance(v, np.ndarray)}


def _as_float64(operation: Operation) -> Operation:
    floats = {name: a for name, a in _arrays(operation).items() if a.dtype.kind == "f"}
    return replace(operation, **{name: a.astype(float, copy=False) for name, a in floats.items()})


def content(operation: Operation) -> Hashable:
    """Equal for operations that do the same."""
    arrays = {name: (a.shape, a.tobytes()) for name, a in _arrays(operation).items()}
    return type(operation).__name__, *(_values(operation) | arrays).values()


def _shape(operation: Operation) -> Hashable:
    """Equal for operations that can be stacked."""
    if not isinstance(operation, Stackable):
        return id(operation)
    return type(operation).__name__, *(getattr(v, "shape", v) for v in _values(operation).values())
