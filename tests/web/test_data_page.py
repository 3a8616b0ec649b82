"""A data set's page: uploads, corrections to a reading, wide tables, joins and the picture."""

import io

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.support import samples
from tests.support.processes import ok
from tests.web.steps import (
    alert,
    drop,
    field,
    fit,
    follow,
    press,
    press_for_page,
    row_of,
    set_up_fit,
    shown_id,
    shown_plots,
    unfold,
)

LOADS = pd.DataFrame({"zip": range(1000, 1042), "load": [n % 7 for n in range(42)]})
LOADS["hours"] = [n % 5 for n in range(42)]


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return file.getvalue()


def named(server, name):
    listed = ok(server.http.get("/datasets", params={"limit": 1000}))["datasets"]
    return [each["id"] for each in listed if each["name"] == name]


def read_again(page, label, text):
    unfold(page, "Read it another way")
    field(page, label).fill(text)
    press_for_page(page, "Read again")


def test_corrections_add_up_and_each_can_be_taken_back(server, open_page):
    page = open_page(server)
    drop(page, "web-loads.xlsx", workbook(parts=samples.parts(), loads=LOADS))
    read_again(page, "Sheet", "loads")
    page.get_by_label("Type of zip").select_option(label="category")
    press_for_page(page, "Apply the types")
    read_again(page, "Cells that mean missing", "6, 5")

    follow(page, "Data")
    follow(page, "web-loads.xlsx")
    read_again(page, "Cells that mean missing", "hours:0")
    expect(page.get_by_label("Type of zip").locator(":checked")).to_have_text("category")
    expect(row_of(page, "Columns", "load")).to_contain_text("0 to 4")
    expect(row_of(page, "Columns", "hours")).to_contain_text("1 to 4")
    assert named(server, "web-loads.xlsx") == [shown_id(page)]

    unfold(page, "Read it another way")
    page.get_by_label("Missing: 6").uncheck()
    press_for_page(page, "Read again")
    expect(row_of(page, "Columns", "load")).to_contain_text("0 to 6")

    page.get_by_label("Type of hours").select_option(label="category")
    read_again(page, "Sheet", "parts")
    expect(row_of(page, "Columns", "grade")).to_be_visible()


def test_a_note_has_a_button_that_does_what_it_advises(server, open_page):
    spectra = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=["s1", "s2", "s3"])
    spectra.insert(0, "wavelength", range(900, 1020, 2))
    page = open_page(server)
    drop(page, "web-turned.csv", spectra)
    expect(page.locator(".notes")).not_to_contain_text("transpose=")
    press(page, "Do that")
    expect(page.get_by_text("3 rows · 61 columns")).to_be_visible()


def test_a_reading_that_a_job_uses_is_not_replaced_in_silence(server, open_page):
    page = open_page(server)
    drop(page, "web-busy.csv", samples.parts())
    unfold(page, "Read it another way")
    job = server.submit(name="web-busy", dataset=shown_id(page), **samples.SIZE | samples.ENDLESS)
    try:
        press(page, "Read again")
        expect(alert(page)).to_contain_text("A job is using")
        assert named(server, "web-busy.csv") == [shown_id(page)]
    finally:
        server.http.post(f"/jobs/{job}/cancel")


def test_the_file_that_was_chosen_last_is_the_one_uploaded(server, open_page, tmp_path):
    (path := tmp_path / "web-mended.csv").write_bytes(b"\0\1\2\3")
    page = open_page(server)
    chooser = page.get_by_label("Drop a table here")
    chooser.set_input_files(path)
    expect(alert(page)).to_be_visible()
    LOADS.to_csv(path, index=False)
    unfold(page, "Reading options")
    press(page, "Upload with these options")
    expect(alert(page)).to_contain_text("has changed")
    chooser.set_input_files(path)
    expect(page.get_by_text("42 rows ·")).to_be_visible()

    page.goto("/")
    page.route("**/ui/datasets", lambda route: None, times=1)  # The first never arrives.
    with page.expect_request("**/ui/datasets"):
        drop(page, "web-first.csv", LOADS)
    drop(page, "web-second.csv", LOADS)
    expect(page.get_by_role("heading", name="web-second.csv")).to_be_visible()


def test_any_column_of_a_wide_table_is_found_retyped_and_chosen(server, open_page):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 400))).add_prefix("x")
    wide["x200"], wide["x201"] = np.arange(60) // 6, 52.5201 + np.arange(60) % 9 / 1e4
    page = open_page(server, f"/ui/datasets/{server.upload(wide)}")
    page.get_by_label("Find a column").fill("x20")
    expect(row_of(page, "Columns", "x201")).to_contain_text("52.5201 to 52.5209")
    page.get_by_label("Type of x200").select_option(label="category")
    press_for_page(page, "Apply the types")

    for name in ("x190", "x210"):
        page.get_by_label("Find a column").fill(name)
        page.get_by_label(f"Leave out {name}").check()
    field(page, "Column to predict").fill("x199")
    field(page, "Model name").fill("web-wide")
    unfold(page, "Choose the test rows")
    field(page, "Group, order or mark by").fill("x200")
    unfold(page, "More settings")
    field(page, "Reducer").select_option(label="None")
    field(page, "Network").select_option(label="Linear")
    fit(page)
    spec = ok(server.http.get("/models/web-wide"))["spec"]
    assert ok(server.http.get(f"/datasets/{spec['dataset']}"))["columns"][200]["type"] == "category"
    assert (spec["target"], set(spec["ignore"])) == ("x199", {"x190", "x210"})
    expect(page.get_by_text("Rows with the same 'x200' were held out together")).to_be_visible()


def test_tables_are_joined_appended_and_drawn(server, open_page):
    parts = samples.parts(40)
    lab, more = (
        server.upload(parts[["tag", "size", "grade"]]),
        server.upload(samples.parts(10, seed=1)),
    )
    page = open_page(server, f"/ui/datasets/{server.upload(parts.iloc[:, :5])}")
    unfold(page, "Join another")
    field(page, "Table to join").select_option(lab)
    press(page, "Join")
    expect(alert(page)).to_have_text("“Match on” is needed.")
    field(page, "Match on").select_option("tag")
    press(page, "Join")
    expect(page.get_by_text("40 rows · 7 columns")).to_be_visible()
    joined = page.url
    set_up_fit(page, "web-joined", "size")
    fit(page)
    assert ok(server.http.get("/models/web-joined"))["spec"]["ignore"] == ["grade"]

    page.goto(joined)
    unfold(page, "Append another")
    field(page, "Table to append").select_option(more)
    press(page, "Append")
    expect(page.get_by_text("50 rows · ")).to_be_visible()

    with page.expect_response("**/plot.svg?colour=grade") as drawn:
        field(page, "Colour by").select_option("grade")
    assert ">bad<" in drawn.value.text()
    assert shown_plots(page) == ["A picture of the data"]


def test_a_long_table_is_offered_its_pivot(server, open_page):
    times = pd.date_range("2024-01-01", periods=30, freq="min").repeat(3)
    long = pd.DataFrame({"time": times, "tag": ["flow", "level", "heat"] * 30})
    long["value"] = np.random.default_rng(0).random(90)
    page = open_page(server, f"/ui/datasets/{server.upload(long)}")
    expect(page.locator(".notes")).not_to_contain_text("{")
    press(page, "Spread")
    expect(page.get_by_text("30 rows · 4 columns")).to_be_visible()
