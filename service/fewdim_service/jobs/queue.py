"""Adding jobs and stopping them."""

import time
from dataclasses import asdict
from functools import partial

import sqlalchemy as sa
from dbos import DBOSClient

from fewdim_service.jobs.payload import JobPayload
from fewdim_service.schemas import JobStatus
from fewdim_service.store import jobs
from fewdim_service.store.database import Database

APPLICATION = "fewdim"
# DBOS resumes a workflow only under the version that began it. Change this only together with
# the order or the results of the steps in workflows.py.
WORKFLOW_VERSION = "1"

_OVER = {"SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"}


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def add(self, db: sa.Connection, job: JobPayload) -> None:
        """In the transaction that records the job, so that there is never one without the other."""
        self._client.enqueue_in_transaction(
            db,
            {
                "workflow_name": "job",
                "workflow_id": job.id,
                "queue_name": job.queue,
                "app_version": WORKFLOW_VERSION,
            },
            asdict(job),
        )

    def stop(self, id: str, status: JobStatus, error: str | None = None) -> bool:
        """End a job, and have the workers drop what they do for it. False if it had ended."""
        with self._database.write() as db:
            stopped = jobs.end(db, id, status, error=error)
        if stopped:
            self._client.cancel_workflow(id, cancel_children=True)
        return stopped

    def reconcile(self, linger_seconds: float) -> None:
        """Make workflows agree with their jobs, and drop the checkpoints of those that are over.

        A cancelled workflow lingers, because its worker must see the cancel to free the slot.
        """
        # Listed first: a workflow that was over by then has had its chance to end its job.
        listed = partial(self._client.list_workflows, load_input=False, load_output=False)
        workflows, running = listed(name="job"), listed(status="PENDING")
        with self._database.read() as db:
            unfinished = set(jobs.unfinished(db))
        # Whoever stopped these jobs was killed before it could cancel their work.
        for id in {w.parent_workflow_id or w.workflow_id for w in running} - unfinished:
            self._client.cancel_workflow(id, cancel_children=True)
        for workflow in (w for w in workflows if w.status in _OVER):
            id = workflow.workflow_id
            if id in unfinished:
                self.stop(id, "failed", "The job was interrupted too often. Submit it again.")
            elif time.time() - (workflow.updated_at or 0) / 1000 > linger_seconds:
                self._client.delete_workflow(id, delete_children=True)
