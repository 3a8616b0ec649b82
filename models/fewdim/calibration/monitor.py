"""Fits a monitor. Its limits come from rows outside the fit, since those inside look too normal."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.calibration.dynamics import choose_lags, fit_dynamics
from fewdim.numerics.axes import principal_axes
from fewdim.numerics.scaling import standardiser
from fewdim.runtime.monitor import RATES, ComponentRanges, Monitor, watch
from fewdim.runtime.operations import Operation, run

FALSE_ALARMS = 0.01
# A longer table is sampled down to about this many cells, but keeps so many rows.
MAX_CELLS = 2_000_000
MIN_SAMPLED_ROWS = 1000
ROWS_PER_COMPONENT = 5
# The most components, and the least variance of one. Weaker axes are left to Q: one over a tiny
# variance is mostly noise. A dynamic monitor smooths that noise, and so can use more of them.
STATIC_COMPONENTS = (48, 1e-3)
DYNAMIC_COMPONENTS = (64, 1e-5)
# No statistic's limit is lower, so that the rounding of a value raises no alarm.
MIN_LIMITS = np.array([1.0, 1e-4, 1.0])
# The statistics are put on one scale by this quantile of each.
BALANCING_QUANTILE = 0.99
# The quantiles that are the ends of an independent component's range, and its median.
RANGE_QUANTILES = (0.01, 0.5, 0.99)
# A row with more of its cells missing is unusual, unless that was common in training.
MOST_MISSING = 0.5
# Past the largest held-out score, the tail falls off as it does in this top share of them.
TAIL = 0.1


@dataclass(frozen=True)
class MonitorSettings:
    false_alarms: float = FALSE_ALARMS
    # How many leading encoded columns to watch; by default all.
    width: int | None = None
    # How many principal components T2 covers; by default all that the rows can support.
    components: int | None = None
    # From the encoded row to independent components, each of which is then watched too.
    ica: list[Operation] = field(default_factory=list)
    # Whether the rows are consecutive in time, so that their dynamics can be watched.
    dynamic: bool = False


def fit_monitor(
    encoded: Floats,
    missing: Floats,
    folds: Sequence[Ints],
    treatment: list[Operation],
    settings: MonitorSettings | None = None,
) -> Monitor:
    """`missing` is each row's share of missing cells, and `folds` are the rows to hold out in turn.

    A dynamic monitor needs each fold to be a run of consecutive rows.
    """
    settings = settings or MonitorSettings()
    fitter = _Fitter(encoded, treatment, settings)
    every_row = np.arange(len(encoded))
    held_out = np.concatenate([fitter.held_out(np.delete(every_row, f), f) for f in folds])

    least = MIN_LIMITS[: held_out.shape[1]]
    scales = np.maximum(np.quantile(held_out, BALANCING_QUANTILE, axis=0), least)
    # The lower bound keeps the limits apart from zero where all rows are alike.
    scores = np.maximum((held_out / scales).max(axis=1), 1e-6)
    by_rate = _upper_quantiles(scores, RATES)
    own = np.interp(np.log(settings.false_alarms), np.log(RATES), by_rate)
    return replace(
        fitter.fit(every_row),
        limits=np.maximum(scales * own, least),
        most_missing=max(MOST_MISSING, float(np.quantile(missing, 1 - FALSE_ALARMS / 2))),
        false_alarms=settings.false_alarms,
        novelty_by_rate=by_rate / own,
    )


class _Fitter:
    """Fits a monitor that has no limits yet on any part of the rows."""

    def __init__(
        self, encoded: Floats, treatment: list[Operation], settings: MonitorSettings
    ) -> None:
        self.encoded, self.treatment, self.settings = encoded, treatment, settings
        self.watched = watch(treatment, encoded[:, : settings.width])
        rows = len(encoded)
        self.stride = max(1, min(self.watched.size // MAX_CELLS + 1, rows // MIN_SAMPLED_ROWS))
        self.sources = run(settings.ica, encoded) if settings.ica else None
        self.lags = 0
        if settings.dynamic:
            self.lags = choose_lags(self.fit(np.arange(rows)).components(encoded))

    def held_out(self, rest: Ints, fold: Ints) -> Floats:
        """The statistics of a fold's rows, by a monitor of the rest."""
        monitor = self.fit(rest)
        if not monitor.dynamics:
            return monitor.statistics(self.encoded[fold[:: self.stride]])
        start = max(0, fold[0] - monitor.history)
        return monitor.statistics(self.encoded[start : fold[-1] + 1])[fold - start]

    def fit(self, rows: Ints) -> Monitor:
        x = self.watched[rows[:: self.stride]]
        scale = standardiser(x)
        axes = principal_axes(scale(x))
        most, least_variance = DYNAMIC_COMPONENTS if self.settings.dynamic else STATIC_COMPONENTS
        supported = min(most, len(self.encoded) // ROWS_PER_COMPONENT)
        strong = int(np.count_nonzero(axes.variances > least_variance))
        kept = max(1, min(strong, self.settings.components or supported))
        directions = axes.directions(kept).T.astype(np.float32, order="C")
        monitor = Monitor(scale, directions, axes.variances[:kept], np.ones(2), 1.0, self.treatment)
        if self.sources is not None:
            monitor.ranges = ComponentRanges(self.settings.ica, _bounds(self.sources[rows]))
        if self.lags:
            components = monitor.components(self.encoded)
            monitor.dynamics = fit_dynamics(components, monitor.variances, rows, self.lags)
        return monitor


def _bounds(sources: Floats) -> Floats:
    low, median, high = np.quantile(sources, RANGE_QUANTILES, axis=0)
    # A component that mostly stands still, such as a switch, still needs room on both sides.
    room = sources.std(axis=0) / 2 + 1e-9
    return np.array([np.minimum(low, median - room), median, np.maximum(high, median + room)])


def _upper_quantiles(scores: Floats, rates: Floats) -> Floats:
    """The score that a new row passes with each probability, even one too small to be seen."""
    top = scores[scores >= np.quantile(scores, 1 - TAIL, method="lower")]
    unseen = -np.log(rates * (len(scores) + 1)).clip(max=0) * (top.mean() - top.min())
    return np.asarray(np.quantile(scores, 1 - rates, method="weibull") + unseen)
