"""A model's tabs, and the list of models."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import samples
from tests.support.processes import ok
from tests.web.steps import alert, field, fit, follow, press, row_of, shown_plots, unfold

EXACT = samples.SIZE | {"reducer": "none"}


def test_an_answer_has_the_digits_of_its_interval_and_never_outlasts_its_row(server, open_page):
    near = samples.parts().eval("size = 50000 + size / 4")
    server.fit(name="web-near", dataset=server.upload(near), **samples.SIZE)
    ok(server.http.put("/models/web-near/aliases/live", json={"version": 1}))
    page = open_page(server, "/ui/models/web-near@live")
    follow(page, "Predict")
    press(page, "Predict")
    answer = page.locator("#answer")
    expect(answer).to_contain_text("Why this answer")
    low, high = re.search(r"interval: (\S+) to (\S+)", answer.inner_text()).groups()
    assert low != high
    expect(page.locator("#curl")).to_contain_text("/models/web-near@live/predict")

    field(page, "a").fill("1,234")
    expect(answer).to_be_empty()
    press(page, "Predict")
    expect(alert(page)).to_contain_text("Write 1234 or 1.234")
    expect(answer).to_be_empty()
    field(page, "a").fill("13,2")
    press(page, "Predict")
    expect(page.locator("#curl")).to_contain_text('"a": 13.2,')
    expect(answer.locator(".reasons .name").first).to_have_text("a")


def test_versions_are_compared_and_one_is_released(server, parts_dataset, open_page):
    for features in (["a", "b", "c"], ["a", "c", "line"]):
        server.fit(name="web-pair", dataset=parts_dataset, **samples.SIZE | {"features": features})
    whole = samples.parts(50, seed=2)
    newer, narrower = server.upload(whole), server.upload(whole.drop(columns="line"))
    rmse = ok(server.http.post("/models/web-pair@1/evaluate", json={"dataset": newer}))["rmse"]

    page = open_page(server, "/ui/models/web-pair/versions")
    field(page, "On the rows of").select_option(newer)
    press(page, "Compare")
    expect(page.locator("#comparison")).to_contain_text("web-pair@1 is better")
    page.get_by_label("Rows to score on").select_option(narrower)
    press(page, "Score them")
    expect(row_of(page, "Versions", "web-pair@2")).to_contain_text("no column 'line'")
    expect(row_of(page, "Versions", "web-pair@1")).to_contain_text(f"{rmse:.4g}")

    page.get_by_role("spinbutton", name="Version").fill("1")
    press(page, "Set the alias")
    expect(row_of(page, "Versions", "web-pair@1")).to_contain_text("live")
    assert ok(server.http.get("/models/web-pair@live"))["version"] == 1
    press(page, "Remove")
    expect(row_of(page, "Versions", "web-pair@1")).not_to_contain_text("live")


def test_an_alias_shows_among_many_recalibrated_versions(server, parts_dataset, open_page):
    server.fit(name="web-many", dataset=parts_dataset, **samples.SIZE)
    ok(server.http.put("/models/web-many/aliases/live", json={"version": 1}))
    shifted = samples.parts(12, seed=1).eval("size = size + 5").to_csv(index=False)
    for _ in range(52):
        made = ok(server.http.post("/models/web-many@1/recalibrate", content=shifted))

    page = open_page(server, "/ui/models")
    page.get_by_label("Find a model").fill("B-MAN")
    expect(page.locator("tbody tr")).to_have_text([re.compile(r"web-many @53\s+live @1")])
    follow(page, "web-many")
    expect(page.locator(".verdicts")).to_contain_text("12 rows that it was recalibrated with")
    follow(page, "Versions")
    expect(page.get_by_text("web-many@live is version 1")).to_be_visible()
    expect(page.get_by_role("spinbutton", name="Version")).to_have_value("1")
    newest = row_of(page, "Versions", "web-many@53")
    expect(newest).to_contain_text("Recalibrated from web-many@1")
    expect(newest).to_contain_text(f"{made['after']['rmse']:.4g}")


def test_a_report_says_when_the_model_is_worse_than_the_baseline(server):
    table = samples.parts()
    table.loc[150:, "size"] *= -1
    last = {"validation": {"type": "ordered", "test_size": 0.25}}
    server.fit(name="web-worse", dataset=server.upload(table), **samples.SIZE | last)
    text = server.http.get("/ui/models/web-worse").text
    assert "Worse than the baseline" in text
    assert "Do not rely on it" in text
    assert "Tested on the last 50 rows" in text


def test_the_form_starts_from_a_real_row(server):
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 200)
    ring = samples.parts().assign(a=np.cos(angle).round(3), b=np.sin(angle).round(3))
    server.fit(name="web-ring", dataset=server.upload(ring), **samples.SIZE)
    text = server.http.get("/ui/models/web-ring/predict").text
    shown = [float(value) for value in re.findall(r'<input name="\d".* value="(.*?)"', text)]
    assert np.isclose(ring[["a", "b", "c"]], shown).all(axis=1).any()


def test_a_sample_is_picked_in_a_plot_and_left_out(server, open_page):
    table = samples.parts(80)
    table.loc[[7, 9], "size"] += [3, 2]
    server.fit(name="web-review", dataset=server.upload(table), **EXACT)
    page = open_page(server, "/ui/models/web-review")
    for row in (7, 9):
        follow(page, "Samples")
        page.locator(".chart").last.locator("a").filter(has_text=f"part 0-{row}").first.click()
        expect(page.get_by_label(f"Leave out row {row}", exact=True)).to_be_checked()
        press(page, "Fit without them")
        follow(page, "Read the report")
    assert ok(server.http.get("/models/web-review"))["spec"]["exclude_rows"] == [7, 9]
    assert float(page.locator(".score").inner_text()) < 0.15
    with page.expect_download() as download:
        follow(page, "Download the report")
    assert "How good is it?" in download.value.path().read_text()


def test_a_spectrum_is_explained_by_band(server, open_page, tmp_path):
    random, axis = np.random.default_rng(0), np.arange(900, 1500, 2)
    peaks = np.exp(-(((axis - np.array([[1010], [1350]])) / 15) ** 2))
    amounts = random.uniform(size=(60, 2))
    amounts[5, 0] = 1
    spectra = amounts @ peaks + random.normal(0, 0.002, (60, len(axis))) + np.linspace(0, 1, 300)
    spectra += random.uniform(0, 0.2, (60, 1))
    table = pd.DataFrame(spectra, columns=axis.astype(str)).assign(fat=amounts[:, 0])
    page = open_page(server, f"/ui/datasets/{server.upload(table)}")
    field(page, "Column to predict").fill("fat")
    field(page, "Model name").fill("web-spectra")
    unfold(page, "More settings")
    field(page, "Reducer").select_option(label="PLS")
    field(page, "Components").fill("3")
    field(page, "Network").select_option(label="Linear")
    fit(page)
    assert shown_plots(page)[:2] == ["Predicted against actual", "Importance along the spectrum"]

    follow(page, "Samples")
    follow(page, "Why, for row 5")
    answer = page.locator("#answer")
    first, last = answer.locator(".reasons .name").first.inner_text().split(" to ")
    assert int(first) <= 1010 <= int(last)
    assert float(answer.locator(".score").inner_text()) == pytest.approx(1, abs=0.02)

    table[:3].to_csv(tmp_path / "new.csv", index=False)
    field(page, "A file").set_input_files(tmp_path / "new.csv")
    press(page, "Answer this row")
    expect(alert(page)).to_contain_text("no row 5")
    field(page, "Row, from 0").fill("2")
    press(page, "Answer this row")
    assert float(answer.locator(".score").inner_text()) == pytest.approx(amounts[2, 0], abs=0.02)


def test_a_row_is_answered_with_those_before_it(server):
    table = samples.parts()
    table.loc[[3, 40], "a"] = np.nan
    dataset = server.upload(table)
    server.fit(name="web-lagged", dataset=dataset, **samples.SIZE | {"lags": {"a": [0, 2]}})

    def page_for(row):
        fields = {"stored": (None, dataset), "row": (None, str(row))}
        return server.http.post("/ui/models/web-lagged/predict/row", files=fields).text

    assert "first row that it answers is 2" in page_for(1)
    assert "is missing" not in page_for(10)
    assert "is missing" in page_for(42)
    sent = server.predict("web-lagged", table[10:13].drop(columns="tag").to_dict("records"))
    shown = float(re.search(r'class="score">(.*?)<', page_for(12))[1])
    assert shown == pytest.approx(sent["predictions"][-1], 1e-3)


def test_a_monitor_is_fitted_and_charts_a_fault(server, open_page):
    normal, later = (samples.parts(300, seed)[["a", "b", "c"]] for seed in (0, 1))
    later.loc[200:, "b"] += 20
    faulty = server.upload(later)
    page = open_page(server, f"/ui/datasets/{server.upload(normal)}")
    page.get_by_label("Monitor").check()
    field(page, "Model name").fill("web-monitor")
    unfold(page, "Choose the inputs")
    field(page, "Rows to look back").fill("auto")
    fit(page)
    assert "Control chart" in shown_plots(page)

    follow(page, "Check")
    field(page, "Or a data set").select_option(faulty)
    press(page, "Check the rows")
    expect(page.locator("#control .name").first).to_have_text("b")
    checked = ok(server.http.post("/models/web-monitor/check", json={"dataset": faulty}))
    expect(page.locator("circle.flagged")).to_have_count(checked["unusual"].count(True))


def test_a_live_model_is_logged_labelled_and_refitted(server, open_page, tmp_path):
    server.fit(name="web-live", dataset=server.upload(samples.parts(60)), **EXACT)
    ok(server.http.put("/models/web-live/aliases/live", json={"version": 1}))
    page = open_page(server, "/ui/models/web-live/live")
    field(page, "Column of ids").fill("tag")
    press(page, "Start the log")
    expect(page.get_by_text("None has come yet")).to_be_visible()

    follow(page, "Predict")
    press(page, "Predict")
    expect(page.locator("#answer .score")).to_be_visible()
    follow(page, "Live")

    later = samples.parts(200, seed=5).eval("size = size + 4")
    server.predict("web-live@live", later.drop(columns="size").to_dict("records"))
    later[["tag", "size"]].to_csv(tmp_path / "lab.csv", index=False)
    page.get_by_label("A file").set_input_files(tmp_path / "lab.csv")
    press(page, "Add the labels")
    expect(page.get_by_text("200 of 200 labels found a logged row")).to_be_visible()
    expect(page.get_by_text("Of 200 logged rows")).to_be_visible()  # The row tried is not one.
    assert 3.9 < float(page.locator(".score").first.inner_text()) < 4.1

    field(page, "Alias to move").fill("live")
    press(page, "Refit")
    expect(page.get_by_text("now means the new version")).to_be_visible()
    assert ok(server.http.get("/models/web-live@live"))["version"] == 2
    follow(page, "Read the report")
    follow(page, "Samples")
    expect(page.get_by_role("heading", name="260 samples")).to_be_visible()
