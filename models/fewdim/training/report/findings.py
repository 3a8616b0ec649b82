"""What a careful colleague would point out about a model's score."""

from collections.abc import Iterator

import numpy as np

from fewdim.arrays import Floats
from fewdim.evaluation.confidence import MIN_CLUSTERS
from fewdim.evaluation.scored import Scored
from fewdim.findings import Finding, finding
from fewdim.reports.fits import Metrics
from fewdim.runtime.model import Model
from fewdim.training.report.far_rows import influential_rows
from fewdim.training.report.finished import FinishedFit
from fewdim.training.report.influence import reliance_findings
from fewdim.training.report.scores import TestRows

# A difference counts if it is this many standard errors from 0.
CLEAR = 2.0


def score_findings(
    fit: FinishedFit, model: Model, tested: TestRows, metrics: Metrics
) -> list[Finding]:
    validation = metrics["validation"]
    message = (
        f"The test scores come from {validation['test_rows']:,} of the rows, each answered by a "
        "model that was chosen and trained without it. The served model was then refitted on "
        f"{validation['served_rows']:,} rows."
    )
    findings = [finding("how_scored", message)]
    if validation["test_groups"] < MIN_CLUSTERS:
        message = (
            "Too few distinct rows or groups were tested to say how far the scores may vary. "
            "`validation.folds` tests them all."
        )
        findings.append(finding("few_test_groups", message))
    findings += _against_baselines(fit, tested, metrics)
    findings += influential_rows(fit.inspection.problem, tested.rows, tested.scored)
    if model.classes and fit.spec.threshold and model.classes.threshold is None:
        message = "The positive class has too few rows to choose a threshold on, so none is set."
        findings.append(finding("no_threshold", message))
    if not metrics["converged"]:
        message = "The network was still improving at its end. Longer training may help."
        findings.append(finding("not_converged", message))
    return findings


def _against_baselines(fit: FinishedFit, tested: TestRows, metrics: Metrics) -> Iterator[Finding]:
    naive, linear = (_gain(fit, tested, rival) for rival in (tested.naive, tested.linear))
    metrics["against_linear_baseline"] = (
        "better" if linear > CLEAR else "worse" if linear < -CLEAR else "level"
    )
    method = metrics["baseline"]["method"]
    if naive < -CLEAR:
        yield finding("worse_than_baseline", f"The model is worse than the {method}.")
    elif naive <= CLEAR:
        yield finding(
            "no_better_than_baseline", f"The model is not clearly better than the {method}."
        )
    else:
        yield from reliance_findings(fit, metrics["importance"])


def _gain(fit: FinishedFit, tested: TestRows, rival: Scored) -> float:
    """By how many standard errors the model's loss is below a rival's, group by group."""
    groups = np.unique(tested.groups, return_inverse=True)[1]
    if groups.max() + 1 < MIN_CLUSTERS:
        groups = np.arange(len(groups))
    gains = np.bincount(groups, _losses(fit, tested, rival) - _losses(fit, tested, tested.scored))
    return float(gains.mean() / (gains.std() + 1e-300) * np.sqrt(len(gains) - 1))


def _losses(fit: FinishedFit, tested: TestRows, scored: Scored) -> Floats:
    """A regression's absolute error, which a few far rows sway less; or the Brier score."""
    problem = fit.inspection.problem
    squares = np.nan_to_num(scored.outputs - scored.actual) ** 2 @ problem.loss_scale
    return np.asarray(
        squares * problem.weights[tested.rows] if problem.classes else np.sqrt(squares)
    )
