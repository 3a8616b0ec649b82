"""What the client raises, beside the library's InputError for what it refuses to send.

FewdimError
    UnreachableError    no reply came
    ApiError            the server said no
    JobError            a job failed or was cancelled
"""

from fewdim.errors import FewdimError
from fewdim_service.schemas import Job


class UnreachableError(FewdimError):
    pass


class ApiError(FewdimError):
    """Its text is the server's own message."""

    def __init__(self, detail: str, status: int, request_id: str | None) -> None:
        super().__init__(detail, status, request_id)
        self.detail = detail
        self.status = status
        self.request_id = request_id

    def __str__(self) -> str:
        return self.detail


class JobError(FewdimError):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.job = job

    def __str__(self) -> str:
        ending = "was cancelled" if self.job.status == "cancelled" else "failed"
        return f"The {self.job.kind} {self.job.id} {ending}. {self.job.error or ''}".strip()


class RowsWarning(UserWarning):
    """Some rows were scored despite a missing value, a new category or an unusual look."""
