"""A job as it travels from the API to a worker's slots."""

from dataclasses import dataclass
from typing import Any, TypedDict

from fewdim_service.schemas import JobKind

# Long jobs wait in a queue of their own, so that they cannot keep a fit from starting.
FITS, BATCHES, TASKS = "fits", "batches", "tasks"
SCRATCH = "scratch"


class Refit(TypedDict):
    """What a fit is compared with when it ends, and the alias that goes to it if it is better."""

    # The ref of the version whose file is the job's `model_file`.
    against: str
    first_added: int
    promote: str | None


@dataclass(frozen=True)
class JobPayload:
    """All that a worker needs to know. It is stored as plain data, which outlives this class."""

    id: str
    kind: JobKind
    dataset: str
    dataset_file: str
    # Its time limit. None leaves it to the worker's ceiling.
    seconds: float | None
    # A fit's or a sweep's spec; for a scoring, `keep` and `level`.
    spec: dict[str, Any]
    # The name to publish under, or the ref of the model that scores.
    model: str
    model_file: str = ""
    refit: Refit | None = None

    @property
    def queue(self) -> str:
        return FITS if self.kind == "fit" else BATCHES

    @property
    def scratch(self) -> str:
        """The folder for its files until it ends."""
        return f"{SCRATCH}/{self.id}"
