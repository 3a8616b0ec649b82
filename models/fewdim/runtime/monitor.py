"""Measures how unlike the training rows a row is."""

from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.errors import InputError
from fewdim.runtime.operations import Operation, Scale, in_blocks, product, run, squared_lengths

# In the order of the columns of `Monitor.statistics`.
STATISTICS = ("t2", "q", "ica")
# The false-alarm rates at which a monitor stores its limit, ascending.
RATES = np.array([1e-9, 1e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5])


@dataclass(eq=False)
class Dynamics:
    """How the principal components move from one row to the next, as an autoregression."""

    coefficients: Floats  # (lags, components, components)
    whitening: Floats  # (components, components), of what the autoregression leaves unexplained
    smoothing: Floats  # the weights of a row and of those before it, which add up to 1
    # The usual T2 of the components and of the residuals. They stand in for rows not sent.
    usual: Floats

    @property
    def history(self) -> int:
        """How many earlier rows enter a row's T2."""
        return len(self.coefficients) + len(self.smoothing) - 1

    def residuals(self, components: Floats) -> Floats:
        """Whitened. They are zero for the first rows, which have too little past."""
        lags, residuals = len(self.coefficients), components.copy()
        for lag, weight in enumerate(self.coefficients, 1):
            residuals[lag:] -= components[:-lag] @ weight
        residuals[:lags] = 0
        return residuals @ self.whitening

    def t2(self, static_t2: Floats, components: Floats) -> Floats:
        """The T2 of the components plus that of the residuals, smoothed over the latest rows."""
        moving = (self.residuals(components) ** 2).sum(axis=1)
        moving[: len(self.coefficients)] = self.usual[1]
        usual = self.usual.sum()
        return np.asarray(usual + self.smooth(static_t2 + moving - usual))

    def smooth(self, values: Floats) -> Floats:
        smoothed = values * self.smoothing[0]
        for lag, weight in enumerate(self.smoothing[1:], 1):
            smoothed[lag:] += weight * values[:-lag]
        return np.asarray(smoothed)


@dataclass(eq=False)
class ComponentRanges:
    """The usual range of each independent component. T2 alone would take them all as Gaussian."""

    reducer: list[Operation]  # from the encoded row
    bounds: Floats  # (3, components): the low end, the median and the high end

    def __call__(self, encoded: Floats) -> Floats:
        """Each component's squared distance from its median, where the range's end is 1."""
        low, median, high = self.bounds
        apart = run(self.reducer, encoded) - median
        return np.asarray((apart / np.where(apart > 0, high - median, median - low)) ** 2)


@dataclass(eq=False)
class Monitor:
    """Hotelling's T2 inside its own principal components, and the squared residual Q outside them.

    With `dynamics`, the rows of one call are taken as consecutive, oldest first.
    """

    scale: Scale  # of what it watches
    axes: Floats  # (columns, components)
    variances: Floats
    limits: Floats  # of each statistic
    most_missing: float  # the share of a row's cells that may be missing
    # A blank spectrum can pass for a dim one, until it is corrected for scatter.
    treatment: list[Operation] = field(default_factory=list)
    # The share of normal rows that pass the limits, and the novelty that each of RATES passes.
    false_alarms: float = 0.01
    novelty_by_rate: Floats | None = None
    dynamics: Dynamics | None = None
    ranges: ComponentRanges | None = None

    @cached_property
    def width(self) -> int:
        """How many leading encoded columns it watches: as they are, and again as treated."""
        return len(self.axes) // (2 if self.treatment else 1)

    @property
    def history(self) -> int:
        return self.dynamics.history if self.dynamics else 0

    def __call__(self, encoded: Floats) -> Flags:
        return self.novelty(encoded) > 1

    def novelty(self, encoded: Floats) -> Floats:
        """For each row, the largest of its statistics as a multiple of that statistic's limit."""
        statistics = np.ascontiguousarray(self.statistics(encoded).T)
        novelty: Floats = np.maximum.reduce(statistics / self.limits[:, None])
        return novelty

    def statistics(self, encoded: Floats) -> Floats:
        """(rows, 2): T2 and Q. With `ranges`, a third column has the furthest component."""
        statistics = in_blocks(self._t2_and_q, encoded)
        if self.dynamics:
            statistics[:, 0] = self.dynamics.t2(statistics[:, 0], self.components(encoded))
        if self.ranges:
            return np.column_stack([statistics, self.ranges(encoded).max(axis=1)])
        return statistics

    def components(self, encoded: Floats) -> Floats:
        return self._scaled(encoded) @ self._axes

    def limit_factor(self, false_alarms: float) -> float:
        """What to multiply the limits by, so that this share of normal rows passes them."""
        if not RATES[0] <= false_alarms <= RATES[-1]:
            raise InputError(
                f"`false_alarms` must lie between {RATES[0]:g} and {RATES[-1]:g}, such as 0.001, "
                f"not {false_alarms}."
            )
        if self.novelty_by_rate is None:
            raise InputError(
                "This model is from an earlier fewdim, and its limits cannot be moved. Leave "
                "`false_alarms` out, or fit the model again."
            )
        rates = np.log([false_alarms, self.false_alarms])
        wanted, own = np.interp(rates, np.log(RATES), self.novelty_by_rate)
        return float(wanted / own)

    def blame(self, encoded: Floats) -> Floats:
        """For each column, how far T2 and Q would fall if that column alone were put right.

        These are reconstruction-based contributions (Alcala and Qin, 2009).
        """
        x, axes, (t2_limit, q_limit) = self._scaled(encoded), self._axes, self.limits[:2]
        components, (gains, curvature) = product(x, axes), self._gains_and_curvature
        pull = product(components * gains, axes.T) + x / q_limit
        if self.dynamics:
            back = axes @ self.dynamics.whitening
            pull += self.dynamics.residuals(components) @ back.T / t2_limit
            curvature = curvature + (back**2).sum(axis=1) / t2_limit
        falls: Floats = pull**2 / curvature
        if self.dynamics:
            falls = self.dynamics.smooth(falls)
        return np.maximum(falls[:, : self.width], falls[:, -self.width :])

    @cached_property
    def _gains_and_curvature(self) -> tuple[Floats, Floats]:
        """Of the sum of T2 and Q, each over its limit: by component, and by column."""
        gains = 1 / (self.variances * self.limits[0]) - 1 / self.limits[1]
        return gains, self._axes**2 @ gains + 1 / self.limits[1]

    @cached_property
    def _axes(self) -> Floats:
        """The file holds them in single precision."""
        return self.axes.astype(np.float64)

    @cached_property
    def _weights(self) -> Floats:
        """From the squared components to T2, and to what they take off Q."""
        return np.column_stack([1 / self.variances, -np.ones_like(self.variances)])

    def _scaled(self, encoded: Floats) -> Floats:
        return self.scale(watch(self.treatment, encoded[:, : self.width]))

    @cached_property
    def _parts(self) -> list[tuple[list[Operation], Floats]]:
        """The steps and the axes of the columns as they are, and as treated."""
        parts: list[tuple[list[Operation], Floats]] = []
        for start in range(0, len(self.axes), self.width):
            own = slice(start, start + self.width)
            scale = Scale(self.scale.weight[:, own], self.scale.bias[:, own])
            parts.append(([*self.treatment, scale] if start else [scale], self._axes[own]))
        return parts

    def _t2_and_q(self, encoded: Floats) -> Floats:
        found = []
        for steps, axes in self._parts:
            x = run(steps, encoded[:, : self.width])
            found.append((product(x, axes), squared_lengths(x)))
        components, lengths = (reduce(np.add, parts) for parts in zip(*found, strict=True))
        components *= components
        statistics = product(components, self._weights)
        statistics[:, 1] += lengths
        return statistics


def watch(treatment: list[Operation], columns: Floats) -> Floats:
    return np.hstack([columns, run(treatment, columns)]) if treatment else columns
