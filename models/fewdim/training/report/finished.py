"""All that a fit has produced, once its trials have run."""

from dataclasses import dataclass
from functools import cached_property

from fewdim.spec import FitSpec
from fewdim.training.checks import Inspection
from fewdim.training.design import ModelDesign
from fewdim.training.model import ModelBuilder
from fewdim.training.trials import Results


@dataclass(frozen=True)
class FinishedFit:
    spec: FitSpec  # as recorded, with nothing left to search
    inspection: Inspection
    results: Results
    served: ModelDesign
    scored: list[ModelDesign]  # one for each set of test rows
    inspected: ModelDesign  # the first of those, with the served model's columns and its members
    baselines: list[ModelDesign]  # the tuned ridge regression of each of those

    @cached_property
    def builder(self) -> ModelBuilder:
        test_folds = [design.split.whole for design in self.scored]
        return ModelBuilder(self.spec, self.inspection, self.results, test_folds)
