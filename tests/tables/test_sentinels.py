"""Numbers that stand for a missing value, and far values that are true."""

import numpy as np
import pytest

from fewdim.errors import InputError
from tests.tables.helpers import cells, column, found, lines, read, readings


def sensors(extreme, columns=3, rows=60):
    values = readings(rows)
    values[::10, :columns] = extreme
    return lines([("a", "b", "c"), *values.tolist()])


@pytest.mark.parametrize(
    ("extreme", "columns"),
    [(-200, 3), (9999, 2), (-99.9, 2), (-9999, 1), (-200, 1), (-1, 1), (9999, 1), (-273.15, 1)],
)
def test_a_far_out_value_that_recurs_is_missing_unless_undone(extreme, columns):
    text = sensors(extreme, columns)
    assert cells(read(text))["a"].count(None) == 6
    finding = found(read(text), "sentinel")
    assert (finding["columns"], finding["rows"]) == (list("abc"[:columns]), list(range(0, 60, 10)))
    assert cells(read(text, sentinels=False))["a"].count(extreme) == 6


def test_a_sentinel_can_be_kept_in_one_column():
    table = cells(read(sensors(9999, 2), undo=["a:sentinel"]))
    assert (table["a"].count(9999), table["b"].count(None)) == (6, 6)
    with pytest.raises(InputError, match="'z', which is no column"):
        read(sensors(9999), undo=["z:sentinel"])


@pytest.mark.parametrize(("extreme", "columns"), [(0, 3), (100, 3), (255, 3), (99.9, 1)])
def test_a_real_extreme_stays(extreme, columns):
    assert cells(read(sensors(extreme, columns)))["a"].count(extreme) == 6


def test_a_negative_marker_need_not_be_far_nor_the_file_long():
    assert column(-200, 30, 410, 150, 980, 12, -200, 77)[0].count(None) == 2
    assert cells(read("a,b\n-200,5\n30,-200\n410,700\n150,20\n980,310\n12,90\n"))["b"][1] is None


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1, 2, 3] * 5,
        [-1, 1] * 10,
        [-2, -2, *range(30)],
        [-200, 30, 410, 150, 980, 12],
        [-200, -200, -150, *range(0, 400, 20)],
        [-80, 4, 25, 37, 45] * 6,
    ],
)
def test_levels_and_true_negatives_stay(values):
    assert column(*values)[0] == values


def test_one_sentinel_does_not_hide_another():
    assert cells(read(sensors(-999) + "-9999,-9999,30\n"))["a"].count(None) == 7


def test_a_marker_that_recurs_far_from_a_signed_column_is_missing():
    assert column(*readings(30, 1, -10, 10)[:, 0], -99, -99)[0].count(None) == 2


def test_each_reason_for_a_gap_may_have_its_own_marker():
    assert column(*readings(30, 1)[:, 0], *[-777, -888, -999] * 2)[0].count(None) == 6


@pytest.mark.parametrize("far", [99.99, 9999, -196])
@pytest.mark.parametrize("explainer", ["label", "level", "quantity"])
def test_a_far_value_that_another_column_explains_is_a_value(far, explainer):
    is_top = np.arange(80) % 8 == 0
    prices = np.where(is_top[:, None], far, readings(80, 2, 5, 15))
    other = {
        "label": np.where(is_top, "premium", np.tile(["basic", "plus"], 40)),
        "level": np.where(is_top, 2, np.tile([1, 3], 40)),
        "quantity": readings(80, 1, seed=1)[:, 0] + 30 * is_top,
    }[explainer]
    table = read(lines([("list", "paid", "tier"), *zip(*prices.T, other, strict=True)]))
    assert cells(table)["paid"].count(far) == 10
    assert not found(table, "sentinel")


def test_a_quality_flag_does_not_make_a_marker_a_reading():
    rows = [(-999, "Bad") if n % 8 == 0 else (x, "Good") for n, [x] in enumerate(readings(40, 1))]
    assert cells(read(lines([("flow", "quality"), *rows])))["flow"].count(None) == 5


def test_a_marker_can_be_given_for_one_column():
    text = "glucose,ill\n0,0\n140,1\n90,0\n"
    table = read(text, missing=["Glucose:0"])
    assert (cells(table), table.findings) == ({"glucose": [None, 140, 90], "ill": [0, 1, 0]}, [])


@pytest.mark.parametrize("marker", ["-5", "void", "glucos:0", "ill:140"])
def test_a_marker_that_matches_nothing_is_reported(marker):
    assert found(read("glucose,ill\n0,0\n140,1\n", missing=[marker]), "marker_unused")
