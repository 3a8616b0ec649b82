"""What is to be learned, and from what."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.calibration.imputation import fit_encoder
from fewdim.findings import Finding
from fewdim.reports.fits import InputDelay
from fewdim.runtime.classes import Classes
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.lags import LagFeatures
from fewdim.schema.columns import Column
from fewdim.schema.time_column import TimeColumn


@dataclass(frozen=True, eq=False)
class Series:
    inputs: list[Column]
    values: Floats
    kept: Flags  # False for a row that the request excludes


@dataclass(frozen=True, eq=False)
class Problem:
    inputs: list[Column]
    targets: list[Column]
    lag_features: LagFeatures
    rows: Ints  # of the table: those with a target and enough history
    features: Floats  # (rows, features): each input at each of its lags
    y: Floats  # (rows, outputs): one-hot for classes; NaN where a row lacks one of several targets
    weights: Floats
    classes: Classes | None
    time_column: TimeColumn | None
    findings: list[Finding]
    # Every row of the table, if `rows` are only some of them.
    whole: Series | None
    # Those that `lags: "auto"` found.
    delays: list[InputDelay]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> list[Column]:
        """The column behind each feature."""
        return [self.inputs[source] for source in self.lag_features.sources.tolist()]

    @cached_property
    def numbers(self) -> list[Column]:
        """The same for the features that are numbers, which lead the encoded row."""
        return [column for column in self.columns if not column.coded]

    @property
    def series(self) -> Floats:
        """The inputs in every row of the table, labelled or not, and without lags."""
        if not self.whole:
            return self.features
        places = {column.name: place for place, column in enumerate(self.whole.inputs)}
        return self.whole.values[:, [places[column.name] for column in self.inputs]]

    @property
    def usual_series(self) -> Floats:
        """The same without the excluded rows."""
        return self.series[self.whole.kept] if self.whole else self.features

    @cached_property
    def encoder(self) -> Encoder:
        """One for every split, since it never looks at the target."""
        return fit_encoder(self.features, self.columns)

    @property
    def width(self) -> int:
        """Of an encoded row."""
        return len(self.encoder.features)

    @cached_property
    def encoded(self) -> Floats:
        return self.encoder(self.features)

    @cached_property
    def loss_scale(self) -> Floats:
        """Puts the squared errors of several targets on one scale."""
        outputs = self.y.shape[1]
        return np.ones(outputs) if self.classes else 1 / (np.nanvar(self.y, axis=0) * outputs)

    @cached_property
    def labels(self) -> Ints:
        labels: Ints = self.y.argmax(axis=1)
        return labels
