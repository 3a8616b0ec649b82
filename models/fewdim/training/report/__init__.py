"""The end of a fit: the served model with its metrics, its description and its findings."""

import json
from dataclasses import replace

import numpy as np

from fewdim.evaluation.drift import fit_reference
from fewdim.numerics.examples import Examples
from fewdim.reports.fits import Description, FitResult, Metrics
from fewdim.runtime.background import Background
from fewdim.runtime.model import Model
from fewdim.runtime.model_file import write_model
from fewdim.runtime.training_rows import TrainingRows, fingerprints
from fewdim.spec import FitSpec
from fewdim.training.outcome import Outcome
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem import Problem
from fewdim.training.problem.auto_lags import lags_would_help
from fewdim.training.report.components import Components, find_components
from fewdim.training.report.description import describe, describe_network
from fewdim.training.report.findings import score_findings
from fewdim.training.report.finished import FinishedFit
from fewdim.training.report.influence import add_importance
from fewdim.training.report.scores import TestRows, fit_metrics

__all__ = ["FinishedFit", "build_monitor_report", "build_report"]

# The components that `/transform` returns are fitted on at most so many rows.
COMPONENT_ROWS = 100_000


def build_report(request: FitSpec, fit: FinishedFit, summary: FitResult) -> Outcome:
    problem, model = fit.inspection.problem, fit.builder.build_model(fit.served)
    tested = TestRows.of(fit, model)
    metrics = fit_metrics(fit, tested)
    metrics.update(summary)  # type: ignore[typeddict-item]
    add_importance(metrics, fit, model, tested)
    model.test_sample = tested.sample()
    _add_training_rows(model, fit, tested)

    main = next(iter(fit.served.member_trials()))
    rows = fit.inspection.trainable(main.fold.train, main.outputs)
    rows = rows[:: len(rows) // COMPONENT_ROWS + 1]
    y = problem.y[rows][:, main.outputs]
    y = np.log1p(y) if fit.spec.target_transform == "log1p" else y
    examples = Examples(problem.encoded[rows], y, problem.weights[rows], bool(problem.classes))
    preprocessor = Preprocessor(problem.numbers, fit.inspection.spectrum)
    components = find_components(
        fit.spec, problem, preprocessor, examples, fit.results[main].directions
    )

    findings = score_findings(fit, model, tested, metrics)
    inspection = fit.inspection
    is_in_file_order = inspection.is_ordered and np.mean(np.diff(inspection.order) > 0) > 0.5
    found_nothing = any(each["code"].endswith("_than_baseline") for each in findings)
    if not request.lags and (is_in_file_order or found_nothing):
        findings += lags_would_help(problem)
    description = describe(request, fit.spec, problem, model, components, findings)
    describe_network(description, fit, model)
    # Later rows come unlabelled and at every step, so in time order those count here too.
    order = inspection.order if inspection.is_ordered else slice(None)
    usual = problem.usual_series if is_in_file_order else problem.features[order]
    model.drift_reference = fit_reference(usual, problem.inputs)
    return _published(problem, model, components, description, metrics, summary)


def _add_training_rows(model: Model, fit: FinishedFit, tested: TestRows) -> None:
    """What explanations and comparisons need to know of them."""
    problem, as_read = fit.inspection.problem, fit.inspection.as_read
    trained = np.flatnonzero(fit.inspection.trained.any(axis=1))
    model.background = Background.fit(
        problem.encoded,
        trained,
        problem.labels if problem.classes else problem.y[:, 0],
        model.outputs,
    )
    targets = problem.classes.cells[problem.labels, None] if problem.classes else problem.y
    prints = fingerprints(as_read.features, targets)
    sizes = [len(design.split.whole.held_out) for design in fit.scored]
    folds = np.repeat(np.arange(len(sizes)), sizes)
    model.training_rows = TrainingRows.of(
        problem.rows, prints, tested.rows, tested.scored.outputs, folds
    )


def build_monitor_report(
    request: FitSpec, spec: FitSpec, problem: Problem, model: Model, components: Components
) -> Outcome:
    metrics = Metrics(converged=True, fit_seconds=0.0, explained_variance=None)
    description = describe(request, spec, problem, model, components, [])
    model.drift_reference = fit_reference(problem.usual_series, problem.inputs)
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
    model = replace(
        model,
        reducer=components.operations,
        time_column=problem.time_column,
        description=json.dumps(description, allow_nan=False),
        metrics=json.dumps(metrics, allow_nan=False),
    )
    return Outcome(summary, write_model(model), description, metrics)
