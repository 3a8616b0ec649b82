"""The tables as they are today. A change here needs a migration in migrations/versions."""

import re
import secrets
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _file_column(name: str, *, nullable: bool = False) -> sa.Column[str]:
    """It holds the key of a stored file. A backup finds the files through these columns."""
    return sa.Column(name, sa.String, nullable=nullable, info={"names_file": True})


# One row. Writers take turns by locking it, and `revision` counts changes to what refs mean.
catalog = sa.Table(
    "catalog",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    # Tells this deployment's backups from another's.
    sa.Column("deployment", sa.String),
)

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("name", sa.String),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("column_count", sa.Integer, nullable=False),
    _file_column("file"),
    sa.Column("description", sa.JSON, nullable=False),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("status", sa.String, nullable=False, index=True),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("started", sa.Double),
    sa.Column("ended", sa.Double),
    sa.Column("dataset", sa.String, nullable=False),
    sa.Column("model", sa.String),
    _file_column("file", nullable=True),
    sa.Column("idempotency_key", sa.String, unique=True),
    sa.Column("error", sa.JSON),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON),
    # What a worker is told, so that the job can start again after an upgrade or a restore.
    sa.Column("payload", sa.JSON),
)

# Of every job that ever ended. Prometheus needs counts that a delete does not lower.
job_totals = sa.Table(
    "job_totals",
    metadata,
    sa.Column("kind", sa.String, primary_key=True),
    sa.Column("status", sa.String, primary_key=True),
    sa.Column("jobs", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)

# A name outlives its versions, so that a version number is never given out twice.
model_names = sa.Table(
    "model_names",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("last_version", sa.Integer, nullable=False),
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("dataset", sa.String),
    sa.Column("job", sa.String),
    _file_column("file"),
    # The ref of the version that was fitted: its own, or the one that it was recalibrated from.
    sa.Column("fit", sa.String),
    # What a list shows, so that it need not read the two large documents after it.
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("description", sa.JSON, nullable=False),
    sa.Column("metrics", sa.JSON, nullable=False),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("alias", sa.String, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.ForeignKeyConstraint(["name", "version"], ["models.name", "models.version"]),
)

# One for each model name that logs its predictions. A log that is started again has a new id.
prediction_logs = sa.Table(
    "prediction_logs",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("name", sa.String, nullable=False, unique=True),
    sa.Column("started", sa.Double, nullable=False),
    sa.Column("key", sa.String),
    sa.Column("time", sa.String),
    sa.Column("within", sa.String),
    sa.Column("keep_days", sa.Double, nullable=False),
    sa.Column("dropped", sa.BigInteger, nullable=False),
    # When its upkeep is next due.
    sa.Column("due", sa.Double, nullable=False),
    # What Prometheus shows; whether rows have come or gone since; and when to look again.
    sa.Column("figures", sa.JSON),
    sa.Column("is_stale", sa.Boolean, nullable=False),
    sa.Column("status_due", sa.Double, nullable=False),
)

# The Parquet files of a log: of rows, or of labels.
log_parts = sa.Table(
    "log_parts",
    metadata,
    _file_column("file"),
    sa.Column("log", sa.String, sa.ForeignKey("prediction_logs.id"), nullable=False, index=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("cells", sa.BigInteger, nullable=False),
    # When its newest row was received.
    sa.Column("last", sa.Double, nullable=False),
    sa.PrimaryKeyConstraint("file"),
)

# Files that no record names, and when each may be deleted.
pending_files = sa.Table(
    "pending_files",
    metadata,
    sa.Column("file", sa.String, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("heartbeat", sa.Double, nullable=False),
    sa.Column("build", sa.String),
)


def file_columns() -> list[sa.Column[Any]]:
    columns = (column for table in metadata.sorted_tables for column in table.c)
    return [column for column in columns if column.info.get("names_file")]


def new_id() -> str:
    return secrets.token_hex(8)


def has_id(table: sa.Table, id: str) -> sa.ColumnElement[bool]:
    """Text that is no id matches nothing, and never reaches a database that might refuse it."""
    return table.c.id == id if re.fullmatch("[0-9a-f]{16}", id) else sa.false()
