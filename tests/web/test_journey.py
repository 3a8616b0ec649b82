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
from tests.support.processes import ok
from tests.support.programs import require
from tests.web.steps import drop, field, fit, follow, press, row_of, set_up_fit, shown_plots, unfold


def test_from_a_file_to_predictions(server, open_page):
    page = open_page(server)
    drop(page, "Parts 1.csv", samples.parts())
    expect(page.get_by_text("200 rows · 7 columns")).to_be_visible()
    expect(page.get_by_label("Model name")).to_have_value("parts-1")
    page.get_by_label("Leave out grade").check()
    set_up_fit(page, "web-size", "size")
    fit(page)

    rmse = ok(server.http.get("/models/web-size/metrics"))["test"]["rmse"]
    expect(page.locator(".verdicts .score").first).to_have_text(f"{rmse:.4g}")
    expect(page.get_by_text("Better than the baseline", exact=True)).to_be_visible()
    assert {"Predicted against actual", "Loadings"} < set(plots := shown_plots(page))
    assert {"Components row by row", "Control chart"}.isdisjoint(plots)

    follow(page, "Predict")
    expect(page.get_by_label("grade", exact=True)).to_have_count(0)
    for name in "abc":
        page.get_by_label(name, exact=True).fill(str(samples.ROWS[0][name]))
    page.get_by_label("line").select_option(label="east")
    page.get_by_label("c", exact=True).press("Enter")
    expected = server.predict("web-size", samples.ROWS[:1])["predictions"]
    assert float(page.locator("#answer .score").inner_text()) == pytest.approx(expected[0], 1e-3)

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
    assert download.value.suggested_filename == "web-size-1-new.csv"
    assert "new.csv" not in server.http.get("/ui/datasets").text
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
    unfold(page, "More settings")
    field(page, "Network").select_option(label="RBF")
    fit(page)

    leader = ok(server.http.get("/models/web-wine/metrics"))["leaderboard"][0]
    assert "Confusion matrix" in shown_plots(page)
    expect(row_of(page, "Leaderboard", leader["name"]).first).to_be_visible()
    follow(page, "Predict")
    press(page, "Predict")
    expect(page.locator("#answer .score")).to_have_text(re.compile("^[ABC]$"))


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
