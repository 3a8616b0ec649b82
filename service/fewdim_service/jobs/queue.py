"""Adding jobs and stopping them."""

from dataclasses import asdict

import sqlalchemy as sa
from dbos import DBOSClient

from fewdim_service.jobs.order import Order
from fewdim_service.store import jobs
from fewdim_service.store.database import Database

APPLICATION = "fewdim"
# DBOS resumes a workflow only under the version that began it. Change this only together with
# the order or the results of the steps in workflows.py.
WORKFLOW_VERSION = "1"


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )

    def add(self, db: sa.Connection, job: Order) -> None:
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

    def stop(self, id: str, status: jobs.Status, error: str | None = None) -> bool:
        """End a job, and have the workers drop what they do for it. False if it had ended."""
        with self._database.write() as db:
            stopped = jobs.end(db, id, status, error=error)
        if stopped:
            self._client.cancel_workflow(id, cancel_children=True)
        return stopped

    def forget(self, id: str) -> None:
        """Drop the checkpoints of a job that has ended."""
        self._client.delete_workflow(id, delete_children=True)

    def abandoned(self, ids: list[str]) -> list[str]:
        """Those of the jobs that DBOS will not run again."""
        if not ids:
            return []
        over = ["ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        workflows = self._client.list_workflows(
            workflow_ids=ids, status=over, load_input=False, load_output=False
        )
        return [workflow.workflow_id for workflow in workflows]
