"""Which of two models is better, by their losses on the same labelled rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import stats

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import CellError, InputError
from fewdim.evaluation.labelled import RowSource, score_rows
from fewdim.evaluation.metrics import score
from fewdim.evaluation.scored import Scored
from fewdim.findings import Finding, finding, messages
from fewdim.reports.questions import Comparison, ComparisonMetric
from fewdim.reports.scores import Range
from fewdim.runtime.predictor import Predictor
from fewdim.runtime.training_rows import Fingerprints, fingerprints
from fewdim.schema.cell import listed
from fewdim.schema.columns import Cells, Column
from fewdim.schema.rows import RowReader

CLASS_METRICS: tuple[ComparisonMetric, ...] = ("brier", "log_loss", "accuracy")
REGRESSION_METRICS: tuple[ComparisonMetric, ...] = ("rmse", "mae")
MIN_ROWS, MIN_CLUSTERS = 8, 4
# Two fits of one request differ by their seeds alone, and enough rows would show even that. So a
# model is better only if its loss is lower by this share at the least.
MARGIN = 0.02
# A run of rows counts as one draw if it is this many times as long as their differences persist.
RUN_PER_PERSISTENCE = 4


@dataclass(frozen=True)
class _Entrant:
    """One model's answers, with those for its own training rows replaced by held-out ones."""

    name: str
    predictor: Predictor
    scored: Scored
    rows: Ints
    fingerprints: Fingerprints
    trained: Flags
    usable: Flags  # False for a training row that has no held-out answer.

    @classmethod
    def on(cls, name: str, predictor: Predictor, cells: Cells) -> Self:
        model = predictor.model
        scored, rows = score_rows(predictor, cells)
        values, labels = np.hsplit(cells.values, [len(model.inputs)])
        prints = fingerprints(model.lag_features(values)[rows - predictor.history], labels[rows])
        trained, usable = np.zeros(len(rows), bool), np.ones(len(rows), bool)
        if model.training_rows and (trained := model.training_rows.has(prints)).any():
            held_out = model.training_rows.answers(prints)
            held_out += model.intervals.offset if model.intervals else 0.0
            usable = ~trained | ~np.isnan(held_out[:, 0])
            fresh = scored.outputs[:, : held_out.shape[1]]
            outputs = np.where(np.isnan(held_out), fresh, held_out)
            scored = Scored.of(model, outputs, scored.actual)
        return cls(name, predictor, scored, rows, prints, trained, usable)

    def on_rows(self, rows: Ints) -> Scored:
        return self.scored.take(np.searchsorted(self.rows, rows))

    def folds(self, rows: Ints) -> Ints:
        """Numbers the folds whose models answered. All other rows count as one more."""
        record, prints = self.predictor.model.training_rows, self.fingerprints
        folds = record.folds(prints) if record else np.zeros(len(prints), int)
        return np.unique(folds[np.searchsorted(self.rows, rows)], return_inverse=True)[1]


def compare(
    model: Predictor,
    against: Predictor,
    labelled: Any,
    *,
    names: tuple[str, str] = ("model", "against"),
    metric: ComparisonMetric | None = None,
    group: str | None = None,
) -> Comparison:
    """Scores both on `labelled`: rows as `predict` takes them, or a `RowSource`.

    `group` names a column whose rows err together; by default the one that validation used.
    """
    read: RowSource = labelled if callable(labelled) else lambda reader: reader.read(labelled)
    metric = _checked_metric(model, against, metric)
    cells = [read(model.labelled), read(against.labelled)]
    if len(cells[0].values) != len(cells[1].values):
        raise InputError("The two models find other rows in this file. Upload it as a data set.")
    first, second = map(_Entrant.on, names, (model, against), cells, strict=True)
    rows = np.intersect1d(first.rows[first.usable], second.rows[second.usable])
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"A comparison needs {MIN_ROWS} labelled rows that both models can be scored on "
            f"fairly; there are {len(rows)}. Send more rows that neither was fitted on."
        )
    findings = [*_training_findings(first), *_training_findings(second)]
    if (times := cells[0].times) is not None:
        rows = rows[np.argsort(times[rows], kind="stable")]
    ours, theirs = first.on_rows(rows), second.on_rows(rows)
    losses = _losses(ours, metric), _losses(theirs, metric)
    differences = losses[0] - losses[1]

    groups = _read_groups(read, group, (model, against), findings)
    copies = first.fingerprints[np.searchsorted(first.rows, rows)]
    clusters = _clusters(differences, copies if groups is None else groups[rows])
    scores, ends = _scores_and_range(metric, losses, clusters)
    # A fold's answers share the luck of its fit, which says nothing about the served model.
    for folds in (first.folds(rows), second.folds(rows)):
        if ends and (by_fold := _scores_and_range(metric, losses, folds)[1]):
            ends = [min(ends[0], by_fold[0]), max(ends[1], by_fold[1])]
    return Comparison(
        model=names[0],
        against=names[1],
        rows=len(rows),
        metric="relative_" + metric if len(model.targets) > 1 else metric,
        score=scores[0],
        against_score=scores[1],
        difference=scores[0] - scores[1],
        range=ends,
        better=_verdict(names, metric, scores, ends, findings),
        independent_rows=int(clusters.max()) + 1,
        trained_rows=int(first.trained.sum()),
        against_trained_rows=int(second.trained.sum()),
        scores=score(model.model, ours),
        against_scores=score(against.model, theirs),
        notes=messages(findings),
        findings=findings,
    )


def _checked_metric(
    model: Predictor, against: Predictor, metric: ComparisonMetric | None
) -> ComparisonMetric:
    if not (model.targets and against.targets):
        raise InputError("A model that was fitted with no target has no score to compare.")
    ours, theirs = ([target.name for target in each.targets] for each in (model, against))
    if ours != theirs:
        raise InputError(f"One model predicts {listed(ours)} and the other {listed(theirs)}.")
    if bool(model.model.classes) != bool(against.model.classes):
        raise InputError("One model is a classifier and the other a regression.")
    metrics = CLASS_METRICS if model.model.classes else REGRESSION_METRICS
    if metric not in (None, *metrics):
        raise InputError(f"These models can be compared by {listed(metrics)}, not {metric!r}.")
    return metric or metrics[0]


def _losses(scored: Scored, metric: ComparisonMetric) -> Floats:
    """One for each row. Several targets are each divided by their spread, then averaged."""
    if metric == "accuracy":
        return 1.0 - scored.hits
    if metric == "log_loss":
        return scored.log_losses
    misses = scored.outputs - scored.actual
    if metric == "brier":
        return np.asarray((misses**2).sum(axis=1))
    if misses.shape[1] > 1:
        spreads = np.ma.masked_invalid(scored.actual).std(axis=0).filled(0)
        misses = misses / np.where(spreads > 0, spreads, 1.0)
    return np.asarray(np.nanmean(misses**2 if metric == "rmse" else np.abs(misses), axis=1))


def _read_groups(
    read: RowSource, given: str | None, models: tuple[Predictor, ...], findings: list[Finding]
) -> Floats | None:
    used = (each.metrics.get("validation", {}) for each in models)
    name = given or next((v["column"] for v in used if v.get("type") == "group"), None)
    if name is None:
        return None
    try:
        cells = read(
            RowReader(
                [*models[0].labelled.columns, Column(name, "category", hashed=True)], labelled=True
            )
        )
    except InputError as error:
        if given or isinstance(error, CellError):
            raise
        message = (
            f"The rows lack {name!r}, which grouped the training rows. If several of them are of "
            "one group, send that column too, or the range is too narrow."
        )
        findings.append(finding("groups_not_sent", message, columns=[name]))
        return None
    groups = cells.values[:, -1]
    return np.where(np.isnan(groups), -1.0 - np.arange(len(groups)), groups)


def _clusters(differences: Floats, groups: Floats | Fingerprints) -> Ints:
    """Numbers the sets of rows that count as independent draws.

    A group stays whole. Where neighbouring groups resemble each other, as they do in time order,
    so does each run of them.
    """
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    in_order = np.argsort(np.argsort(first))[inverse]
    persistence = _persistence(np.bincount(in_order, differences - differences.mean()))
    run = 1 + RUN_PER_PERSISTENCE * (persistence - 1)
    count = min(len(first), max(MIN_CLUSTERS, int(len(first) / run)))
    return np.asarray(in_order * count // len(first))


def _persistence(centred: Floats) -> float:
    """The integrated autocorrelation time, summed as far as the correlation stays positive."""
    if not centred.any():
        return 1.0
    spectrum = np.abs(np.fft.rfft(centred / np.abs(centred).max(), 2 * len(centred))) ** 2
    covariances = np.fft.irfft(spectrum)[: len(centred)]
    correlations = covariances[1:] / covariances[0]
    return float(1 + 2 * correlations[np.logical_and.accumulate(correlations > 0)].sum())


def _scores_and_range(
    metric: ComparisonMetric, losses: tuple[Floats, Floats], clusters: Ints
) -> tuple[list[float], Range | None]:
    """Both scores, and the 95% range of the first minus the second, by Student's t."""
    scores, differences = [float(each.mean()) for each in losses], losses[0] - losses[1]
    per_loss = 1.0
    if metric == "accuracy":
        scores, per_loss = [1 - each for each in scores], -1.0
    elif metric == "rmse":
        scores = [each**0.5 for each in scores]
        per_loss = 1 / (sum(scores) or 1.0)  # a - b = (a^2 - b^2) / (a + b)
    if (count := clusters.max() + 1) < MIN_CLUSTERS:
        return scores, None
    sums = np.bincount(clusters, differences - differences.mean())
    error = np.sqrt(sums @ sums * count / (count - 1)) / len(differences)
    reach = stats.t.ppf(0.975, count - 1) * error
    return scores, sorted(float(per_loss * (differences.mean() + end)) for end in (-reach, reach))


def _verdict(
    names: tuple[str, str],
    metric: ComparisonMetric,
    scores: list[float],
    ends: Range | None,
    findings: list[Finding],
) -> str | None:
    if ends is None:
        message = f"The rows form fewer than {MIN_CLUSTERS} groups, too few to tell models apart."
        findings.append(finding("too_few_groups", message))
        return None
    if ends[0] <= 0 <= ends[1]:
        return None
    losses = [1 - each for each in scores] if metric == "accuracy" else scores
    if min(map(abs, ends)) < MARGIN * max(losses):
        message = (
            f"The scores differ, but perhaps by under {MARGIN:.0%} of the error. Another seed can "
            "do as much, so neither model is called better."
        )
        findings.append(finding("small_difference", message))
        return None
    return names[int(np.argmin(losses))]


def _training_findings(entrant: _Entrant) -> list[Finding]:
    if (record := entrant.predictor.model.training_rows) is None:
        message = (
            f"{entrant.name} keeps no record of its training rows. If any are among these, its "
            "score is too good. Fit it again to have them recognised."
        )
        return [finding("training_rows_unknown", message)]
    if not entrant.trained.any():
        return []
    if record.known_share < 1:
        raise InputError(
            f"{entrant.name} was trained on some of these rows, and on too many in all to tell "
            "each of them. Send rows that neither model was fitted on."
        )
    message = (
        f"{entrant.name} was trained on {entrant.trained.sum():,} of these rows. They are scored "
        "by the answers that they got while they were held out of its fit."
    )
    if dropped := np.count_nonzero(~entrant.usable):
        message += f" {dropped:,} have no such answer, and are left out."
    return [finding("trained_rows", message, rows=entrant.rows[entrant.trained])]
