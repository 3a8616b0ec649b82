"""What `/transform` returns: the main pipeline's components, or its network's own directions."""

import time
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from fewdim.arrays import Floats
from fewdim.findings import Finding, finding
from fewdim.numerics.examples import Examples
from fewdim.reducers.base import Reduction
from fewdim.reducers.methods import fit_reducer
from fewdim.reports.fits import ReducerDescription
from fewdim.runtime.operations import Operation
from fewdim.spec import FitSpec
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem import Problem

# A description lists no more entries of a matrix; the model file always has them all.
MAX_LOADINGS = 20_000
MEASURED_ROWS = 2000


@dataclass(frozen=True)
class Components:
    operations: list[Operation]  # from the encoded row
    description: ReducerDescription
    findings: list[Finding]
    seconds: float


def find_components(
    spec: FitSpec,
    problem: Problem,
    preprocessor: Preprocessor,
    encoded: Examples,
    directions: list[Operation],
) -> Components:
    """A network's `directions` stand in where the reducer makes no components."""
    assert spec.reducer
    started = time.process_time()
    fitted = preprocessor.fit(spec.preprocess or (), spec.scaling or "standard", encoded.inputs)
    reduction = fit_reducer(spec.reducer, replace(encoded, inputs=fitted.scaled), spec.seed)
    if reduction.mixing is None and directions:
        measured = Reduction.measured(
            directions, fitted.scaled[:: len(encoded) // MEASURED_ROWS + 1]
        )
        reduction = replace(measured, column_weights=reduction.column_weights)
    names = problem.encoder.names(problem.lag_features.names(problem.inputs), problem.columns)
    description = _describe(spec.reducer.type, reduction, names, fitted.scale.weight.T)
    findings = _findings(description, spec.reducer.dimension)
    operations = [*fitted.operations, *reduction.operations]
    return Components(operations, description, findings, time.process_time() - started)


def _describe(
    kind: str, reduction: Reduction, names: list[str], scale: Floats
) -> ReducerDescription:
    description = ReducerDescription(type=kind)
    if (weights := reduction.column_weights) is not None:
        heaviest = np.argsort(-weights, kind="stable")[
            : min(MAX_LOADINGS, np.count_nonzero(weights))
        ]
        description["weights"] = {names[k]: float(weights[k]) for k in heaviest.tolist()}
    if reduction.mixing is None or reduction.explained is None:
        return description
    strongest = np.argsort(-(reduction.mixing**2).sum(axis=0), kind="stable")
    shown = np.sort(strongest[: MAX_LOADINGS // len(reduction.explained)]).tolist()

    def by_name(matrix: Floats) -> dict[str, list[float]]:
        return {names[column]: matrix[column].tolist() for column in shown}

    description["components"] = len(reduction.explained)
    description["explained_variance"] = reduction.explained.tolist()
    description["converged"] = True
    description["loadings"] = by_name(reduction.mixing.T)
    description["mixing"] = by_name(reduction.mixing.T / scale)
    if reduction.unmixing is not None:
        description["unmixing"] = by_name(reduction.unmixing * scale)
    return cast(ReducerDescription, description | reduction.details)


def _findings(reducer: ReducerDescription, wanted: float | None) -> list[Finding]:
    findings = []
    if wanted and reducer["components"] < wanted:
        message = (
            f"The columns have rank {reducer['components']}, so that many components were kept, "
            f"not {wanted}."
        )
        findings.append(finding("components_cut_to_rank", message))
    if not reducer.get("converged", True):
        message = (
            "ICA did not converge: some components are too near Gaussian to be told apart. They "
            "still hold the same information, but are not sources to read one by one."
        )
        findings.append(finding("ica_not_converged", message))
    return findings
