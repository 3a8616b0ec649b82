"""The plan of a fit with no target: a monitor of normal rows, and the reducer if one is named."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from fewdim.calibration.monitor import MonitorSettings, fit_monitor
from fewdim.numerics.examples import Examples
from fewdim.runtime.model import Model
from fewdim.runtime.monitor import Monitor
from fewdim.spec import FitSpec, NoReducer
from fewdim.tables.table import Table
from fewdim.training.checks.cleaning import without_wild_cells
from fewdim.training.checks.spectrum import find_spectrum
from fewdim.training.outcome import Outcome
from fewdim.training.plans.base import Plan, Stage
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem import Problem, build_problem
from fewdim.training.problem.times import read_dates, time_of_order
from fewdim.training.report import build_monitor_report
from fewdim.training.report.components import Components, find_components
from fewdim.training.search.defaults import Defaults
from fewdim.training.trials import Results

DEFAULT_COMPONENTS = 64
# Limits come from so many runs of rows, each held out in turn. Shuffled rows would have their
# neighbours in the fit, and give limits that a later day passes too often.
BLOCKS = 5


class MonitorPlan(Plan):
    def __init__(self, table: Table, spec: FitSpec) -> None:
        problem = build_problem(table, spec)
        time = problem.time_column or time_of_order(read_dates(table, table.columns), None)
        self.problem = problem = replace(problem, time_column=time)
        self.preprocessor = Preprocessor(problem.numbers, find_spectrum(problem))
        defaults = Defaults(problem, self.preprocessor, np.arange(len(problem)), 0)
        self._most_components = min(defaults.most_components, DEFAULT_COMPONENTS)
        reducer = (spec.reducer or NoReducer()).with_dimension(self._most_components)
        reducer = defaults.resolve_reducer(
            spec.preprocess or (), spec.scaling or "standard", reducer
        )
        self.request, self.spec = spec, spec.model_copy(update={"reducer": reducer})

    def stages(self, results: Results) -> Generator[Stage, None, Outcome]:
        yield from ()
        spec, problem = self.spec, self.problem
        examples = Examples.unlabelled(problem.encoded)
        components = find_components(spec, problem, self.preprocessor, examples, [])
        # One mistyped cell among the normal rows would blind the monitor to its column.
        normal = problem if spec.keep_outliers else without_wild_cells(problem)[0]
        model = Model(problem.inputs, [], problem.lag_features, problem.encoder)
        model.monitor = self._monitor(normal, components)
        return build_monitor_report(self.request, spec, normal, model, components)

    def _monitor(self, normal: Problem, components: Components) -> Monitor:
        spec, problem = self.spec, self.problem
        assert spec.reducer
        is_clean = normal.features is problem.features
        encoded = problem.encoded if is_clean else problem.encoder(normal.features)
        count = components.description.get("components", self._most_components)
        settings = MonitorSettings(
            spec.false_alarms,
            width=len(problem.numbers) or None,
            components=count
            if spec.reducer.type == "pca" and count < self._most_components
            else None,
            ica=components.operations if spec.reducer.type == "ica" else [],
            dynamic=spec.lags == "auto",
        )
        steps, watched = spec.preprocess or (), encoded[:, : settings.width]
        treatments = self.preprocessor.fit(steps, "standard", watched).treatments if steps else []
        missing = np.isnan(problem.features).mean(axis=1)
        blocks = np.array_split(np.arange(len(encoded)), BLOCKS)
        return fit_monitor(encoded, missing, blocks, treatments, settings)
