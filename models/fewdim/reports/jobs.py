"""What sweeps and scorings return."""

from typing import NotRequired, TypedDict

from fewdim.findings import Finding
from fewdim.reports.fits import SpecJson, ValidationUsed
from fewdim.schema.columns import RowWarning


class SweepCell(TypedDict):
    """A cell that could not be scored has an `error` and no figures."""

    name: str
    reducer: str
    components: int | float
    network: str
    mean: float | None
    deviation: float | None
    fit_seconds: float | None
    parameters: int | None
    error: str | None
    spec: SpecJson


class SweepResult(TypedDict):
    metric: str
    repeats: int
    validation: ValidationUsed
    best: SweepCell | None
    fewest: SweepCell | None
    cells: list[SweepCell]
    notes: list[str]
    findings: list[Finding]


class ScoringResult(TypedDict):
    rows: int
    unusual: int
    columns: list[str]
    warnings: list[RowWarning]
    # The service adds the name of the file that was scored.
    dataset_name: NotRequired[str | None]
