"""The end of a fit: the served model with its metrics, its description and its findings."""

import json
from dataclasses import replace

import numpy as np

from fewdim.evaluation.drift import fit_reference
from fewdim.numerics.examples import Examples
from fewdim.reports import Description, FitResult, Metrics
from fewdim.runtime.background import Background
from fewdim.runtime.model import Model
from fewdim.runtime.model_file import write_model
from fewdim.runtime.training_rows import TrainingRows, fingerprints
from fewdim.spec import FitSpec
from fewdim.training.outcome import Outcome
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem import Problem
from fewdim.training.report.components import Components, find_components
from fewdim.training.report.description import describe, describe_network
from fewdim.training.report.findings import score_findings
from fewdim.training.report.finished import FinishedFit
from fewdim.training.report.influence import add_importance
from fewdim.training.report.scores import TestRows, fit_metrics

__all__ = ["FinishedFit", "build_report", "build_transform_report"]


def build_report(fit: FinishedFit, summary: FitResult) -> Outcome:
    problem, model = fit.inspection.problem, fit.builder.build_model(fit.served)
    tested = TestRows.of(fit, model)
    metrics = fit_metrics(fit, tested)
    metrics.update(summary)  # type: ignore[typeddict-item]
    add_importance(metrics, fit, model, tested)
    model.test_sample = tested.sample()
    _add_training_rows(model, fit, tested)

    main = next(iter(fit.served.member_trials()))
    rows = fit.inspection.trainable(main.fold.train, main.outputs)
    y = problem.y[rows][:, main.outputs]
    y = np.log1p(y) if fit.spec.target_transform == "log1p" else y
    examples = Examples(problem.encoded[rows], y, problem.weights[rows], bool(problem.classes))
    preprocessor = Preprocessor(problem.numbers, fit.inspection.spectrum)
    components = find_components(
        fit.spec, problem, preprocessor, examples, fit.results[main].directions
    )

    findings = score_findings(fit, model, tested, metrics)
    description = describe(fit.spec, problem, components, findings)
    describe_network(description, fit, model)
    return _published(problem, model, components, description, metrics, summary)


def _add_training_rows(model: Model, fit: FinishedFit, tested: TestRows) -> None:
    """What explanations and comparisons need to know of them."""
    problem, as_read = fit.inspection.problem, fit.inspection.as_read
    trained = np.flatnonzero(fit.inspection.trained.any(axis=1))
    model.background = Background.fit(
        problem.encoded, trained, problem.labels if problem.classes else problem.y[:, 0]
    )
    targets = problem.classes.cells[problem.labels, None] if problem.classes else problem.y
    prints = fingerprints(as_read.features, targets)
    model.training_rows = TrainingRows.of(problem.rows, prints, tested.rows, tested.scored.outputs)


def build_transform_report(spec: FitSpec, problem: Problem, preprocessor: Preprocessor) -> Outcome:
    model = Model(problem.inputs, [], problem.lag_features, problem.encoder)
    components = find_components(
        spec, problem, preprocessor, Examples.unlabelled(problem.encoded), []
    )
    metrics = Metrics(converged=True, fit_seconds=0.0, explained_variance=None)
    description = describe(spec, problem, components, [])
    return _published(problem, model, components, description, metrics, FitResult())


def _published(
    problem: Problem,
    model: Model,
    components: Components,
    description: Description,
    metrics: Metrics,
    summary: FitResult,
) -> Outcome:
    metrics["explained_variance"] = components.description.get("explained_variance")
    metrics["converged"] &= components.description.get("converged", True)
    metrics["fit_seconds"] += components.seconds
    first_lags = np.unique(problem.lag_features.sources, return_index=True)[1]
    model = replace(
        model,
        reducer=components.operations,
        time_column=problem.time_column,
        drift_reference=fit_reference(problem.features[:, first_lags], problem.inputs),
        description=json.dumps(description, allow_nan=False),
        metrics=json.dumps(metrics, allow_nan=False),
    )
    return Outcome(summary, write_model(model), description, metrics)
