"""What a job ends with."""

from dataclasses import dataclass

from fewdim.reports.fits import Description, FitResult, Metrics
from fewdim.reports.jobs import SweepResult


@dataclass(frozen=True)
class Outcome:
    result: FitResult | SweepResult
    # Of a job that makes a model: its file, and what the file says about it.
    model: bytes | None = None
    description: Description | None = None
    metrics: Metrics | None = None
