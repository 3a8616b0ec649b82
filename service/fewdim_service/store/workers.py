"""Heartbeats of workers."""

import time

import sqlalchemy as sa

from fewdim_service.store.tables import workers

STOPPED = 0.0


def beat(db: sa.Connection, id: str, build: str, heartbeat: float) -> None:
    values = {"build": build, "heartbeat": heartbeat}
    if not db.execute(workers.update().filter_by(id=id).values(values)).rowcount:
        db.execute(workers.insert().values(id=id, **values))


def builds(db: sa.Connection) -> set[str]:
    """Of the workers that have neither stopped nor been given up for lost."""
    return set(db.scalars(sa.select(workers.c.build).where(workers.c.heartbeat != STOPPED)))


def heartbeats(db: sa.Connection) -> dict[str, float]:
    return {worker.id: worker.heartbeat for worker in db.execute(workers.select())}


def count_alive(db: sa.Connection, within_seconds: float) -> int:
    return sum(time.time() - beat < within_seconds for beat in heartbeats(db).values())


def forget(db: sa.Connection, id: str, heartbeat: float) -> None:
    """Unless it has been heard from since."""
    db.execute(workers.delete().filter_by(id=id, heartbeat=heartbeat))
