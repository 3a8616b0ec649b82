"""What a user asks for when starting a job. An unknown field is an error, never ignored."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from fewdim.spec import FitSpec, SweepSpec
from fewdim_service.store.models import NAME

Name = Annotated[
    str,
    Field(pattern=f"^{NAME}$", description="Up to 100 letters, digits, `.`, `_` and `-`."),
]
Level = Annotated[
    float | None, Field(gt=0, lt=1, description="The share of true values that intervals cover.")
]


class JobRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: str = Field(description="The id that POST /datasets gave.")
    time_limit: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Seconds, up to the server's own limit."
    )

    def as_given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    def for_library(self) -> dict[str, Any]:
        """The part that says what to compute."""
        ours = {"name", "model", *JobRequest.model_fields}
        return {name: value for name, value in self.as_given().items() if name not in ours}


class FitRequest(FitSpec, JobRequest):
    name: Name


class SweepRequest(SweepSpec, JobRequest):
    name: Name = Field("sweep", description="The model name to put in each cell's `spec`.")


class ScoringRequest(JobRequest):
    model: str = Field(description="A ref. The version it means now is the one that scores.")
    keep: list[str] = Field([], description="Columns to carry into the result, such as ids.")
    level: Level = None
