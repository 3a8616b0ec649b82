"""A model's tabs, and the list of models."""

import re

from playwright.sync_api import expect

from tests.support import samples
from tests.support.processes import ok
from tests.web.steps import alert, field, follow, press, row_of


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
