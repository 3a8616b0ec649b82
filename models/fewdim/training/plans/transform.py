"""The plan of a fit with no target. There is nothing to try: the reducer is fitted on all rows."""

from collections.abc import Generator

import numpy as np

from fewdim.spec import FitSpec
from fewdim.tables.table import Table
from fewdim.training.checks.spectrum import find_spectrum
from fewdim.training.outcome import Outcome
from fewdim.training.plans.base import Plan, Stage
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem import build_problem
from fewdim.training.report import build_transform_report
from fewdim.training.search.defaults import Defaults
from fewdim.training.trials import Results

DEFAULT_COMPONENTS = 64


class TransformPlan(Plan):
    def __init__(self, table: Table, spec: FitSpec) -> None:
        assert spec.reducer
        self.problem = problem = build_problem(table, spec)
        self.preprocessor = Preprocessor(problem.numbers, find_spectrum(problem))
        defaults = Defaults(problem, self.preprocessor, np.arange(len(problem)), 0)
        reducer = spec.reducer.with_dimension(min(defaults.most_components, DEFAULT_COMPONENTS))
        reducer = defaults.resolve_reducer(
            spec.preprocess or (), spec.scaling or "standard", reducer
        )
        self.spec = spec.model_copy(update={"reducer": reducer})

    def stages(self, results: Results) -> Generator[Stage, None, Outcome]:
        yield from ()
        return build_transform_report(self.spec, self.problem, self.preprocessor)
