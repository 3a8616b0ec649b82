"""What a model says about itself."""

import platform
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import cast

import numpy as np

from fewdim.findings import Finding, messages
from fewdim.numerics.scaling import robust_scale
from fewdim.reports.fits import (
    Description,
    InputDescription,
    MonitorDescription,
    NetworkDescription,
)
from fewdim.runtime.model import Model
from fewdim.schema.columns import Column, Label
from fewdim.spec import FitSpec
from fewdim.training.problem import Problem
from fewdim.training.report.components import Components
from fewdim.training.report.finished import FinishedFit

MAX_CATEGORIES = 1000
SAMPLE_ROWS = 2000


def describe(
    request: FitSpec,
    spec: FitSpec,
    problem: Problem,
    model: Model,
    components: Components,
    findings: list[Finding],
) -> Description:
    findings = [*problem.findings, *findings, *components.findings]
    assert model.monitor
    description = Description(
        task=spec.task if spec.targets and spec.task else "transform",
        spec=spec.model_dump(mode="json", include=set(FitSpec.model_fields)),
        inputs=_inputs(problem),
        targets=list(spec.targets),
        history=problem.lag_features.history,
        rows=len(problem),
        seed=spec.seed,
        reducer=components.description,
        monitor=MonitorDescription(
            components=len(model.monitor.variances),
            false_alarms=model.monitor.false_alarms,
            memory=model.monitor.history,
        ),
        request=request.model_dump(mode="json", include=set(FitSpec.model_fields)),
        versions=_versions(),
        notes=messages(findings),
        findings=findings,
    )
    if problem.delays:
        description["delays"] = problem.delays
    return description


def describe_network(description: Description, fit: FinishedFit, model: Model) -> None:
    """Adds what a model with a target has."""
    trials = list(fit.served.member_trials())
    description["pipeline"] = " | ".join(dict.fromkeys(trial.pipeline.name for trial in trials))
    network = {"type": fit.served.main.network.type, "members": len(trials)}
    description["network"] = cast(NetworkDescription, network | fit.results[trials[0]].details)
    if classes := model.classes:
        description["classes"] = classes.labels
        description["positive"] = (
            None if classes.positive is None else classes.labels[classes.positive]
        )
        description["threshold"] = classes.threshold


def _inputs(problem: Problem) -> list[InputDescription]:
    """The examples are one real, central row, since a row of medians may be an impossible one."""
    step = len(problem) // SAMPLE_ROWS + 1
    encoded, features = problem.encoded[::step], problem.features[::step]
    distances = np.abs(robust_scale(encoded)(encoded)).clip(max=3).sum(axis=1)
    central = np.lexsort((distances, np.isnan(features).sum(axis=1)))[0]
    first_lags = np.unique(problem.lag_features.sources, return_index=True)[1]
    inputs = []
    for column, cell in zip(problem.inputs, features[central, first_lags].tolist(), strict=True):
        entry = InputDescription(name=column.name, type=column.type, example=_example(column, cell))
        if column.coded:
            entry["categories"] = list(column.categories[:MAX_CATEGORIES])
        inputs.append(entry)
    return inputs


def _example(column: Column, cell: float) -> Label | None:
    if np.isnan(cell):
        return None
    if column.type == "datetime":
        return datetime.fromtimestamp(cell, UTC).replace(tzinfo=None).isoformat()
    return column.categories[int(cell)] if column.coded else cell


@cache
def _versions() -> dict[str, str]:
    libraries = ("fewdim", "numpy", "scipy", "scikit-learn", "numba")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
