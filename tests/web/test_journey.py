"""What someone who has never used curl does, from the first page to the last."""

import io
import json
import re
import shlex
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import samples
from tests.support.processes import ok, until
from tests.support.programs import require


def choose(field, name, content):
    field.set_input_files({"name": name, "mimeType": "text/csv", "buffer": content.encode()})


def drop(page, name, table):
    content = table if isinstance(table, str) else table.to_csv(index=False)
    choose(page.get_by_label(re.compile("^\\s*Drop ")), name, content)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def row_of(page, table, text):
    return page.get_by_role("region", name=table).get_by_role("row").filter(has_text=text)


def set_up_fit(page, name, target, network="Linear"):
    page.get_by_label("Column to predict").select_option(label=target)
    page.get_by_label("Model name").fill(name)
    page.get_by_text("More settings").click()
    page.get_by_label("Reducer").select_option(label="PCA")
    page.get_by_label("Components", exact=True).fill("3")
    page.get_by_label("Network").select_option(label=network)


def fit(page):
    press(page, "Fit the model")
    follow(page, "Read the report")


def shown_plots(page):
    page.wait_for_load_state()
    images = page.locator("main img").all()
    for image in images:
        image.scroll_into_view_if_needed()
        expect(image).to_have_js_property("complete", True)
        assert image.evaluate("image => image.naturalWidth")
    return [image.get_attribute("alt") for image in images]


def test_from_a_file_to_predictions(server, open_page):
    page = open_page(server)
    drop(page, "Parts 1.csv", samples.parts())
    expect(page.get_by_text("200 rows · 7 columns")).to_be_visible()
    expect(page.get_by_label("Model name")).to_have_value("parts-1")
    page.get_by_label("Leave out grade").check()
    set_up_fit(page, "web-size", "size")
    fit(page)

    rmse = ok(server.http.get("/models/web-size/metrics"))["test"]["rmse"]
    expect(page.locator(".scores .score").first).to_have_text(f"{rmse:.4g}")
    expect(page.get_by_text("no step of fitting saw")).to_be_visible()
    assert {"Predicted against actual", "Loadings"} < set(shown_plots(page))

    follow(page, "Predict")
    expect(page.get_by_label("grade")).to_have_count(0)
    for name in "abc":
        page.get_by_label(name, exact=True).fill(str(samples.ROWS[0][name]))
    page.get_by_label("line").select_option(label="east")
    page.get_by_label("c", exact=True).press("Enter")
    expected = server.predict("web-size", samples.ROWS[:1])["predictions"]
    expect(page.locator("#answer .score")).to_have_text(f"{expected[0]:.5g}")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    program, *words = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    printed = subprocess.check_output([require(program), "-s", "--noproxy", "*", *words])
    assert json.loads(printed)["predictions"] == expected

    page.get_by_label("b", exact=True).fill("")
    press(page, "Predict")
    expect(page.locator("#answer")).to_contain_text("b: The value is missing")

    new = samples.parts(30, seed=1).drop(columns=["size", "grade"])
    drop(page, "new.csv", new.drop(columns="a"))
    expect(page.get_by_role("alert").filter(has_text="no column 'a'")).to_be_visible()
    drop(page, "new.csv", new)
    with page.expect_download() as download:
        follow(page, "Download CSV")
    scores = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    assert list(scores.tag) == list(new.tag)
    direct = server.predict("web-size", new.to_dict("records"))["predictions"]
    assert list(scores.prediction) == pytest.approx(direct)


def test_the_example_is_searched_and_reported(server, open_page):
    page = open_page(server)
    press(page, "Try the example: 178 wines")
    expect(page.get_by_label("Column to predict")).to_have_value("cultivar")
    page.get_by_label("Model name").fill("web-wine")
    page.get_by_label("Quick").check()
    page.get_by_text("More settings").click()
    page.get_by_label("Network").select_option(label="RBF")
    fit(page)

    leader = ok(server.http.get("/models/web-wine/metrics"))["leaderboard"][0]
    expect(row_of(page, "Leaderboard", leader["name"]).first).to_be_visible()
    assert "Confusion matrix" in shown_plots(page)
    follow(page, "Predict")
    press(page, "Predict")
    expect(page.locator("#answer .score")).to_have_text(re.compile("^[ABC]$"))


def test_a_reading_is_corrected_without_choosing_the_file_again(server, open_page):
    page = open_page(server)
    drop(page, "web-zips.csv", "zip;load\n" + "".join(f"{1000 + n};{n % 7}\n" for n in range(40)))
    expect(row_of(page, "Columns", "zip")).to_contain_text("number")

    page.get_by_text("Read it another way").click()
    page.locator("#reread").get_by_label("zip").select_option(label="category")
    press(page, "Read again")
    expect(row_of(page, "Columns", "zip")).to_contain_text("category")

    page.get_by_text("Read it another way").click()
    page.get_by_label("Cells that mean missing").fill("6; 5")
    press(page, "Read again")
    expect(row_of(page, "Columns", "load")).to_contain_text("0 to 4")
    expect(row_of(page, "Columns", "zip")).to_contain_text("category")
    follow(page, "Data")
    expect(page.get_by_role("link", name="web-zips.csv")).to_have_count(1)


def test_a_refusal_names_its_cause_and_keeps_the_form(server, parts_dataset, open_page):
    page = open_page(server, f"/ui/datasets/{parts_dataset}")
    set_up_fit(page, "web-refused", "grade")
    page.get_by_label("Task").select_option(label="Regression")
    press(page, "Fit the model")
    expect(page.locator("#fit").get_by_role("alert")).to_contain_text("grade")
    expect(page.get_by_label("Model name")).to_have_value("web-refused")

    assert page.goto("/ui/models/web-refused").status == 404
    expect(page.get_by_text("There is no model named 'web-refused'")).to_be_visible()


def test_a_running_job_is_watched_and_cancelled(server, parts_dataset, open_page):
    id = server.submit(name="web-endless", dataset=parts_dataset, **samples.SIZE | samples.ENDLESS)
    try:
        page = open_page(server, "/ui/jobs")
        follow(page, "Fit of web-endless")
        expect(page.locator(".outcome")).to_contain_text("Running")
        expect(page.get_by_role("progressbar")).to_be_visible()
        press(page, "Cancel the job")
        expect(page.locator(".outcome")).to_contain_text("Cancelled")
        assert server.job(id)["status"] == "cancelled"
    finally:
        server.http.post(f"/jobs/{id}/cancel")
    press(page, "Delete")
    until(lambda: server.http.get(f"/jobs/{id}").status_code == 404)


def test_a_sweep_leads_to_a_fit(server, parts_dataset, open_page):
    page = open_page(server, f"/ui/datasets/{parts_dataset}")
    set_up_fit(page, "web-swept", "size")
    page.get_by_label("Components", exact=True).fill("")
    press(page, "Compare dimensions first")
    best = row_of(page, "Pipelines", "best")
    pipeline = best.inner_text()
    assert shown_plots(page) == ["Score against dimension"]
    best.get_by_role("button").click()
    follow(page, "Read the report")
    assert ok(server.http.get("/models/web-swept"))["pipeline"] in pipeline


def test_versions_are_compared_and_one_is_released(server, parts_dataset, open_page):
    for features in (["a", "b", "c"], ["a", "c", "line"]):
        server.fit(name="web-pair", dataset=parts_dataset, **samples.SIZE | {"features": features})
    newer = server.upload(samples.parts(50, seed=2).drop(columns="line"))
    rmse = ok(server.http.post("/models/web-pair@1/evaluate", json={"dataset": newer}))["rmse"]

    page = open_page(server, "/ui/models/web-pair")
    follow(page, "Versions")
    page.get_by_label("Rows to score on").select_option(newer)
    press(page, "Compare")
    expect(row_of(page, "Versions", "web-pair@2")).to_contain_text("no column 'line'")
    expect(row_of(page, "Versions", "web-pair@1")).to_contain_text(f"{rmse:.4g}")

    page.get_by_role("combobox", name="Version").select_option("1")
    press(page, "Set the alias")
    expect(row_of(page, "Versions", "web-pair@1")).to_contain_text("live")
    assert ok(server.http.get("/models/web-pair@live"))["version"] == 1
    press(page, "Remove")
    expect(row_of(page, "Versions", "web-pair@1")).not_to_contain_text("live")


def test_names_and_labels_stay_text(server, open_page):
    names = {"a": "<b>a</b>", "b": "$x$ isn't {{ 7 * 7 }}", "c": 'it\'s "c" [*]', "line": "items"}
    table = samples.parts().drop(columns=["size", "tag"]).rename(columns=names)
    table["grade"] = table.grade.map({"ok": "<i>ok</i>", "bad": "<script>bad()</script>"})
    page = open_page(server)
    drop(page, "<u>.csv", table)
    expect(page.get_by_role("heading", level=1)).to_have_text("<u>.csv")
    for name in names.values():
        expect(page.get_by_role("rowheader", name=name, exact=True)).to_be_visible()
    page.get_by_label(f"Leave out {names['c']}").check()
    set_up_fit(page, "web-marked", "grade")
    fit(page)
    expect(row_of(page, "By class", "<script>bad()</script>")).to_be_visible()

    follow(page, "Predict")
    page.get_by_label("<b>a</b>").fill("2")
    press(page, "Predict")
    expect(page.locator("#answer .score")).to_have_text("<i>ok</i>")
    body = shlex.split(page.locator("#curl").inner_text())[-1]
    assert list(json.loads(body)["rows"][0]) == [names["a"], names["b"], names["line"]]
