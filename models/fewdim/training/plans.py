"""From a request to its plan, and the two calls that run one without a service."""

from typing import Any

from fewdim.arrays import Plain
from fewdim.runtime.predictor import Predictor
from fewdim.spec import FitSpec, SweepSpec
from fewdim.tables.reader import read_frame
from fewdim.tables.table import Table
from fewdim.training.fit import FitPlan, TransformPlan
from fewdim.training.plan import Outcome, Plan, Round
from fewdim.training.sweep import SweepPlan

__all__ = ["Outcome", "Plan", "Round", "fit", "make_plan", "sweep"]


def make_plan(table: Table, spec: FitSpec | SweepSpec) -> Plan:
    """Raises InputError, before any training, if the request cannot work on this table."""
    if isinstance(spec, SweepSpec):
        return SweepPlan(table, spec)
    return FitPlan(table, spec) if spec.targets else TransformPlan(table, spec)


def fit(table: Any, **settings: Any) -> Predictor:
    """Fits a Table or a DataFrame in this process. The settings are those of `FitSpec`."""
    return Predictor(make_plan(_as_table(table), FitSpec(**settings)).complete().model or b"")


def sweep(table: Any, **settings: Any) -> Plain:
    """The same for a sweep, with the settings of `SweepSpec`."""
    return make_plan(_as_table(table), SweepSpec(**settings)).complete().result


def _as_table(table: Any) -> Table:
    return table if isinstance(table, Table) else read_frame(table)
