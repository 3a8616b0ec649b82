"""Real fewdim processes for tests."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil

# Generous, because the first fit in a fresh clone compiles the kernels.
PATIENCE = 240
# An S3 client would look for keys on the network.
NO_CLOUD = {"AWS_EC2_METADATA_DISABLED": "true"}


# Threads share the client, and its pool may close a surplus connection that another has just taken.
_KEEP_ALL = httpx.Limits(max_connections=None, max_keepalive_connections=None)


def until(condition, seconds=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} seconds: {condition}"
        time.sleep(0.02)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Command:
    """`fewdim ARGUMENTS` on a data folder. Keywords are settings: slots=1 is FEWDIM_SLOTS=1."""

    def __init__(self, data_dir, *arguments, environment=None, user=None, **settings):
        self.user = user
        self.data_dir = Path(data_dir)
        self.environment = environment or {}
        self.arguments = arguments
        self.settings = {"data_dir": data_dir, **settings}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("FEWDIM_", "AWS_"))}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # It would make every start far slower.
        environment |= NO_CLOUD | self.environment
        environment |= {f"FEWDIM_{name.upper()}": str(v) for name, v in self.settings.items()}
        self._log = self.data_dir.with_name(f"{self.data_dir.name}-{time.time_ns()}.log")
        with self._log.open("w") as log:
            self.process = psutil.Popen(
                [sys.executable, "-m", "fewdim_service", *self.arguments],
                env=environment,
                user=self.user,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        return self

    def finish(self):
        """Run it to its end, and return its exit code."""
        with self:
            return self.process.wait(PATIENCE)

    @property
    def log(self):
        """All that it has printed since it last started."""
        return self._log.read_text()

    def wait_for_line(self, pattern):
        def search():
            has_ended = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not has_ended, f"It ended early:\n{self.log}"
            return found

        return until(search)

    def family(self):
        """The process and all its descendants."""
        with suppress(psutil.NoSuchProcess):
            return [self.process, *self.process.children(recursive=True)]
        return []

    def stop(self, how=signal.SIGTERM):
        """Signal the main process alone, check that none is left, and return its exit code."""
        family = self.family()
        try:
            if self.process.poll() is None:
                self.process.send_signal(how)
            code = self.process.wait(30)
            until(lambda: not any(map(is_alive, family)), 15)
            return code
        finally:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


class Worker(Command):
    def __init__(self, data_dir, **settings):
        super().__init__(data_dir, "worker", **{"slots": 1, **settings})

    @property
    def id(self):
        """Waits until it has started."""
        return self.wait_for_line(r"Worker (\w+) is taking jobs")[1]

    def slots(self):
        return [process for process in self.family() if _is_slot(process)]


def _is_slot(process):
    with suppress(psutil.NoSuchProcess):
        return any("popen_loky" in argument for argument in process.cmdline())
    return False


class Server(Command):
    """`fewdim serve` on a free port. `http` is a client for it, which sends the key."""

    def __init__(self, data_dir, *arguments, **settings):
        super().__init__(data_dir, "serve", *arguments, **{"port": 0, "slots": 2, **settings})

    def start(self):
        super().start()
        self.url = self.wait_for_line(r"serving at (\S+),")[1]
        key = self.settings.get("api_key") or self.environment.get("FEWDIM_API_KEY")
        headers = {"authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(
            base_url=self.url,
            headers=headers,
            timeout=PATIENCE + 10,
            trust_env=False,
            limits=_KEEP_ALL,
        )
        try:
            ok(self.http.get("/health"))
        except httpx.TransportError:
            self.stop()
            raise AssertionError(f"It does not answer:\n{self.log}") from None
        return self

    def stop(self, how=signal.SIGTERM):
        self.http.close()
        return super().stop(how)

    def upload(self, content, **options):
        """A file's bytes or a DataFrame; returns the data set's id."""
        if not isinstance(content, bytes):
            content = content.to_csv(index=False).encode()
        return ok(self.http.post("/datasets", content=content, params=options))["id"]

    def submit(self, route="/fits", **body):
        return ok(self.http.post(route, json=body))["id"]

    def job(self, id):
        return ok(self.http.get(f"/jobs/{id}"))

    def wait(self, id):
        return ok(self.http.get(f"/jobs/{id}", params={"wait": PATIENCE}))

    def run(self, route="/fits", **body):
        """The job, which must succeed."""
        job = self.wait(self.submit(route, **body))
        assert job["status"] == "succeeded", f"{job}\n{self.log[-3000:]}"
        return job

    def fit(self, **body):
        """The new model's ref."""
        return self.run("/fits", **body)["model"]

    def predict(self, ref, rows, **query):
        return ok(self.http.post(f"/models/{ref}/predict", json={"rows": rows}, params=query))

    def query(self, sql):
        """On its SQLite database."""
        with (
            closing(sqlite3.connect(self.data_dir / "database/fewdim.sqlite", timeout=30)) as db,
            db,
        ):
            return db.execute(sql).fetchall()

    def files(self, folder):
        return sorted(p for p in (self.data_dir / "files" / folder).rglob("*") if p.is_file())


def ok(response):
    """The JSON of a reply that must be a success."""
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def problem(response, status):
    """The detail of a reply that must be a problem document with this status."""
    assert response.status_code == status, f"{response.status_code} {response.text[:500]}"
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]
