"""The tables as they are today. A change here needs a migration in migrations/versions."""

import re
import secrets

import sqlalchemy as sa

metadata = sa.MetaData()

# One row. Writers take turns by locking it, and `revision` counts changes to what refs mean.
catalog = sa.Table(
    "catalog",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
)

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("name", sa.String),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("column_count", sa.Integer, nullable=False),
    sa.Column("file", sa.String, nullable=False),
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
    sa.Column("file", sa.String),
    sa.Column("idempotency_key", sa.String, unique=True),
    sa.Column("error", sa.JSON),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON),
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
    sa.Column("file", sa.String, nullable=False),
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

# Files that no record names, and when each may be deleted.
loose_files = sa.Table(
    "loose_files",
    metadata,
    sa.Column("file", sa.String, primary_key=True),
    sa.Column("expires", sa.Double, nullable=False),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("heartbeat", sa.Double, nullable=False),
)


def new_id() -> str:
    return secrets.token_hex(8)


def has_id(table: sa.Table, id: str) -> sa.ColumnElement[bool]:
    """Text that is no id matches nothing, and never reaches a database that might refuse it."""
    return table.c.id == id if re.fullmatch("[0-9a-f]{16}", id) else sa.false()
