import re
import stat

import httpx
import pytest

from tests.support.processes import ok, problem


def test_every_route_but_health_needs_the_key(start_server):
    server = start_server("--no-worker", api_key="main-secret", predict_key="client-secret")
    paths = ok(server.http.get("/openapi.json"))["paths"]
    routes = [(method, re.sub("{.*?}", "x", path)) for path in paths for method in paths[path]]
    routes += [("get", "/docs"), ("get", "/openapi.json"), ("get", "/no-such-route")]

    def allowed(**credentials):
        with httpx.Client(base_url=server.url, trust_env=False, **credentials) as client:
            return {r for r in routes if client.request(*r).status_code not in (401, 403)}

    probes = ("/health", "/ready", "/v2/health/live", "/v2/health/ready")
    always = {("get", path) for path in probes}
    predicting = {
        ("post", f"/models/x/{verb}") for verb in ("predict", "transform", "check", "invocations")
    }
    predicting |= {("get", f"/models/x/{verb}") for verb in ("ping", "health", "version")}
    predicting |= {*(r for r in routes if r[1].startswith("/v2"))}
    assert allowed() == allowed(headers={"authorization": "Bearer main-secre"}) == always
    assert allowed(headers={"authorization": "Bearer client-secret"}) == always | predicting
    assert allowed(headers={"x-api-key": "main-secret"}) == set(routes)
    assert allowed(auth=("", "main-secret")) == set(routes)
    assert allowed(auth=("", "main-secret"), headers={"origin": "https://example.org"}) == always
    assert "secret" not in server.log


def test_a_key_is_made_for_listening_beyond_loopback(start_server):
    server = start_server("--no-worker", "--host", "0.0.0.0")
    path = server.data_dir / "api-key"
    key = path.read_text().strip()
    assert key in server.log
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    server.stop()
    server.start()
    assert key not in server.log
    assert "Bearer" in problem(server.http.get("/models"), 401)
    ok(server.http.get("/models", headers={"authorization": f"Bearer {key}"}))


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.org"},
        {"host": "127.0.0.1.example.org"},
        {"host": "example.org", "origin": "http://example.org"},
        {"origin": "https://example.org"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
    ],
)
@pytest.mark.parametrize("path", ["/datasets", "/models/x/predict"])
def test_without_a_key_a_foreign_page_can_do_nothing(server, headers, path):
    problem(server.http.post(path, content=b"a\n1\n", headers=headers), 403)


def test_our_own_pages_are_let_in(server):
    ok(server.http.get("/models", headers={"origin": server.url}))
    for host in ("localhost:8000", "[::1]:8000"):
        ok(server.http.get("/models", headers={"host": host, "origin": f"http://{host}"}))


@pytest.mark.parametrize(
    "sign", ["forwarded", "via", "x-forwarded-for", "x-forwarded-proto", "x-real-ip"]
)
def test_a_request_through_a_proxy_needs_the_key(server, sign):
    key = (server.data_dir / "api-key").read_text().strip()
    assert key not in server.log
    assert "proxy" in problem(server.http.get("/models", headers={sign: "x"}), 401)
    problem(server.http.post("/models/x/predict", headers={sign: "x", "x-api-key": "no"}), 401)
    ok(server.http.get("/models", headers={sign: "x", "x-api-key": key, "host": "example.org"}))
    ok(server.http.get("/health", headers={sign: "x"}))


@pytest.mark.parametrize(
    ("prefix", "root"), [("/lab/fewdim/", "/lab/fewdim"), ("", ".."), ('//example.org/"', "..")]
)
def test_links_lead_back_through_the_proxy(server, parts_dataset, prefix, root):
    key = (server.data_dir / "api-key").read_text().strip()
    headers = {"x-forwarded-prefix": prefix, "x-api-key": key}
    assert f'href="{root}/ui/jobs"' in server.http.get("/ui/models", headers=headers).text
    moved = server.http.get("/models/", headers=headers)
    assert moved.headers["location"] == f"{root}/models"
