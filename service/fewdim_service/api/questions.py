from typing import Annotated, Literal

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from fewdim.reports.questions import Comparison, ComparisonMetric
from fewdim.tables.options import ReadOptions
from fewdim_service.http import examples
from fewdim_service.http.openapi import file_reply, table_body
from fewdim_service.http.routing import INERT, TABLE_TYPES, Handlers, Ref, download, new_router
from fewdim_service.http.rows import rows_of
from fewdim_service.schemas import Explanation, RowResults, RowsQuery, Verbatim

router = new_router("questions")


class ExplainQuery(ReadOptions):
    label: str | None = Field(
        None, alias="class", description="The class to explain; by default the predicted one."
    )
    target: str | None = Field(None, description="One of several targets; by default the first.")


class CompareQuery(ReadOptions):
    against: str = Field(description="The other model's ref.", examples=["example"])
    metric: ComparisonMetric | None = Field(None, description="By default `rmse` or `brier`.")
    group: str | None = Field(
        None, description="A column whose rows err together; by default the one of validation."
    )


class RowsFormat(RowsQuery):
    format: Literal["json", "csv", "parquet"] = "json"


@router.get(
    "/models/{ref}/rows",
    response_model=Verbatim[RowResults],
    responses=file_reply(*TABLE_TYPES.values()),
)
async def training_rows(
    ref: Ref, query: Annotated[RowsFormat, Query()], service: Handlers
) -> RowResults | Response:
    """Each training row with its ids, the answer that it got while held out, and its flags."""
    if query.format == "json":
        return await service.questions.rows(ref, query)
    version, file = await service.questions.rows_file(ref, query, query.format)
    return download(file, f"{version}-rows.{query.format}", TABLE_TYPES[query.format])


@router.get("/models/{ref}/report.html", response_class=Response, responses=file_reply("text/html"))
async def reviewer_report(ref: Ref, service: Handlers) -> Response:
    """One file for a reviewer: the data's origin, the split, scores, plots and the request."""
    version, html = await service.reviewer_reports.html(ref)
    name = {"content-disposition": f'inline; filename="{version}-report.html"'}
    return HTMLResponse(html, headers=INERT | name)


@router.post(
    "/models/{ref}/explain",
    openapi_extra=table_body(**examples.UNLABELLED, stored=examples.STORED),
)
async def explain(
    ref: Ref, query: Annotated[ExplainQuery, Query()], request: Request, service: Handlers
) -> Verbatim[Explanation]:
    """For each row, `base` plus the columns' contributions is the prediction or probability."""
    rows = await rows_of(query, request, service)
    return await service.questions.explain(ref, rows, query.label or query.target)


@router.post(
    "/models/{ref}/compare", openapi_extra=table_body(**examples.LABELLED, stored=examples.STORED)
)
async def compare(
    ref: Ref, query: Annotated[CompareQuery, Query()], request: Request, service: Handlers
) -> Verbatim[Comparison]:
    """Which of two models is better on the same labelled rows, if the rows can tell."""
    rows = await rows_of(query, request, service)
    return await service.questions.compare(ref, query.against, rows, query.metric, query.group)
