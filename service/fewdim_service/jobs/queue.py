"""Adding jobs, stopping them, and keeping DBOS's workflows in step with them.

A workflow's checkpoints make sense only to the code that wrote them, so a workflow belongs to one
build of fewdim. Its id is JOB-BUILD, and the ids of its tasks begin with that.
"""

import time
from dataclasses import asdict
from functools import partial

import sqlalchemy as sa
from dbos import DBOSClient, WorkflowStatus

from fewdim_service.jobs.build import build_id
from fewdim_service.jobs.payload import JobPayload
from fewdim_service.logs import fields, log
from fewdim_service.schemas import JobStatus
from fewdim_service.store import datasets, jobs, workers
from fewdim_service.store.database import Database

APPLICATION = "fewdim"

_ENDED = ["SUCCESS", "ERROR"]
_OVER = {*_ENDED, "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"}


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._build = build_id()
        self._client = DBOSClient(
            system_database_engine=database.engine,
            application_name=APPLICATION,
            lazy=True,
            retry_connection_errors=False,
        )
        self._list = partial(self._client.list_workflows, load_input=False, load_output=False)

    def add(self, db: sa.Connection, job: JobPayload) -> None:
        """In the transaction that records the job, so that there is never one without the other."""
        self._client.enqueue_in_transaction(
            db,
            {
                "workflow_name": "job",
                "workflow_id": f"{job.id}-{self._build}",
                "queue_name": job.queue,
                "app_version": self._build,
            },
            asdict(job),
        )

    def stop(self, id: str, status: JobStatus, error: str | None = None) -> bool:
        """End a job, and have the workers drop what they do for it. False if it had ended."""
        with self._database.write() as db:
            if stopped := jobs.end(db, id, status, error=error):
                datasets.delete_if_spent(db, id)
        for workflow in self._list(name="job", workflow_id_prefix=id) if stopped else ():
            self._client.cancel_workflow(workflow.workflow_id, cancel_children=True)
        return stopped

    def forget(self, id: str) -> None:
        """Drop the checkpoints of a job that ran to its end, without waiting for `reconcile`."""
        for workflow in self._list(name="job", workflow_id_prefix=id, status=_ENDED):
            self._client.delete_workflow(workflow.workflow_id, delete_children=True)

    def reconcile(self, linger_seconds: float) -> None:
        """Make workflows agree with their jobs, and drop the checkpoints of those that are over.

        A cancelled workflow lingers, because its worker must see the cancel to free the slot.
        """
        with self._database.read() as db:
            earlier = jobs.unfinished(db)
        # Listed between the two: each earlier job has its workflow by now, and a workflow that
        # is over has had its chance to end its job.
        workflows, running = self._list(name="job"), self._list(status="PENDING")
        with self._database.read() as db:
            unfinished, builds = set(jobs.unfinished(db)), workers.builds(db) | {self._build}
        # Whoever stopped these jobs was killed before it could cancel their work.
        for workflow in (w for w in running if _job_of(w) not in unfinished):
            self._client.cancel_workflow(workflow.workflow_id, cancel_children=True)
        for workflow in workflows:
            is_over, job = workflow.status in _OVER, _job_of(workflow)
            has_lingered = time.time() - (workflow.updated_at or 0) / 1000 > linger_seconds
            if workflow.app_version not in builds:
                self._client.delete_workflow(workflow.workflow_id, delete_children=True)
            elif is_over and job in unfinished:
                self.stop(job, "failed", "The job was interrupted too often. Submit it again.")
            elif is_over and has_lingered:
                self._client.delete_workflow(workflow.workflow_id, delete_children=True)
        looked_after = {_job_of(w) for w in workflows if w.app_version in builds}
        for job in earlier:
            if job not in looked_after:
                self._start_again(job)

    def _start_again(self, id: str) -> None:
        """After an upgrade or a restore. Workers that do this at once make the same workflow."""
        with self._database.write() as db:
            if jobs.is_unfinished(db, id):
                self.add(db, JobPayload(**jobs.get(db, id).payload))
                log.info("Job %s starts again under this release", id, extra=fields(job=id))


def _job_of(workflow: WorkflowStatus) -> str:
    return workflow.workflow_id.partition("-")[0]
