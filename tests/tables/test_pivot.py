import json
import re

import numpy as np
import pandas as pd
import pytest

from fewdim.errors import InputError, LimitError
from fewdim.tables.derivations import PivotOptions
from fewdim.tables.reader import read_frame
from fewdim.tables.shaping.pivot import pivot
from tests.tables.helpers import cells, found, lines, read, readings, types

NAMES = {"index": "time", "columns": "tag", "values": "value"}


def long(*rows):
    stamped = ((f"2024-03-21 10:{minute:02}", tag, value) for minute, tag, value in rows)
    return read(lines([("time", "tag", "value"), *stamped]))


def wide(table, **options):
    return pivot(table, PivotOptions(**NAMES | options))


def test_the_finding_on_a_long_table_gives_the_call_that_pivots_it():
    rows = [
        (f'"{tag}"', f'"21.03.2024 10:0{minute}:00"', f"{minute},{digit}", 1)
        for minute in (2, 0, 1)
        for tag, digit in (("T1", 5), ("P1", 25))
    ]
    table = read(lines([("VarName", "TimeString", "VarValue", "Validity"), *rows], ";"))
    call = json.loads(re.search("{.*}", found(table, "long_table")["message"])[0])
    result = pivot(table, PivotOptions(**call["pivot"]))
    assert [time.minute for time in cells(result)["TimeString"]] == [0, 1, 2]
    assert (cells(result)["T1"], cells(result)["P1"]) == ([0.5, 1.5, 2.5], [0.25, 1.25, 2.25])
    assert found(result, "columns_left_out")["columns"] == ["Validity"]


def test_a_wide_table_with_a_time_and_a_label_is_not_called_long():
    rows = [(f"2024-03-{day:02}", "ab"[day % 2], day * 1.5, day % 7) for day in range(1, 29)]
    assert not found(read(lines([("time", "shift", "flow", "level"), *rows])), "long_table")


def test_a_step_holds_no_reading_from_after_its_time():
    table = long((0, "a", 1), (1, "a", 2), (5, "a", 5), (16, "a", 7), (4, "b", 9))
    result = cells(wide(table, every="5min"))
    assert [time.minute for time in result["time"]] == [0, 5, 10, 15, 20]
    assert (result["a"], result["b"]) == ([1, 3.5, None, None, 7], [None, 9, None, None, None])
    assert cells(wide(table, every="5min", aggregate="last"))["a"] == [1, 5, None, None, 7]
    assert cells(wide(table, every="5min", hold="6min"))["a"] == [1, 3.5, 5, None, 7]


@pytest.mark.parametrize("how", ["mean", "first", "last"])
def test_a_grid_equals_that_of_pandas(how):
    random = np.random.default_rng(0)
    seconds = random.permutation(7200)[:900]
    frame = pd.DataFrame({"time": pd.Timestamp("2024-03-21") + pd.to_timedelta(seconds, "s")})
    frame = frame.assign(tag=random.choice(list("abc"), 900), value=random.normal(size=900))
    expected = frame.pivot(**NAMES).resample("90s", closed="right", label="right").agg(how)
    result = wide(read_frame(frame), every="90s", aggregate=how).to_arrow().to_pandas()
    assert result["time"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(result[list("abc")], expected)


def test_duplicate_readings_count_only_if_they_agree():
    table = wide(long((0, "a", 1), (0, "a", 1), (1, "a", 2), (1, "a", 3), (1, "b", 4), (2, "", 5)))
    assert cells(table)["a"] == [1, None]
    assert found(table, "duplicate_keys")["rows"] == [1]
    assert found(table, "unplaced_readings")


def test_each_tag_has_its_own_type_and_markers():
    flows = [*readings(36, 1).ravel(), "Bad", -999, -999, -999]
    rows = [(minute, "flow", flow) for minute, flow in enumerate(flows)]
    rows += [(minute, "draft", -2000 + 37.5 * minute) for minute in range(40)]
    rows += [(minute, "pump", ("ON", "OFF")[minute % 2]) for minute in range(40)]
    table = wide(long(*rows))
    assert list(types(table).values()) == ["datetime", "number", "number", "category"]
    assert cells(table)["flow"][35:] == [flows[35], None, None, None, None]
    assert cells(table)["pump"][:2] == ["ON", "OFF"]


def test_bad_readings_and_the_loggers_marks_are_no_data():
    rows = [
        (0, "a", 1.5, "Good"),
        (1, "a", 0, "Bad_NoComm"),
        (2, "a", 2.5, ""),
        (9, "$RT_OFF$", 0, ""),
    ]
    stamped = ((f"2024-03-21 10:0{minute}", *rest) for minute, *rest in rows)
    table = read(lines([("time", "tag", "value", "Quality"), *stamped]))
    result = wide(table, hold="1h")
    assert (list(cells(result)), cells(result)["a"]) == (["time", "a"], [1.5, None, 2.5])
    assert {"bad_quality", "log_marks"} <= {each["code"] for each in result.findings}
    assert cells(wide(table, keep_bad=True))["a"] == [1.5, 0, 2.5]


def test_each_tag_has_its_own_limit_of_detection_and_unit():
    def series(tag, values):
        return [(minute, tag, value) for minute, value in enumerate(values)]

    lead, germs = (
        series("lead", [0.02, 0.5, 0.3, 0.7, "BDL"]),
        series("germs", [40, 90, 75, 61, "BDL"]),
    )
    result = cells(wide(long(*lead, *germs)))
    assert (result["lead"][-1], result["germs"][-1]) == (0.01, 20)
    mass, heat = (
        series("mass", [f"{n}.5 kg" for n in range(9)]),
        series("heat", ["20.5 °C", "22 °C"] * 2),
    )
    result = cells(wide(long(*mass, *heat)))
    assert (result["mass"][:2], result["heat"][:2]) == ([0.5, 1.5], [20.5, 22])


def test_the_index_may_be_several_columns():
    table = read("site,day,tag,value\nB,1,pH,7\nA,1,pH,6\nB,1,O2,9\nB,2,pH,8\n")
    assert cells(wide(table, index=["site", "day"])) == {
        "site": ["B", "A", "B"],
        "day": [1, 1, 2],
        "pH": [7, 6, 8],
        "O2": [9, None, None],
    }


def test_refusals():
    table = long((0, "a", 1), (59, "b", 2))
    with pytest.raises(LimitError, match="from 2024-03-21T10:00:00 to 2024-03-21T10:59:00"):
        wide(table, every="0.1ms")
    with pytest.raises(InputError, match="different columns"):
        wide(table, values="tag")
    with pytest.raises(ValueError, match="a number and a unit"):
        wide(table, every="5")
