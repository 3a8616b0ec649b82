"""The page and the API behind nginx: as the docs set it up, and with nothing but `proxy_pass`."""

import re
import shlex
import ssl
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from fewdim_service.client import Client
from tests.support.processes import ok, problem
from tests.support.samples import SIZE, parts
from tests.support.stores import S3, Nginx, Postgres, free_ports
from tests.web.steps import drop, field, fit, follow, press, press_for_page, set_up_fit, shown_plots

pytestmark = pytest.mark.slow

DOCS = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
BARE = """server {
    listen 443 ssl; ssl_certificate CERTIFICATE; ssl_certificate_key KEY;
    location /fewdim/ { proxy_pass http://127.0.0.1:8000/; }
}"""
BLOCKS = {
    "documented": re.findall(r"```nginx\n(.*?)```", DOCS, re.DOTALL)[0],
    "bare": BARE,
    "bare without TLS": BARE.replace("443 ssl;", "443;"),
}


@contextmanager
def proxy_before(server, block):
    [port] = free_ports(1)
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}")
    block = re.sub(r"ssl_certificate \S+;", "ssl_certificate CERTIFICATE;", block)
    block = re.sub(r"ssl_certificate_key \S+;", "ssl_certificate_key KEY;", block)
    with Nginx(block.replace("http://127.0.0.1:8000", server.url), port) as nginx:
        url = f"{'https' if ' ssl;' in block else 'http'}://127.0.0.1:{port}/fewdim/"
        trust = ssl.create_default_context(cafile=nginx.certificate)
        key = server.settings.get("api_key") or (server.data_dir / "api-key").read_text().strip()
        with httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=60) as http:
            yield SimpleNamespace(url=url, http=http, key=key, certificate=nginx.certificate)


@pytest.fixture(scope="module", params=BLOCKS)
def proxy(request, server):
    """It stands before a server with default settings."""
    with proxy_before(server, BLOCKS[request.param]) as running:
        yield running


def from_the_key_to_a_prediction(page, url, key):
    """A short pass over the pages, from the list of models of a server that needs its key."""
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Models", exact=True)).to_be_visible()
    follow(page, "fewdim")
    drop(page, "short pass.csv", parts(60).drop(columns="grade"))
    page.get_by_label("Type of tag").select_option(label="category")
    press_for_page(page, "Apply the types")
    field(page, "Colour by").select_option("line")
    expect(page.locator("#picture img")).to_have_attribute("src", re.compile("colour=line"))
    assert shown_plots(page)
    page.reload()
    page.get_by_label("Leave out tag").check()
    set_up_fit(page, "short-pass", "size")
    fit(page)
    expect(page.locator(".plot img").first).to_have_js_property("complete", True)
    assert page.locator(".plot img").first.evaluate("picture => picture.naturalWidth")

    follow(page, "Samples")
    page.locator(".chart").last.locator("a").first.click()
    expect(page.locator("[name=row]:checked")).to_have_count(1)
    follow(page, "Versions")
    press(page, "Set the alias")
    follow(page, "short-pass@live")
    follow(page, "Predict")
    press(page, "Predict")
    expect(page.locator("#answer .score")).to_be_visible()
    curl = shlex.split(page.locator("#curl").inner_text())
    assert curl[1] == f"{url}models/short-pass@live/predict"
    assert "Authorization" in curl[3]


def test_the_api_needs_the_key_and_works_with_it(proxy, parts_dataset, monkeypatch):
    http, key = proxy.http, {"x-api-key": proxy.key}
    problem(http.get("models"), 401)
    problem(http.delete(f"datasets/{parts_dataset}"), 401)
    ok(http.get("health"))
    created = http.post("datasets", content=b"a,b\n1,2\n3,4\n", headers=key)
    assert ok(http.get(created.url.join(created.headers["location"]), headers=key)) == ok(created)
    foreign = {"origin": "https://example.org", "sec-fetch-site": "cross-site"}
    problem(http.post("ui/example", headers=foreign, auth=("", proxy.key)), 403)

    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.certificate))
    with Client(proxy.url, proxy.key) as client:
        assert len(client.predict(client.fit(parts(), name="proxied", **SIZE), parts())) == 200


def test_the_page_works_from_the_key_to_a_prediction(proxy, open_page):
    page = open_page(proxy, "ui/models", ignore_https_errors=True)
    from_the_key_to_a_prediction(page, proxy.url, proxy.key)

    page.get_by_role("link", name="API").click()
    page.get_by_text("/datasets", exact=True).first.click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("201")


def test_the_page_works_over_tls_on_postgresql_and_s3(start_server, open_page):
    with Postgres() as postgres, S3() as s3:
        stores = {"database_url": postgres.url(), "storage_url": "s3://fewdim/pages"}
        server = start_server(environment=s3.environment, api_key="secret", slots=1, **stores)
        with proxy_before(server, BLOCKS["documented"]) as proxy:
            page = open_page(proxy, "ui/models", ignore_https_errors=True)
            from_the_key_to_a_prediction(page, proxy.url, proxy.key)
            drop(page, "monday.csv", parts(5))
            with page.expect_download() as download:
                follow(page, "Download CSV")
            assert download.value.suggested_filename == "short-pass-1-monday.csv"
            page.close()
        assert postgres.query("SELECT name FROM models") == [("short-pass",)]
        assert s3.fs.find("fewdim/pages/models")
        server.stop()


def test_a_proxy_may_leave_its_path_on(start_server):
    server = start_server("--no-worker", root_path="/fewdim/", api_key="key")
    created = server.http.post("/fewdim/datasets", content=b"a,b\n1,2\n3,4\n")
    assert created.headers["location"].startswith("/fewdim/datasets/")
    assert ok(server.http.get(created.headers["location"])) == created.json()
    assert 'href="/fewdim/ui/jobs"' in server.http.get("/fewdim").text
    assert ok(server.http.get("/fewdim/openapi.json"))["servers"] == [{"url": "/fewdim"}]
    ok(server.http.get("/health"))
