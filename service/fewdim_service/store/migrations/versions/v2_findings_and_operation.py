"""Format 2: findings in stored reports, jobs that can start again, and the origin of a version."""

import secrets
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

from fewdim.findings import from_notes
from fewdim.runtime.upgrade import upgrade_description, upgrade_metrics

revision = "2"
down_revision = "1"

Change = Callable[[Any], dict[str, Any]]


def upgrade() -> None:
    op.rename_table("loose_files", "pending_files")
    op.add_column("catalog", sa.Column("deployment", sa.String))
    op.add_column("workers", sa.Column("build", sa.String))
    op.add_column("jobs", sa.Column("payload", sa.JSON))
    op.add_column("models", sa.Column("fit", sa.String))
    op.create_table(
        "job_totals",
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("status", sa.String, primary_key=True),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
    )
    op.create_table(
        "prediction_logs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("started", sa.Double, nullable=False),
        sa.Column("key", sa.String),
        sa.Column("time", sa.String),
        sa.Column("within", sa.String),
        sa.Column("keep_days", sa.Double, nullable=False),
        sa.Column("dropped", sa.BigInteger, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
        sa.Column("figures", sa.JSON),
        sa.Column("is_stale", sa.Boolean, nullable=False),
        sa.Column("status_due", sa.Double, nullable=False),
    )
    op.create_table(
        "log_parts",
        sa.Column("file", sa.String, primary_key=True),
        sa.Column(
            "log", sa.String, sa.ForeignKey("prediction_logs.id"), nullable=False, index=True
        ),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("cells", sa.BigInteger, nullable=False),
        sa.Column("last", sa.Double, nullable=False),
    )
    op.execute(
        "INSERT INTO job_totals SELECT kind, status, count(*), coalesce(sum(ended - started), 0) "
        "FROM jobs WHERE ended IS NOT NULL GROUP BY kind, status"
    )
    _rewrite("catalog", lambda _: {"deployment": secrets.token_hex(8)})
    _rewrite("datasets", lambda dataset: {"description": _with_findings(dataset.description)})
    _rewrite("jobs", _job)
    _rewrite("models", _models())


def _rewrite(name: str, change: Change) -> None:
    """One row at a time, in the order of their keys, since reports can be large."""
    db = op.get_bind()
    table = sa.Table(name, sa.MetaData(), autoload_with=db)
    for key in db.execute(sa.select(*table.primary_key).order_by(*table.primary_key)).all():
        row = db.execute(table.select().filter_by(**key._asdict())).one()
        if values := change(row):
            db.execute(table.update().filter_by(**key._asdict()).values(values))


def _with_findings(report: dict[str, Any]) -> dict[str, Any]:
    return report | {"findings": from_notes(report["notes"])}


def _job(job: Any) -> dict[str, Any]:
    if job.ended is None:
        return {"payload": _payload(job)}
    if job.status != "succeeded" or job.kind == "fit":
        return {}
    if job.kind == "sweep":
        return {"result": _with_findings(job.result)}
    warnings = [{"code": "note"} | warning for warning in job.result["warnings"]]
    return {"result": job.result | {"warnings": warnings}}


def _payload(job: Any) -> dict[str, Any]:
    """Format 1 kept this in the workflow alone."""
    spec = dict(job.request)
    dataset, seconds = spec.pop("dataset"), spec.pop("time_limit", None)
    payload = {"id": job.id, "kind": job.kind, "dataset": dataset, "seconds": seconds, "spec": spec}
    payload["dataset_file"] = _file_of("datasets", id=dataset)
    if job.kind != "scoring":
        return payload | {"model": spec.pop("name", "sweep")}
    del spec["model"]
    name, version = job.model.split("@")
    model_file = _file_of("models", name=name, version=int(version))
    return payload | {"model": job.model, "model_file": model_file}


def _file_of(table: str, **key: object) -> Any:
    columns = sa.table(table, *map(sa.column, ["file", *key]))
    return op.get_bind().scalar(sa.select(columns.c.file).filter_by(**key))


def _models() -> Change:
    """A recalibrated version comes after its source, whose fit is then known."""
    fits: dict[str, str] = {}

    def change(model: Any) -> dict[str, Any]:
        ref = f"{model.name}@{model.version}"
        source = model.description.get("recalibrated_from", ref)
        fits[ref] = fits.get(source, source)
        return {
            "fit": fits[ref],
            "description": upgrade_description(model.description),
            "metrics": upgrade_metrics(model.metrics),
        }

    return change
