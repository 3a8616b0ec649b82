"""Runs weighted members in as few NumPy calls as their steps and shapes allow."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np

from fewdim.arrays import Floats
from fewdim.runtime.operations import (
    Activation,
    Affine,
    Baseline,
    Embedding,
    Filter,
    Mixture,
    Operation,
    Scale,
    in_blocks,
    run,
)

BLOCK_ROWS = 256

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
        self._terms = _terms([Member(m.weight, fuse_affine(m.operations)) for m in members])

    def __call__(self, encoded: Floats) -> Floats:
        return in_blocks(partial(_sum, self._terms), encoded, BLOCK_ROWS)


def fuse_affine(operations: Iterable[Operation]) -> list[Operation]:
    """The same function in float64, with consecutive affine steps multiplied out."""
    fused: list[Operation] = []
    for operation in map(_as_float64, operations):
        while fused and (both := _fused(fused[-1], operation)):
            operation = both
            fused.pop()
        fused.append(operation)
    return fused


def _fused(first: Operation, second: Operation) -> Operation | None:
    match first, second:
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
