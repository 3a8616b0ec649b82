"""From a request to its plan, and the two calls that run one without a service."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

from fewdim.reports.fits import SpecJson
from fewdim.reports.jobs import SweepResult
from fewdim.runtime.predictor import Predictor
from fewdim.spec import FitSpec, SweepSpec
from fewdim.tables.reader import as_table
from fewdim.tables.table import Table
from fewdim.training.checks import inspect_rows
from fewdim.training.outcome import Outcome
from fewdim.training.plans.base import Plan, Round
from fewdim.training.plans.fitting import FitPlan
from fewdim.training.plans.monitor import MonitorPlan
from fewdim.training.plans.selection import SelectionPlan
from fewdim.training.plans.sweeping import SweepPlan
from fewdim.training.problem import build_problem
from fewdim.training.splits import make_splits

__all__ = ["Outcome", "Plan", "Round", "fit", "make_plan", "sweep"]


def make_plan(table: Table, spec: FitSpec | SweepSpec) -> Plan:
    """Raises InputError, before any training, if the request cannot work on this table."""
    if isinstance(spec, SweepSpec):
        return SweepPlan(table, spec)
    if not spec.targets:
        return MonitorPlan(table, spec)
    inspection = inspect_rows(table, build_problem(table, spec), spec)
    plan = SelectionPlan if spec.max_features else FitPlan
    return plan(spec, inspection, make_splits(inspection, spec.seed))


def fit(
    table: Any,
    *,
    target: str | Sequence[str] | None = None,
    task: Literal["classification", "regression"] | None = None,
    features: str | Sequence[str] | None = None,
    ignore: str | Sequence[str] = (),
    reducer: str | SpecJson | None = None,
    network: str | SpecJson | None = None,
    validation: str | Mapping[str, Any] | None = None,
    effort: Literal["quick", "normal", "thorough"] = "normal",
    seed: int = 0,
    **settings: Any,
) -> Predictor:
    """Fits a Table or a DataFrame in this process. What is left out is chosen by search.

    The further `settings` are the other fields of `fewdim.spec.FitSpec`. A setting that is unknown,
    or cannot work on this table, raises InputError.
    """
    spec = FitSpec.of(
        target=target,
        task=task,
        features=features,
        ignore=ignore,
        reducer=reducer,
        network=network,
        validation=validation,
        effort=effort,
        seed=seed,
        **settings,
    )
    return Predictor(make_plan(as_table(table), spec).complete().model or b"")


def sweep(table: Any, *, target: str | Sequence[str], **settings: Any) -> SweepResult:
    """The same for a sweep, with the fields of `fewdim.spec.SweepSpec`."""
    plan = make_plan(as_table(table), SweepSpec.of(target=target, **settings))
    return cast(SweepResult, plan.complete().result)
