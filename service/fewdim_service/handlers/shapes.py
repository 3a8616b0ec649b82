"""What handlers give back. An open shape lets through whatever more the library says."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from fewdim.schema.columns import ColumnType
from fewdim_service.store.jobs import Kind, Status


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=1, le=1000)


class Page(BaseModel):
    total: int
    offset: int
    limit: int


class DatasetBrief(BaseModel):
    id: str
    name: str | None = Field(description="The name of the uploaded file, if it had one.")
    created: datetime
    rows: int
    column_count: int


class ColumnProfile(Open):
    name: str
    type: ColumnType
    missing: int


class Dataset(DatasetBrief, Open):
    columns: list[ColumnProfile]
    notes: list[str]


class DatasetPage(Page):
    datasets: list[DatasetBrief]


class RowPage(Page):
    rows: list[dict[str, Any]]


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    kind: Kind
    status: Status
    progress: float = Field(description="From 0 to 1.")
    model: str | None = Field(description="The ref that a fit made, or that a scoring uses.")
    result: dict[str, Any] | None = Field(description="While it runs, what it has found so far.")
    error: str | None
    request: dict[str, Any]
    created: datetime
    started: datetime | None
    ended: datetime | None


class JobPage(Page):
    jobs: list[Job]


class ModelFacts(BaseModel):
    ref: str
    name: str
    version: int
    aliases: list[str]
    created: datetime
    dataset: str | None
    job: str | None
    task: str | None


class ModelBrief(ModelFacts):
    target: str | list[str] | None
    reducer: str | None
    network: str | None
    test: dict[str, float]


class Model(ModelFacts, Open):
    spec: dict[str, Any] = Field(description="Post it to /fits to fit the same model again.")
    inputs: list[dict[str, Any]]


class ModelPage(Page):
    models: list[ModelBrief]


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    model: str


class Recalibrated(Open):
    model: str = Field(description="The new version.")
    source: str


class Readiness(BaseModel):
    status: str = "ready"
    workers: int = Field(description="With none, jobs are accepted and wait.")
