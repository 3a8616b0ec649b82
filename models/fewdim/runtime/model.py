"""The one shape of every fitted model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats, is_finite_and_bounded
from fewdim.runtime.background import Background
from fewdim.runtime.classes import Classes
from fewdim.runtime.drift_reference import DriftReference
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.runtime.imputer import MissingVariance
from fewdim.runtime.intervals import Intervals, RowDoubt
from fewdim.runtime.lags import LagFeatures
from fewdim.runtime.monitor import Monitor
from fewdim.runtime.operations import Operation
from fewdim.runtime.training_rows import TrainingRows
from fewdim.schema.columns import Column
from fewdim.schema.time_column import TimeColumn


@dataclass(eq=False)
class Model:
    inputs: list[Column]
    targets: list[Column]
    lag_features: LagFeatures
    encoder: Encoder
    # No members: the model only transforms.
    members: list[Member] = field(default_factory=list)
    # From the encoded row to the main pipeline's components.
    reducer: list[Operation] = field(default_factory=list)
    classes: Classes | None = None
    intervals: Intervals | None = None
    missing_variance: MissingVariance | None = None
    monitor: Monitor | None = None
    drift_reference: DriftReference | None = None
    # Of ordered rows, the date column that they were in order of.
    time_column: TimeColumn | None = None
    background: Background | None = None
    training_rows: TrainingRows | None = None
    # For plots, some test rows' `actual` targets, `outputs` and perhaps `intervals`.
    test_sample: dict[str, Floats] = field(default_factory=dict)
    # JSON, which serving never needs to parse.
    description: str = "{}"
    metrics: str = "{}"

    @cached_property
    def ensemble(self) -> Ensemble:
        return Ensemble(self.members)

    def outputs(self, encoded: Floats) -> Floats:
        """Calibrated probabilities, or predictions in the targets' units."""
        return self.calibrated(self.ensemble(encoded))

    def calibrated(self, raw: Floats) -> Floats:
        """The same, from the members' weighted sum."""
        if self.classes:
            return self.classes.calibrate(raw)
        if self.intervals:
            return np.maximum(raw + self.intervals.offset, self.intervals.floor)
        return raw

    def doubt(self, features: Floats, encoded: Floats) -> RowDoubt:
        return RowDoubt(
            self.monitor.novelty(encoded) if self.monitor else None,
            self.missing_variance(features) if self.missing_variance else None,
        )

    def unusual(self, features: Floats, doubt: RowDoubt) -> Flags:
        assert self.monitor and doubt.novelty is not None  # noqa: PT018
        flags = doubt.novelty > 1
        if not is_finite_and_bounded(features):
            flags |= np.isnan(features).mean(axis=1) > self.monitor.most_missing
        return flags
