"""Labels that differ stay different."""

import pandas as pd
import pytest

from fewdim.schema.columns import UNSEEN
from fewdim.schema.rows import RowReader
from fewdim.tables.reader import read_frame
from tests.tables.helpers import cells, column, found, lines, read, types


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "US", "DE"],
        ["EU", "NA", "Asia", "Africa"],
        ["Europe", "NA", "Asia"],
        ["None", "Attached"],
        ["unknown", "yes"],
        ["Na", "K"],
        ["Nan", "Phrae"],
        ["ND1", "ND2", "ND4"],
        ["007", "7"],
        ["1.1", "1.10", "2.1"],
        ["1E1", "10", "20"],
        ["1234567890123456789", "1234567890123456790"],
        ["aa", "Aa", "AA"],
        ["AABB", "AaBb", "aabb", "Aabb"],
        ["Co", "CO", "Ni"],
        ["a", "A", "b", "B"],
        ["m2", "m²", "ft"],
    ],
)
def test_labels_that_look_missing_or_equal_stay_distinct(labels):
    values, table = column(*labels * 4)
    assert (values, types(table)["x"]) == (labels * 4, "category")
    codes = RowReader(table.columns[:1]).read([[label] for label in labels]).values[:, 0]
    assert [table.columns[0].categories[int(code)] for code in codes] == labels


def test_a_rare_genotype_stays_and_an_unclear_one_is_not_guessed():
    table = column(*["AA"] * 80, *["Aa"] * 19, "aa")[1]
    assert table.columns[0].categories == ("AA", "Aa", "aa")
    assert RowReader(table.columns[:1]).read([["aA"]]).values.tolist() == [[UNSEEN]]


def test_a_short_code_needs_more_evidence_to_be_merged():
    written = [*["mM"] * 50, *["MM"] * 4, *["uM"] * 30]
    assert column(*written)[0] == written


def test_labels_show_late_in_a_sorted_column_beside_measurements():
    rows = [(n + 0.5, label) for label in ("1.1", "2.1", "1.10") for n in range(500)]
    assert read(lines([("x", "y"), *rows])).columns[1].categories == ("1.1", "1.10", "2.1")


def test_a_late_leading_zero_still_makes_codes():
    assert column(*[7, 8] * 5000, "007")[1].columns[0].categories == ("007", "7", "8")


@pytest.mark.parametrize("written", [["3", "3.0", "4"] * 5, ["0.5"] * 9 + ["0.50", "1.5"]])
def test_one_number_in_two_spellings_is_still_a_number(written):
    assert column(*written)[0] == list(map(float, written))


def test_ids_keep_their_spelling():
    ids = ["2024.1", "2024.10", "1E1", "+4917"]
    assert cells(read(lines([("x", "sample_id"), *((0.5, id) for id in ids)])))["sample_id"] == ids


def test_a_rare_na_among_words_is_missing():
    written = [*["male", "female"] * 10, "NA", ""]
    values, table = column(*written)
    assert values[-2:] == [None, None]
    assert found(table, "na_as_missing")
    assert column(*written, undo=["x:na_as_missing"])[0][-2] == "NA"


def test_null_can_be_kept_as_a_label():
    written = ["wild", "null", "het"] * 5
    assert found(column(*written)[1], "na_as_missing")
    assert column(*written, undo=["na_as_missing"])[0] == written


def test_na_is_missing_in_a_file_that_writes_it_for_numbers_too():
    rows = [("sex", "age"), *[("male", 31.5), ("female", "NA"), ("NA", 40.5)] * 5]
    assert cells(read(lines(rows)))["sex"] == ["male", "female", None] * 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "merged"),
    [
        (["Yes"] * 20 + ["No"] * 20 + ["yes"], {"Yes", "No"}),
        (["Yes"] * 20 + ["yes"], {"Yes"}),
        (["M"] * 20 + ["F"] * 20 + ["m"], {"M", "F"}),
        (["Pass", "Fail"] * 10 + ["PASS", "FAIL"] * 8, {"Pass", "Fail"}),
    ],
)
def test_an_accident_of_case_is_merged_unless_undone(written, merged):
    values, table = column(*written)
    assert set(values) == merged
    assert found(table, "labels_merged")["columns"] == ["x"]
    assert column(*written, undo=["labels_merged"])[0] == written
    assert set(column(*written, undo=["n:labels_merged"])[0]) == merged


def test_spaces_and_the_form_of_accents_never_count():
    assert column("Good", " Good ", "Cafe\u0301", "Café")[0] == ["Good", "Good", "Café", "Café"]


def test_a_frame_is_read_by_the_names_that_it_was_typed_under():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["temp\n(C)", "flow  rate", "", "a", "a"])
    assert RowReader(read_frame(frame).columns).read(frame).values.tolist() == [[1, 2, 3, 4, 5]]
