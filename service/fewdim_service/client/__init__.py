"""The Python client. Frames go in, and frames come out."""

from fewdim_service.client.client import Client
from fewdim_service.client.errors import ApiError, JobError, RowsWarning, UnreachableError
from fewdim_service.schemas import Dataset, Job, Model

__all__ = [
    "ApiError",
    "Client",
    "Dataset",
    "Job",
    "JobError",
    "Model",
    "RowsWarning",
    "UnreachableError",
]
