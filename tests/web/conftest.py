"""Headless Chromium, on a real server."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import PATIENCE
from tests.support.programs import require

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
]


# Playwright holds the thread's event loop while it runs, so it must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def open_page(browser):
    """Opens a path on a server. A script error, a breach of the page's policy, a request to
    another host or a fault of the server fails the test."""
    contexts, faults = [], []

    def open(server, path="/", **options):
        """`server` is anything with a `url`."""
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        host = server.url.partition("://")[2]
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line))
        page.on("request", lambda request: host in request.url or faults.append(request))
        page.on("response", lambda reply: reply.status >= 500 and faults.append(reply))
        page.goto(path)
        return page

    yield open
    for context in contexts:
        context.close()
    assert not faults
