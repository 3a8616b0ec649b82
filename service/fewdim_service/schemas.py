"""What travels over HTTP. The routes, the pages and the client share these types.

The library's own results are typed in `fewdim.reports`. A reply adds to them what only the service
knows, such as a model's ref.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal, TypedDict, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny, WrapValidator, create_model

from fewdim.reports import fits, jobs, logs, predictions, questions, scores, tables
from fewdim.schema.columns import ColumnType
from fewdim.spec import FitSpec, SweepSpec
from fewdim.tables.derivations import Duration

NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"
ALIAS = "[A-Za-z][A-Za-z0-9._-]{0,99}"

JobKind = Literal["fit", "sweep", "scoring"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Name = Annotated[
    str,
    Field(pattern=f"^{NAME}$", description="Up to 100 letters, digits, `.`, `_` and `-`."),
]
Level = Annotated[
    float | None, Field(gt=0, lt=1, description="The share of true values that intervals cover.")
]
# OpenAPI describes the value, but it passes as it is. Validating a large report would be slow,
# and would drop the fields that an older client does not know.
# A `type` statement would give each use a schema name of its own.
_Value = TypeVar("_Value")
Verbatim = Annotated[_Value, WrapValidator(lambda value, _: value), SerializeAsAny()]


def with_fields_of[Reply: BaseModel](report: Any) -> Callable[[type[Reply]], type[Reply]]:
    """Gives a reply the fields of a library result, as attributes.

    One that is absent reads as None, so a client also works with an older server.
    """

    def mark_required(schema: dict[str, Any]) -> None:
        schema["required"] = sorted({*schema["required"], *report.__required_keys__})

    def extend(reply: type[Reply]) -> type[Reply]:
        fields: dict[str, Any] = {
            name: (Verbatim[hint], None)  # type: ignore[misc, valid-type]
            for name, hint in get_type_hints(report).items()
            if name not in reply.model_fields
        }
        config = ConfigDict(json_schema_extra=mark_required)
        return create_model(
            reply.__name__, __base__=reply, __module__=__name__, __config__=config, **fields
        )

    return extend


class Open(BaseModel):
    """Keeps the fields that a newer server adds."""

    model_config = ConfigDict(extra="allow")


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")
    request_id: str


class Paging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(100, ge=1, le=1000)


class Page(BaseModel):
    total: int
    offset: int
    limit: int


# Data sets.


class DatasetBrief(BaseModel):
    id: str
    name: str | None = Field(description="The name of the uploaded file, if it had one.")
    created: datetime
    rows: int
    column_count: int


@with_fields_of(tables.ColumnProfile)
class ColumnProfile(Open):
    name: str
    type: Verbatim[ColumnType]


@with_fields_of(tables.TableDescription)
class Dataset(DatasetBrief, Open):
    columns: list[ColumnProfile]
    notes: list[str]
    options: dict[str, Any] | None = Field(
        None, description="The read options that were given. Absent if no file can be read again."
    )
    parents: list[str] = Field([], description="The ids of the data sets that it was made from.")
    derivation: dict[str, Any] | None = Field(None, description="The request that made it.")


class DatasetPage(Page):
    datasets: list[DatasetBrief]


class RowPage(Page):
    rows: list[dict[str, Any]]


# Jobs. In a request, an unknown field is an error, never ignored.


class JobRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: ClassVar[JobKind]

    dataset: str = Field(description="The id that POST /datasets gave.")
    time_limit: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Seconds, up to the server's own limit."
    )

    def as_given(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)

    def for_library(self) -> dict[str, Any]:
        """The part that says what to compute."""
        ours = {"name", "model", "delete_dataset", *JobRequest.model_fields}
        return {name: value for name, value in self.as_given().items() if name not in ours}


class FitRequest(FitSpec, JobRequest):
    kind: ClassVar[JobKind] = "fit"

    name: Name


class SweepRequest(SweepSpec, JobRequest):
    kind: ClassVar[JobKind] = "sweep"

    name: Name = Field("sweep", description="The model name to put in each cell's `spec`.")


class ScoringRequest(JobRequest):
    kind: ClassVar[JobKind] = "scoring"

    model: str = Field(description="A ref. The version it means now is the one that scores.")
    keep: list[str] = Field([], description="Columns to carry into the result, such as ids.")
    level: Level = None
    delete_dataset: bool = Field(False, description="Delete the data set when the job ends.")


class RefitRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    add: str = Field(description="A data set's id, or `log` for the labelled rows of the log.")
    name: Name | None = Field(None, description="Save the new version under this name.")
    promote: str | None = Field(
        None, pattern=f"^{ALIAS}$", description="An alias to move, if the new version is better."
    )
    time_limit: float | None = Field(None, gt=0, allow_inf_nan=False)


JobResult = fits.FitResult | questions.RefitResult | jobs.SweepResult | jobs.ScoringResult


class Job(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    kind: JobKind
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    model: str | None = Field(description="The ref that a fit made, or that a scoring uses.")
    result: Verbatim[JobResult | None] = Field(
        description="It depends on `kind`. While a fit runs, what it has found so far."
    )
    error: str | None
    request: dict[str, Any]
    created: datetime
    started: datetime | None
    ended: datetime | None

    def result_as[T](self, _: type[T]) -> T:
        """The result of a job that succeeded, for a caller who knows its kind."""
        return cast(T, self.result)


class JobPage(Page):
    jobs: list[Job]


# Models.


class ModelFacts(BaseModel):
    ref: str
    name: str
    version: int
    aliases: list[str]
    created: datetime
    dataset: str | None
    job: str | None
    task: predictions.Task


class RecalibrationBrief(BaseModel):
    source: str = Field(description="The version that was recalibrated.")
    rows: int
    scores: dict[str, float] = Field(description="On those rows. `test` is still the source's.")


class ModelBrief(ModelFacts):
    target: str | list[str] | None
    reducer: str | None
    network: str | None
    test: dict[str, float]
    recalibration: RecalibrationBrief | None = None


@with_fields_of(fits.Description)
class Model(ModelFacts, Open):
    spec: fits.SpecJson = Field(description="Post it to /fits to fit the same model again.")
    inputs: Verbatim[list[fits.InputDescription]]
    targets: list[str]
    history: int
    recalibrated_from: str | None = None


class ModelFilter(Paging):
    name: Name | None = None
    search: str = Field("", pattern="^[ -~]{0,100}$", description="A part of the name.")
    dataset: str | None = Field(None, pattern="^[0-9a-f]{16}$", description="Its training data.")
    latest: bool = Field(False, description="Only the newest version of each name.")


class ModelPage(Page):
    models: list[ModelBrief]


class Alias(BaseModel):
    name: str
    alias: str
    version: int
    model: str


class Plot(BaseModel):
    kind: str
    title: str
    svg: str
    png: str


class Gallery(BaseModel):
    model: str
    plots: list[Plot]


# Logs of predictions.

ColumnName = Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=1000)]


class LogRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key: ColumnName | None = Field(None, description="A column of ids that callers send along.")
    keep_days: float = Field(90, gt=0, le=3660, description="Older rows and labels are erased.")
    time: ColumnName | None = Field(
        None, description="The column of each row's own time; by default the model's, or `time`."
    )
    within: Duration | None = Field(
        None,
        description="How much older than a label's time its row may be; by default the usual step "
        "from one row to the next.",
    )


class Log(LogRequest):
    model_config = ConfigDict(extra="ignore")

    name: str
    started: datetime
    rows: int
    labels: int
    dropped: int = Field(description="Rows that were answered, but could not be logged.")


# A library result, with the exact ref of the model that gave it.


class OfModel(TypedDict):
    model: str


def of_model(ref: str, result: Mapping[str, object]) -> Any:
    """As whichever of the types below the result belongs to."""
    return {"model": ref, **result}


class ClassPrediction(OfModel, predictions.ClassPrediction):
    """By column, with rows in the order sent."""


class RegressionPrediction(OfModel, predictions.RegressionPrediction):
    """By column, with rows in the order sent."""


class Transformed(OfModel, predictions.Transformed):
    pass


class Metrics(OfModel, fits.Metrics):
    pass


class ClassEvaluation(OfModel, scores.ClassEvaluation):
    pass


class RegressionEvaluation(OfModel, scores.RegressionEvaluation):
    pass


class Explanation(OfModel, questions.Explanation):
    pass


class UnlabelledEvaluation(OfModel, scores.UnlabelledEvaluation):
    pass


class Checked(OfModel, predictions.Checked):
    pass


class Refitted(OfModel, questions.RefitResult):
    pass


class Status(OfModel, logs.Status):
    dropped: int


class RowResults(OfModel, questions.RowResults):
    pass


class RowsQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sort: str = Field("row", description="A column; `-error` puts the worst answers first.")
    keep: list[str] = Field([], description="Further columns of the data set to show.")
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int | None = Field(
        None, ge=1, lt=2**31, description="By default all. JSON has at most 100,000 at a time."
    )


class Recalibrated(OfModel, scores.Recalibration):
    """`model` is the new version, and `source` the one that it was made from."""

    source: str


Prediction = ClassPrediction | RegressionPrediction
Evaluation = ClassEvaluation | RegressionEvaluation | UnlabelledEvaluation


# Operations.


class Liveness(BaseModel):
    status: Literal["ok"]


class Readiness(BaseModel):
    status: Literal["ready"]
    workers: int = Field(description="With none, jobs are accepted and wait.")
