"""The fit form, and the pages of the jobs that it starts."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support import samples
from tests.support.processes import ok, until
from tests.web.steps import (
    alert,
    field,
    fit,
    follow,
    press,
    row_of,
    set_up_fit,
    shown_id,
    shown_plots,
    unfold,
)


def entries(page):
    return page.locator("#fit").evaluate("form => [...new FormData(form)]")


def test_a_date_under_automatic_tests_the_last_rows(server, open_page):
    days = samples.parts().assign(day=pd.date_range("2024-01-01", periods=200))
    page = open_page(server, f"/ui/datasets/{server.upload(days)}")
    set_up_fit(page, "web-days", "size")
    unfold(page, "Choose the test rows")
    field(page, "Group, order or mark by").select_option("day")
    fit(page)
    validation = ok(server.http.get("/models/web-days/metrics"))["validation"]
    assert validation["type"] == "ordered"
    expect(page.get_by_text(f"the last {validation['test_rows']} rows by 'day'")).to_be_visible()


def test_own_test_rows_a_range_and_a_limit_on_columns_reach_the_fit(server, open_page):
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(80, 12)), columns=range(900, 1020, 10)
    )
    table = table.assign(y=3 * table[950], set=["train", "train", "train", "test"] * 20)
    page = open_page(server, f"/ui/datasets/{server.upload(table)}")
    set_up_fit(page, "web-own", "y")
    field(page, "Components").fill("")
    field(page, "Reducer").select_option(label="None")
    unfold(page, "Choose the test rows")
    field(page, "Group, order or mark by").select_option("set")
    field(page, "Mark of the test rows").fill("test")
    unfold(page, "Choose the inputs")
    field(page, "Use only the columns").fill("930..990")
    field(page, "Most columns to need").fill("1")
    fit(page)
    expect(page.get_by_text("Tested on the 20 rows that 'set' marks")).to_be_visible()
    assert [each["name"] for each in ok(server.http.get("/models/web-own"))["inputs"]] == ["950"]


def test_the_form_holds_the_newer_methods_and_what_notes_advise(server):
    dataset = server.upload(samples.parts(60).drop(columns="grade"))
    typed = {"dataset": dataset, "name": "web-kernel", "target": "size", "effort": "quick"}
    typed |= {"reducer": "weights", "network": "kernel", "folds": "3", "keep_outliers": "on"}
    sent = server.http.post("/ui/fits", files={name: (None, text) for name, text in typed.items()})
    job = sent.headers["location"].rpartition("/")[2]
    until(lambda: server.job(job)["status"] == "succeeded")
    spec = ok(server.http.get("/models/web-kernel"))["spec"]
    assert (spec["reducer"]["type"], spec["network"]["type"]) == ("weights", "kernel")
    assert (spec["validation"]["folds"], spec["keep_outliers"]) == (3, True)
    form = server.http.get(f"/ui/datasets/{dataset}", params={"job": job}).text
    for entry in ('"kernel" selected', 'name="folds" value="3"', '"keep_outliers" checked'):
        assert entry in form


def test_the_form_comes_back_after_a_cancel_a_failure_or_back(server, parts_dataset, open_page):
    page = open_page(server, f"/ui/datasets/{parts_dataset}")
    set_up_fit(page, "web-endless", "size")
    field(page, "Network").select_option("")
    page.locator("textarea").fill(
        '{"network": {"type": "bpnn", "preset": "paper", "hidden": [2048], "epochs": 100000}}'
    )
    page.get_by_label("Leave out grade").check()
    page.get_by_label("Thorough").check()
    typed = [entry for entry in entries(page) if entry[0] != "other"]

    def is_as_typed():
        expect(page.locator("textarea")).to_contain_text("100000")
        return [entry for entry in entries(page) if entry[0] != "other"] == typed

    press(page, "Fit the model")
    expect(page.locator(".outcome")).to_contain_text("Running")
    id = shown_id(page)
    try:
        page.go_back()
        assert is_as_typed()
        page.goto("/ui/jobs")
        follow(page, "Fit of web-endless")
        press(page, "Cancel the job")
        expect(page.locator(".outcome")).to_contain_text("Cancelled")
    finally:
        server.http.post(f"/jobs/{id}/cancel")
    follow(page, "Back to the form")
    assert is_as_typed()

    other = page.locator("textarea")
    other.fill(other.input_value().replace("{", '{"time_limit": 0.2, ', 1))
    press(page, "Fit the model")
    expect(page.locator(".outcome")).to_contain_text("Failed")
    follow(page, "Back to the form")
    assert is_as_typed()

    page.goto(f"/ui/jobs/{id}")
    press(page, "Delete")
    until(lambda: server.http.get(f"/jobs/{id}").status_code == 404)


def test_a_refusal_speaks_of_the_form_and_keeps_it(server, parts_dataset, open_page):
    page = open_page(server, f"/ui/datasets/{parts_dataset}")
    set_up_fit(page, "web-refused", "grade")
    field(page, "Components").fill("-2")
    press(page, "Fit the model")
    expect(alert(page)).to_contain_text("“Components” should be greater than")
    field(page, "Components").fill("2")
    unfold(page, "Choose the inputs")
    field(page, "Use only the columns").fill("a, seed")
    press(page, "Fit the model")
    expect(alert(page)).to_contain_text("“Use only the columns” names 'seed'")
    expect(field(page, "Model name")).to_have_value("web-refused")

    assert page.goto("/ui/models/web-refused").status == 404
    expect(page.locator("#problem")).to_have_text("There is no model named 'web-refused'.")


def test_a_sweep_runs_as_entered_and_a_cell_is_fitted_under_a_chosen_name(
    server, parts_dataset, open_page
):
    server.fit(name="web-swept", dataset=parts_dataset, **samples.GRADE)
    page = open_page(server, f"/ui/datasets/{server.upload(samples.parts(60))}")
    field(page, "Column to predict").select_option("grade")
    field(page, "Model name").fill("web-swept")
    expect(page.locator("#served")).to_contain_text("get version 1 now")
    page.get_by_label("Compare").check()
    page.get_by_role("checkbox", name="ICA").uncheck()
    page.get_by_role("checkbox", name="RBF").uncheck()
    page.get_by_role("checkbox", name="Evolutionary").check()
    field(page, "Numbers of components").fill("2")
    page.get_by_label("Quick").check()
    press(page, "Run the sweep")
    cell = row_of(page, "Pipelines", "bpnn")
    expect(cell).to_be_visible()
    sweep = server.job(shown_id(page))["result"]
    tried = {(each["reducer"], each["components"], each["network"]) for each in sweep["cells"]}
    assert (tried, sweep["repeats"]) == ({("pca", 2, "bpnn"), ("pca", 2, "enn")}, 2)
    assert shown_plots(page) == ["Score against dimension"]

    cell.get_by_role("link", name="Fit this").click()
    expect(field(page, "Model name")).to_have_value("web-swept-pca-2-bpnn")
    expect(page.locator("#served")).to_contain_text("A new name")
    fit(page)
    assert ok(server.http.get("/models/web-swept"))["version"] == 1
    assert ok(server.http.get("/models/web-swept-pca-2-bpnn"))["network"]["type"] == "bpnn"


def test_a_job_says_what_has_since_been_deleted(server):
    dataset = server.upload(samples.parts(seed=4))
    job = server.run(name="web-gone", dataset=dataset, **samples.SIZE)
    ok(server.http.delete("/models/web-gone"))
    ok(server.http.delete(f"/datasets/{dataset}"))
    text = server.http.get(f"/ui/jobs/{job['id']}").text
    assert "has since been deleted" in text
    assert "/ui/models/web-gone" not in text
    assert f"/ui/datasets/{dataset}" not in text


def test_a_job_is_not_called_running_while_the_server_is_down(server, parts_dataset, open_page):
    id = server.submit(name="web-down", dataset=parts_dataset, **samples.SIZE | samples.ENDLESS)
    try:
        page = open_page(server, f"/ui/jobs/{id}")
        for is_down, said in ((True, "cannot be reached"), (False, "Running")):
            page.context.set_offline(is_down)
            expect(page.locator(".outcome")).to_contain_text(said)
            assert ("Running" in page.locator(".outcome").inner_text()) != is_down
    finally:
        server.http.post(f"/jobs/{id}/cancel")
