"""Running the roles: the API's processes, and the worker that `fewdim serve` keeps beside them.

Every process reads its settings from the environment, so that all of them agree.
"""

import gc
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from fewdim_service import keys, logs
from fewdim_service.errors import StartupError
from fewdim_service.http.connections import Connection
from fewdim_service.logs import log
from fewdim_service.processes import die_with, preload
from fewdim_service.settings import Settings
from fewdim_service.store.opening import prepare_store

# Docker kills after ten seconds; requests in flight and then the worker must fit in that.
_GRACE_SECONDS = 4
# Longer than proxies keep an idle connection (nginx 60, Traefik 90), so none is closed under them.
KEEP_ALIVE_SECONDS = 120


def serve(settings: Settings, *, with_worker: bool, with_demo: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # So that the stack below unwinds.
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        listener = stack.enter_context(_listen(settings))
        if not settings.api_key:
            print(keys.announcement(settings), file=sys.stderr)
        if settings.always_needs_key:  # The demo is a client like any other.
            os.environ["FEWDIM_API_KEY"] = keys.api_key(settings)
        prepare_store(settings)
        url = _url(listener)
        if with_worker:
            stack.enter_context(_kept_alive("worker", "--parent", str(os.getpid())))
        if with_demo:
            demo = stack.enter_context(_spawn("fewdim_service.demo", url))
            stack.callback(demo.kill)
        if settings.workers > 1:
            counters = tempfile.TemporaryDirectory(prefix="fewdim-metrics-")
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(counters)
        print(f"fewdim is serving at {url}, with its data in {settings.data_dir}", flush=True)
        _run_api(settings, listener)


def work(settings: Settings, parent: int | None) -> None:
    preload("fewdim_service.jobs.worker")
    from fewdim_service.jobs import worker

    if parent:
        die_with(parent)
    else:
        prepare_store(settings)
    worker.run(settings)


def application() -> ASGIApp:
    """What uvicorn calls in each API process."""
    preload("fewdim_service.app")
    from fewdim_service.app import create_app

    sys.meta_path.insert(0, _WithoutPandas())
    settings = Settings()
    logs.configure(settings.log_level)
    tempfile.tempdir = str(settings.folder("spool"))  # Where multipart uploads wait.
    if parent := multiprocessing.parent_process():
        die_with(parent.pid or os.getppid())
    app = create_app(settings)
    _tune_memory()
    return app


def _tune_memory() -> None:
    """A batch of rows makes thousands of short-lived objects and some large buffers."""
    gc.freeze()
    gc.set_threshold(20_000)
    # Once it has freed a block this large, glibc stops returning smaller ones to the system, and
    # so no longer faults their pages in again for every request.
    bytes(8 * 2**20)


class _WithoutPandas:
    """pyarrow imports pandas whenever it can, and an API process must stay light."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas belongs in a side process", name=name)


def _run_api(settings: Settings, listener: socket.socket) -> None:
    config = uvicorn.Config(
        f"{__name__}:application",
        factory=True,
        workers=settings.workers,
        interface="asgi3",
        lifespan="on",
        http=partial(Connection, settings.stall_seconds),  # type: ignore[arg-type]
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
        timeout_worker_healthcheck=30,
    )
    if settings.workers > 1:
        Multiprocess(config, [listener]).run()
    else:
        uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise StartupError(
            f"Cannot listen: {error.strerror}. Choose another --port or --host."
        ) from error


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _spawn(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """In a process group of its own, out of Ctrl-C's reach: we stop our children in order.

    A session of its own would undo the low priority of fits, since Linux shares the processor
    equally among sessions.
    """
    command = [sys.executable, "-P", "-m", module, *arguments]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)


@contextmanager
def _kept_alive(*arguments: str) -> Iterator[None]:
    """Run a fewdim command, and run it again whenever it ends."""
    stop = threading.Event()

    def supervise() -> None:
        while not stop.is_set():
            with _spawn("fewdim_service", *arguments) as child:
                while not stop.wait(0.5) and child.poll() is None:
                    pass
                if not stop.is_set():
                    log.error("The worker ended with code %s; starting another", child.returncode)
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_GRACE_SECONDS)
                child.kill()

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
