from datetime import datetime, timedelta

import numpy as np
import pytest

from fewdim.errors import InputError
from fewdim.tables.derivations import Join
from fewdim.tables.shaping.join import join
from tests.tables.helpers import cells, found, lines, read

SPECTRA = "sample,x\nA,1\nB,2\nB,3\nC,4\n,5\n"


def joined(own, other, **request):
    return join(read(own), read(other), Join(join="", **{"on": "sample"} | request))


def at(minutes):
    return (datetime(2024, 3, 21, 10) + timedelta(minutes=float(minutes))).isoformat()


def test_every_row_stays_and_the_unmatched_of_both_are_reported():
    table = joined(SPECTRA, "Sample,fat,x\nB,20,7\nA,10,8\nD,40,9\n,50,9\n")
    assert cells(table) == {
        "sample": ["A", "B", "B", "C", None],
        "x": [1, 2, 3, 4, 5],
        "fat": [10, 20, 20, None, None],
        "x_2": [8, 7, 7, None, None],
    }
    assert found(table, "unmatched_rows")["rows"] == [3, 4]
    assert "2 of 4" in found(table, "unmatched_other_rows")["message"]
    assert found(table, "columns_renamed")["columns"] == ["x_2"]


@pytest.mark.parametrize(
    ("duplicates", "fat"), [(None, None), ("mean", 20.5), ("first", 20), ("last", 21)]
)
def test_duplicate_keys_never_multiply_rows(duplicates, fat):
    lab = "sample,fat,site\nA,10,n\nB,20,s\nC,30,n\nB,21,s\nA,10,\n"
    table = joined(SPECTRA, lab, duplicates=duplicates)
    assert cells(table)["fat"] == [10, fat, fat, 30, None]
    assert cells(table)["site"] == ["n", "s", "s", "n", None]
    assert found(table, "duplicate_keys")["columns"] == ["fat"]


def test_replicates_on_the_wrong_side_are_refused():
    with pytest.raises(InputError, match="the other way round"):
        joined("sample,fat\nA,1\nB,2\n", "sample,x\nA,1\nA,2\nB,3\nB,4\n")


def test_keys_match_in_another_spelling_only_where_that_is_certain():
    own = "sample,x\n007,1\ns8,2\nAa,3\nAA,4\n"
    table = joined(own, "id,fat\n7,10\nS8.jdx,20\naa,30\n", other_on="id")
    assert cells(table)["fat"] == [10, 20, None, None]
    assert found(table, "keys_respelled")


def test_a_key_of_several_columns_and_types():
    own = "lot,n,x\nA,1,1\nA,2,2\nB,1,3\n"
    table = joined(own, "n,lot,y\n1.0,B,30\n2.0,A,20\n", on=["lot", "n"])
    assert cells(table)["y"] == [None, 20, 30]


def test_a_label_that_matched_no_row_is_no_class():
    table = joined(SPECTRA, "sample,grade\nA,good\nB,poor\nD,awful\n")
    assert table.columns[-1].categories == ("good", "poor")


def test_a_lab_value_goes_beside_the_latest_reading_before_it():
    plant = lines([("time", "flow"), *((at(minute), minute) for minute in (10, 0, 5, 40))])
    results = [(9, 2), (-1, 9), (10, 3), (25, 9), (6, 1)]
    lab = lines([("time", "y"), *((at(minute), y) for minute, y in results)])
    table = joined(plant, lab, on="time", within="10min")
    assert cells(table)["y"] == [3, None, 1, None]
    assert "2 of 5" in found(table, "unmatched_other_rows")["message"]
    assert found(table, "duplicate_keys")["rows"] == [2]


@pytest.mark.parametrize("seed", range(3))
def test_no_lab_value_is_ever_beside_a_later_or_stale_reading(seed):
    random = np.random.default_rng(seed)
    own, other = random.integers(0, 600, 80), random.integers(0, 600, 30)
    plant = lines([("time", "minute"), *((at(minute), minute) for minute in own)])
    lab = lines([("time", "taken"), *((at(minute), minute) for minute in other)])
    table = cells(joined(plant, lab, on="time", within="7min"))
    assert table["minute"] == own.tolist()
    pairs = [pair for pair in zip(own, table["taken"], strict=True) if pair[1] is not None]
    assert all(taken - 7 <= minute == own[own <= taken].max() for minute, taken in pairs)
    reached = {own[own <= t].max() for t in other if ((own <= t) & (own >= t - 7)).any()}
    assert len(pairs) == len(reached) > 0


def test_lab_results_on_the_wrong_side_are_refused():
    plant = lines([("time", "flow"), *((at(minute), minute) for minute in range(30))])
    lab = lines([("time", "y"), (at(4.5), 1.5), (at(20.5), 2.5)])
    with pytest.raises(InputError, match="the other way round"):
        joined(lab, plant, on="time", within="1min")
    assert cells(joined(lab, plant, on="time", within="1min", duplicates="first"))["flow"] == [
        5,
        21,
    ]


def test_a_date_and_a_time_in_two_columns_are_one_key():
    plant = lines([("Time", "flow"), *((at(minute), minute) for minute in (0, 5, 10))])
    lab = "Date,Time,y\n21.03.2024,10:06,1.5\n21.03.2024,10:11,2.5\n"
    table = cells(joined(plant, lab, on="Time", within="5min"))
    assert (list(table), table["y"]) == (["Time", "flow", "y"], [None, 1.5, 2.5])


@pytest.mark.parametrize(
    ("other", "request_", "cause"),
    [
        ("sample,y\nX,1\n", {}, "No key matches.*'A'.*'X'"),
        ("id,y\nA,1\n", {}, "The other data set has no such column"),
        ("sample,y\nA,1\n", {"within": "1h"}, "needs dates and times"),
    ],
)
def test_refusals(other, request_, cause):
    with pytest.raises(InputError, match=cause):
        joined(SPECTRA, other, **request_)
