"""Fixtures that run the real service. The helpers behind them are in tests/support."""

from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import samples  # noqa: E402
from tests.support.processes import Server, Worker  # noqa: E402

_SLOW_FIXTURES = {"start_server", "start_worker", "strict_server", "browser"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts a server or a browser is slow. Quick ones share one server."""
    for item in items:
        if not _SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        is_sharing = "server" in item.fixturenames and not item.get_closest_marker("slow")
        # The tests of a group run in one process, and so share their fixtures.
        group = "server" if is_sharing else f"{item.path.parent.name}-{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server with default settings for all tests. Use names of your own, and do not stop it."""
    with Server(tmp_path_factory.mktemp("shared") / "data") as running:
        yield running


@pytest.fixture
def start_server(tmp_path):
    """Starts a server of the test's own: `start_server("--no-worker", max_queued_jobs=2)`.

    Servers of one test share their data folder unless they are given `data_dir`.
    """
    with ExitStack() as stack:

        def start(*arguments, data_dir=tmp_path / "data", **settings):
            return stack.enter_context(Server(data_dir, *arguments, **settings))

        yield start


@pytest.fixture
def start_worker(tmp_path):
    """Starts a worker with one slot, for the servers of `start_server`."""
    with ExitStack() as stack:

        def start(data_dir=tmp_path / "data", **settings):
            return stack.enter_context(Worker(data_dir, **settings))

        yield start


@pytest.fixture(scope="session")
def parts_dataset(server):
    """The id of `samples.parts()` on the shared server."""
    return server.upload(samples.parts())


@pytest.fixture(scope="session")
def size_model(server, parts_dataset):
    """The ref of a regression on the shared server."""
    return server.fit(name="size", dataset=parts_dataset, **samples.SIZE)


@pytest.fixture(scope="session")
def grade_model(server, parts_dataset):
    """The ref of a classifier on the shared server."""
    return server.fit(name="grade", dataset=parts_dataset, **samples.GRADE)
