"""The pages with a key, with no network, by keyboard, on a phone and without scripts."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import samples
from tests.support.processes import ok, problem
from tests.web.steps import field

KEY = "se:cr@t/%41+key"


def test_the_page_asks_for_the_key_and_shows_nothing_without_it(start_server, open_page):
    server = start_server("--no-worker", api_key=KEY, predict_key="lesser")
    page = open_page(server, "/ui/models")
    for wrong, answer in (("guess", "key is wrong"), ("lesser", "may only predict")):
        page.get_by_label("API key").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(answer)
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_text("No models yet")).to_be_visible()

    page.goto("/")
    page.get_by_role("button", name="Try the example").click()
    page.get_by_role("button", name="Fit the model").click()
    expect(page.get_by_text("No worker is running")).to_be_visible()
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/models/{ref}/predict").first).to_be_visible()

    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        for path in ("/", "/ui/datasets", "/docs"):
            refusal = stranger.get(path, headers={"accept": "text/html"})
            assert refusal.status_code == 401
            assert "example.csv" not in refusal.text
        problem(stranger.get("/docs/swagger-ui.css"), 401)
        foreign = {"origin": "https://example.org"}
        problem(stranger.post("/ui/example", headers=foreign, auth=("", KEY)), 403)
    assert ok(server.http.get("/datasets"))["total"] == 1

    prompted = open_page(server, "/?prompt", http_credentials={"username": "", "password": KEY})
    expect(prompted.get_by_text("Drop a table here")).to_be_visible()


def test_another_site_can_neither_post_a_form_nor_frame_a_page(server):
    problem(server.http.post("/ui/example", headers={"origin": "https://example.org"}), 403)
    for path in ("/", "/docs", "/ui/no-such-page"):
        reply = server.http.get(path, headers={"accept": "text/html"})
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_the_docs_work_with_no_network(server, open_page):
    page = open_page(server, "/docs")
    page.get_by_text("/health", exact=True).click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")


def test_a_phone_reaches_every_column_and_button(server, parts_dataset, grade_model, open_page):
    """Only a grid of data may scroll sideways, and it says so."""
    grid = {"components": [1, 2], "networks": ["linear"], "repeats": 2}
    sweep = server.run("/sweeps", dataset=parts_dataset, target="size", **grid)["id"]
    model = f"/ui/models/{grade_model}"
    page = open_page(server, viewport={"width": 320, "height": 640})
    paths = ["/", "/ui/datasets", f"/ui/datasets/{parts_dataset}", "/ui/jobs", f"/ui/jobs/{sweep}"]
    tabs = [f"{model}/{tab}" for tab in ("samples", "predict", "check", "live", "versions")]
    for path in [*paths, "/ui/models", model, *tabs]:
        assert page.goto(path).ok
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 320, path
        overflows = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
        assert not page.locator(".records").evaluate_all(overflows), path
        expect(page.locator(".sideways:visible")).to_have_count(page.locator(".grid").count())


def test_a_fit_takes_only_the_keyboard(server, parts_dataset, open_page):
    page = open_page(server, f"/ui/datasets/{parts_dataset}")

    def tab_to(control):
        for _ in range(40):
            page.keyboard.press("Tab")
            if control.evaluate("control => control === document.activeElement"):
                return
        pytest.fail(f"The Tab key never reaches {control}")

    tab_to(page.get_by_label("Column to predict"))
    page.keyboard.type("size")
    tab_to(page.get_by_text("More settings"))
    page.keyboard.press("Enter")
    for label, keys in (("Reducer", "No"), ("Network", "Li")):
        tab_to(field(page, label))
        page.keyboard.type(keys)
    tab_to(page.get_by_role("button", name="Fit the model"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("link", name="Read the report"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("How good is it?")).to_be_visible()


def test_forms_work_without_scripts(server, open_page, tmp_path):
    samples.parts().to_csv(tmp_path / "plain.csv", index=False)
    page = open_page(server, java_script_enabled=False)
    page.get_by_label("Drop a table here").set_input_files(tmp_path / "plain.csv")
    page.get_by_text("Reading options").click()
    page.get_by_role("button", name="Upload with these options").click()
    expect(page.get_by_role("heading", name="plain.csv")).to_be_visible()
