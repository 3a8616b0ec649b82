"""Every setting. Each is read from the environment variable FEWDIM_<NAME>."""

import ipaddress
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import loky
import platformdirs
import psutil
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from fewdim.tables.options import Limits

_TABLES = Limits()
ROOT_PATH = r"(/[A-Za-z0-9_~-][A-Za-z0-9_.~-]*)*"


def usable_memory(container_limit: Path = Path("/sys/fs/cgroup/memory.max")) -> int:
    """The machine's bytes, or its container's, which psutil does not see."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # Not a container, or "max".
        return min(total, int(container_limit.read_text()))
    return total


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FEWDIM_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    root_path: str = Field("", pattern=f"^{ROOT_PATH}$")
    workers: PositiveInt = 1
    stall_seconds: PositiveFloat = 30
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    data_dir: Path = platformdirs.user_data_path("fewdim")
    database_url: SecretStr | None = None
    storage_url: str | None = None

    api_key: SecretStr | None = None
    predict_key: SecretStr | None = None
    allowed_hosts: Annotated[frozenset[str], NoDecode] = frozenset()

    slots: PositiveInt = Field(default_factory=loky.cpu_count)
    job_seconds: PositiveFloat = 3600
    job_memory: ByteSize = Field(default_factory=lambda: ByteSize(usable_memory() * 0.75))
    worker_lost_seconds: PositiveFloat = 30
    max_queued_jobs: PositiveInt = 1000

    max_upload_bytes: ByteSize = ByteSize(_TABLES.bytes)
    max_table_rows: PositiveInt = _TABLES.rows
    max_table_columns: PositiveInt = _TABLES.columns
    max_table_cells: PositiveInt = _TABLES.cells
    max_predict_bytes: ByteSize = ByteSize(2**28)
    max_predict_rows: PositiveInt = 100_000
    model_cache_bytes: ByteSize = ByteSize(2**29)
    log_buffer_bytes: ByteSize = ByteSize(2**27)

    @field_validator("port", mode="before")
    @classmethod
    def _not_from_kubernetes(cls, port: object) -> object:
        """It sets FEWDIM_PORT=tcp://ADDRESS:PORT in every pod, for a Service named fewdim."""
        is_link = isinstance(port, str) and port.startswith("tcp://")
        return cls.model_fields["port"].default if is_link else port

    @field_validator("root_path", mode="before")
    @classmethod
    def _no_slash_at_the_end(cls, path: object) -> object:
        return path.rstrip("/") if isinstance(path, str) else path

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("api_key", "predict_key", mode="before")
    @classmethod
    def _blank_is_no_key(cls, key: object) -> object:
        return key.strip() or None if isinstance(key, str) else key

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not re.match(
            r"postgres(ql)?(\+psycopg)?://|sqlite:///.", url.get_secret_value()
        ):
            raise ValueError("it must begin with postgresql:// or sqlite:///")
        return url

    @field_validator("allowed_hosts", mode="before")
    @classmethod
    def _comma_separated(cls, hosts: object) -> object:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @property
    def always_needs_key(self) -> bool:
        """Otherwise only a request through a proxy needs it."""
        # A predict-only key would restrict nothing if the rest needed no key at all.
        return bool(self.api_key or self.predict_key) or not is_loopback(self.host)

    @property
    def key_file(self) -> Path:
        return self.data_dir / "api-key"

    @property
    def database_file(self) -> Path:
        return self.data_dir / "database" / "fewdim.sqlite"

    @cached_property
    def table_limits(self) -> Limits:
        return Limits(
            bytes=self.max_upload_bytes,
            rows=self.max_table_rows,
            columns=self.max_table_columns,
            cells=self.max_table_cells,
        )

    @cached_property
    def predict_limits(self) -> Limits:
        tighter = {"bytes": self.max_predict_bytes, "rows": self.max_predict_rows}
        return self.table_limits.model_copy(update=tighter)

    def folder(self, name: str) -> Path:
        """A folder under the data directory, made if need be and closed to other users."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self.data_dir / name
        path.mkdir(mode=0o700, exist_ok=True)
        return path


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
