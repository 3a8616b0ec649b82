"""A column of numbers stays one among status words, units and limits of detection."""

import numpy as np
import pytest

from fewdim.errors import InputError
from fewdim.schema.rows import RowReader
from tests.tables.helpers import cells, column, found, lines, read, readings, types

NUMBERS = readings(20, 1, 0.2, 9)[:, 0].tolist()
LOWEST = min(NUMBERS)


def new(table, *sent):
    """Cells as a model of the table's first column reads them."""
    return RowReader(table.columns[:1]).read([[cell] for cell in sent])


@pytest.mark.parametrize(
    "words",
    [
        ["Bad", "I/O Timeout", "Comm Fail", "Calc Failed"],
        ["Pt Created"] * 500,
        ["[-11059] No Good Data For Calculation", "E-04", "***", "#####"],
        ["pending", "see note 3", "lost", "QNS", "not tested", "broken", "x", "tbd"],
    ],
)
def test_words_among_numbers_are_missing(words):
    values, table = column(*words[1:], *NUMBERS, words[0])
    assert values == [*[None] * (len(words) - 1), *NUMBERS, None]
    assert len(found(table, "words_as_missing")["rows"]) == len(words)
    assert types(column(*NUMBERS, *words, undo=["x:words_as_missing"])[1])["x"] != "number"


def test_a_setpoint_with_status_words_is_a_number():
    assert column(*[20, 30, "Bad", "Shutdown"] * 10)[0] == [20, 30, None, None] * 10


def test_markers_do_not_count_against_the_numbers():
    assert (
        column(*[1, 2, "off", "idle"] * 10, missing=["off", "idle"])[0] == [1, 2, None, None] * 10
    )


@pytest.mark.parametrize(
    "written",
    [
        [1, 2, "3+"] * 10,
        [1, 2, "2a"] * 10,
        ["1.1B", "1.1D", "1.4E"] * 10,
        ["neg", 1, 2] * 10,
        [*range(100, 130), *(f"A{n}" for n in range(10))],
        [f"{n}{letter}" for n in range(5) for letter in "AB"] * 3,
        ["<=50K", ">50K"] * 10,
        ["<5", ">5"] * 10,
        ["<18", "18-65", ">65"] * 10,
        [f"{n}.5 °{scale}" for n in range(10) for scale in "CF"],
    ],
)
def test_codes_classes_and_mixed_scales_stay_labels(written):
    assert column(*written)[0] == list(map(str, written))


def test_a_few_doses_with_a_unit_are_numbers():
    assert column(*["0", "250mg", "500mg", "1g"] * 5)[0][:4] == [0, 250, 500, 1000]


def test_numbers_that_end_as_labels_are_reported():
    assert found(column(*[1, 2, "3+"] * 10)[1], "numbers_as_labels")


def test_any_word_is_missing_in_new_rows_only_where_training_had_words():
    sent = new(column(*NUMBERS, "I/O Timeout")[1], 5, "Bad")
    np.testing.assert_array_equal(sent.values, [[5], [np.nan]])
    assert [(w["code"], w["row"]) for w in sent.warnings] == [("missing_value", 1)]
    with pytest.raises(InputError, match="'Bad' is not a number"):
        new(column(*NUMBERS)[1], "Bad")


@pytest.mark.parametrize(
    "spelling",
    [
        *["{} mg/L", "{}°C", "{} NTU", "{}kg", "{} Brix"],
        *["{} ± 0.2", "{} ± 0.2ab", "{}*", "~{}", "{} J", "{} JB"],
    ],
)
def test_what_stands_beside_a_number_is_dropped(spelling):
    values, table = column(*map(spelling.format, NUMBERS))
    assert values == NUMBERS
    assert found(table, "units_in_cells")
    assert new(table, spelling.format(2.5), 3).values.tolist() == [[2.5], [3]]
    written = list(map(spelling.format, NUMBERS))
    assert column(*written, undo=["units_in_cells"])[0] == written


def test_a_unit_with_another_prefix_is_converted_and_another_unit_is_refused():
    values, table = column("1,5 mg/L", "2,5 mg/L", "500 µg/l", "<0,2 mg/L", "0,002 g/L")
    assert values == [1.5, 2.5, 0.5, 0.1, 2]
    with pytest.raises(InputError, match="'3 mmol/L' is not a number"):
        new(table, "3 mmol/L")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "value"),
    [
        *[(text, 0.025) for text in ("<0.05", "< 0.05", "<=0.05", "≤0.05", "0.05 U", "<5e-2")],
        *[(text, 0.025) for text in ("ND (0.05)", "BDL <0.05", "<LOD (0.05)")],
        *[(text, 50) for text in ("<10^2", "<1.0 x 10^2")],
        *[(text, LOWEST / 2) for text in ("ND*", "neg.")],
        ("0.05U", 0.025),
        ("≥10", 10.5),
        *[(text, LOWEST / 2) for text in ("BDL", "<LOD", "< LOQ", "n.d.", "ND", "Not detected")],
        (">10", 10.5),
        ("> 99.9", 99.95),
        ("TNTC", max(NUMBERS)),
    ],
)
def test_a_limit_of_detection_is_a_low_or_high_value(written, value):
    values, table = column(written, *NUMBERS, written)
    assert values == [value, *NUMBERS, value]
    assert found(table, "detection_limits")["rows"] == [0, 21]
    assert new(table, written).values.tolist() == [[value]]
    assert column(written, *NUMBERS, undo=["x:detection_limits"])[0] == [None, *NUMBERS]


def test_a_word_for_a_limit_is_the_limit_that_other_cells_give():
    assert column("<0.1", "BDL", *NUMBERS)[0][:2] == [0.05, 0.05]


def test_a_result_that_is_flagged_as_high_or_low_keeps_its_value():
    assert column("12.5 H", "0.1 L", *NUMBERS)[0][:2] == [12.5, 0.1]
    assert column("250 mL", "1.5 L", "100 mL")[0] == [250, 1500, 100]


def test_many_whole_numbers_with_one_word_beside_them_are_numbers():
    assert column(*(f"{n} cycles" for n in range(100, 400, 13)))[0] == list(range(100, 400, 13))


def test_a_negative_limit_is_not_halved():
    assert column("<-40", -35.5, -12.5, 3.5)[0][0] == -40


def test_a_column_may_be_mostly_below_its_limit():
    assert column(*["<1"] * 50, 3, *["<2"] * 50)[0] == [*[0.5] * 50, 3, *[1] * 50]


def test_new_rows_may_have_limits_that_training_lacked():
    assert new(column(*NUMBERS)[1], "<0.1", "BDL").values.tolist() == [[0.05], [LOWEST / 2]]


def test_nd_is_no_low_value_in_a_column_far_from_zero():
    values, table = column(*readings(20, 1, 250, 300)[:, 0], "ND")
    assert (values[-1], found(table, "words_as_missing")["rows"]) == (None, [20])


def test_a_wide_table_has_one_finding_for_all_its_columns():
    rows = [[f"m{n}" for n in range(80)], *readings(10, 80).tolist(), ["<1"] * 80]
    [finding] = read(lines(rows)).findings
    assert (finding["columns"], finding["rows"]) == (rows[0], [10])


@pytest.mark.parametrize(
    ("date", "time"),
    [("20/03/2024", "18:30"), ("2024-03-20", "6:30:00 PM"), ("20.03.2024", "18.30.00")],
)
def test_a_date_and_a_time_make_one_time_column(date, time):
    text = lines([("Date", "Time", "x"), (date, time, 1), (date, "24:00", 2)])
    table = read(text)
    assert types(table) == {"Date": "datetime", "Time": "text", "x": "number"}
    assert list(map(str, cells(table)["Date"])) == ["2024-03-20 18:30:00", "2024-03-21 00:00:00"]
    seconds = [[1_710_959_400], [1_710_979_200]]
    assert table.cells(table.columns[:1]).values.tolist() == seconds
    sent = [{"Date": date, "Time": time}, {"Date": date, "Time": "24:00"}]
    assert RowReader(table.columns[:1]).read(sent).values.tolist() == seconds
    assert types(read(text, undo=["date_and_time"]))["Time"] == "category"
