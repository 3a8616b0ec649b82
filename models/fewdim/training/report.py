"""The end of a fit: the model that is served, its description and its notes."""

import json
import platform
import time
from dataclasses import replace
from functools import cache
from importlib.metadata import version

import numpy as np

from fewdim.arrays import Floats, Plain
from fewdim.evaluation.drift import fit_reference
from fewdim.reducers.reduce import Reduction
from fewdim.runtime.model import Model
from fewdim.runtime.model_file import write_model
from fewdim.spec import FitSpec, NoReducer, Pipeline
from fewdim.training.assembly import Assembly
from fewdim.training.front import Front
from fewdim.training.notes import reducer_notes, score_notes
from fewdim.training.plan import Outcome
from fewdim.training.problem import Problem
from fewdim.training.scores import assess, monitor
from fewdim.training.splits import Splitter

# A description lists no more entries of a matrix; the model file always has them all.
MAX_LOADINGS = 20_000


def finish(
    spec: FitSpec, splitter: Splitter, assemblies: list[Assembly], search: Plain, seconds: float
) -> Outcome:
    *scoring, served = assemblies
    problem = served.bench.problem
    model = served.model(spec, scoring[0] if len(scoring) == 1 else None)
    model.monitor = monitor(served)
    metrics, model.test_sample = assess(spec, splitter, scoring)
    networks = [result for _, result in served.parts()]
    metrics |= {
        "history": networks[0].history,
        "converged": networks[0].converged,
        "parameters": sum(network.parameters for network in networks),
        "fit_seconds": seconds,
        **search,
    }
    pipelines: list[Pipeline] = [served.bench.pipelines[index] for index in served.recipe]
    description: Plain = {
        "pipeline": " | ".join(pipeline.name for pipeline in pipelines),
        "network": {"type": pipelines[0].network.type, "members": len(networks)}
        | networks[0].details,
    }
    if classes := model.classes:
        positive = None if classes.positive is None else classes.labels[classes.positive]
        description |= {
            "classes": classes.labels,
            "positive": positive,
            "threshold": classes.threshold,
        }
    return _publish(spec, problem, model, description, metrics, score_notes(spec, model, metrics))


def finish_transform(spec: FitSpec, problem: Problem) -> Outcome:
    model = Model(problem.inputs, [], problem.window, problem.encoder)
    return _publish(spec, problem, model, {}, {"converged": True, "fit_seconds": 0.0}, [])


def _publish(
    spec: FitSpec, problem: Problem, model: Model, about: Plain, metrics: Plain, notes: list[str]
) -> Outcome:
    started, notes = time.perf_counter(), [*problem.notes, *notes]
    front = Front(spec.preprocess or (), problem.numbers, problem.encoded)
    model.reducer = list(front.operations)
    reducer: Plain = {"type": "none"}
    metrics["explained_variance"] = None
    if spec.reducer and not isinstance(spec.reducer, NoReducer):
        reduction = front.reduction(spec.reducer, spec.seed)
        model.reducer.append(reduction.projection)
        reducer = {"type": spec.reducer.type} | _describe_reducer(problem, front, reduction)
        metrics["explained_variance"] = reducer["explained_variance"]
        metrics["converged"] &= reducer["converged"]
        notes += reducer_notes(reducer, spec.reducer.components)
    metrics["fit_seconds"] += time.perf_counter() - started

    first_lags = np.unique(problem.window.sources, return_index=True)[1]
    model.time_column = problem.clock
    model.drift_reference = fit_reference(problem.features[:, first_lags], problem.inputs)
    description = {
        "task": spec.task if spec.targets else "transform",
        "spec": spec.model_dump(mode="json", include=set(FitSpec.model_fields)),
        "inputs": _describe_inputs(model),
        "targets": list(spec.targets),
        "history": problem.window.history,
        "rows": len(problem),
        "seed": spec.seed,
        **about,
        "reducer": reducer,
        "versions": _versions(),
        "notes": notes,
    }
    model = replace(
        model,
        description=json.dumps(description, allow_nan=False),
        metrics=json.dumps(metrics, allow_nan=False),
    )
    result = {key: metrics[key] for key in ("leaderboard",) if key in metrics}
    return Outcome(result, write_model(model), description, metrics)


def _describe_inputs(model: Model) -> list[Plain]:
    assert model.drift_reference
    inputs = []
    for column, median in zip(model.inputs, model.drift_reference.edges[4].tolist(), strict=True):
        entry: Plain = {"name": column.name, "type": column.type, "example": None}
        if column.coded:
            entry["categories"] = list(column.categories[:1000])
        if not np.isnan(median) and column.type != "datetime":
            entry["example"] = column.categories[int(median)] if column.coded else median
        inputs.append(entry)
    return inputs


def _describe_reducer(problem: Problem, front: Front, reduction: Reduction) -> Plain:
    """Matrices map a column's name to one figure per component."""
    described: Plain = {
        "components": len(reduction.explained),
        "explained_variance": reduction.explained.tolist(),
        "converged": True,
    }
    if found := reduction.separation:
        described |= {"converged": found.converged, "iterations": found.iterations}
        if found.exponents is not None:
            described["exponents"] = found.exponents.tolist()
            described["kinds"] = [
                "sub-gaussian" if q > 2 else "super-gaussian" for q in found.exponents
            ]
    names = problem.encoder.names(problem.window.names(problem.inputs), problem.columns)
    strongest = np.argsort(-(reduction.mixing**2).sum(axis=0), kind="stable")
    shown = np.sort(strongest[: MAX_LOADINGS // len(reduction.explained)]).tolist()

    def by_name(matrix: Floats) -> Plain:
        return {names[column]: matrix[column].tolist() for column in shown}

    scale = front.scale.weight.T
    return described | {
        "loadings": by_name(reduction.mixing.T),
        "mixing": by_name(reduction.mixing.T / scale),
        "unmixing": by_name(reduction.projection.weight * scale),
    }


@cache
def _versions() -> Plain:
    libraries = ("fewdim", "numpy", "scipy", "scikit-learn", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
