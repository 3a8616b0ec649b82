"""Typing columns: numbers, dates, labels, and what is missing."""

from datetime import datetime

import pytest
from pydantic import ValidationError

from fewdim.errors import InputError
from fewdim.tables.options import ReadOptions
from tests.tables.helpers import cells, column, found, lines, read, types


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1,5", "2,0", "n/a", "?", "-", "NA", "#DIV/0!"], [1.5, 2, *[None] * 5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["12,500", "987"], [12500, 987]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1\u00a0234,5", "12'000", "1,00,000"], [1234.5, 12000, 100000]),
        (["(3)", "4-", "\u22125", "+6", "2.5e-001"], [-3, -4, -5, 6, 0.25]),
        (["$1,200.50", "-$3", "4 €", "12%"], [1200.5, -3, 4, 0.12]),
        (["1.2D+03", "1.5 x 10^3", "2.5"], [1200, 1500, 2.5]),
        (["1.5", "inf", "1e999", "NaN"], [1.5, None, None, None]),
    ],
)
def test_numbers_as_people_write_them(written, values):
    assert column(*written)[0] == values


def test_a_symbol_that_changes_a_number_is_noted():
    assert found(column("3", "12%")[1], "symbols_in_numbers")["columns"] == ["x"]


def test_an_ambiguous_comma_is_settled_by_the_file_or_refused():
    assert cells(read("a\tb\n1,234\t2.5\n"))["a"] == [1234]
    assert cells(read("a\tb\n1,234\t2,5\n"))["a"] == [1.234]
    assert cells(read('a,b\n"1,234",2\n'))["a"] == [1234]
    assert column("1,234", decimal=",")[0] == [1.234]
    assert column("1,234", decimal=".")[0] == [1234]
    with pytest.raises(InputError, match=r"'x'.*'1,234'.*'decimal'"):
        column("1,234", "2,345")
    for text in ("a;b\n1.234;2\n", "a;b;c\n1.234;2,5;0.5\n"):
        assert found(read(text), "decimal_guessed")["columns"] == ["a"]


@pytest.mark.parametrize("first", [3, 3.5])
def test_a_surprise_in_row_50000(first):
    numbers = [first, *range(1, 49_999)]
    values, table = column(*numbers, 7.6, 5)
    assert (values[-2], table.columns[0].whole, table.notes) == (7.6, False, [])
    table = read(lines([("n", "x"), *((1, cell) for cell in [*numbers, "oops", 5])]))
    assert cells(table)["x"][-3:] == [49_998, None, 5]
    assert found(table, "words_as_missing")["rows"] == [49_999]


def test_a_recurring_word_among_few_numbers_is_a_label():
    assert column(*[1, 2, "3+"] * 10)[1].columns[0].categories == ("1", "2", "3+")


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("y\nok\nbad\n", ["ok", "bad"]),
        ("y\ntrue\nFALSE\n", [True, False]),
        ("y\n2\n4\n", [2, 4]),
        ('[{"x": 1, "y": "true"}, {"x": 2, "y": "false"}]', ["true", "false"]),
        ('[{"x": 1, "y": "2"}, {"x": 2, "y": "4"}]', ["2", "4"]),
    ],
)
def test_labels_keep_their_type_and_spelling(content, labels):
    assert repr(cells(read(content))["y"]) == repr(labels)


def test_identifiers_and_free_text_are_text_but_thousands_of_labels_are_categories():
    rows = [(f"S{n}", f"remark {n // 2 * 2 + n % 7}x{n}", f"g{n % 3000}") for n in range(9000)]
    table = read(lines([("id", "remark", "group"), *rows]))
    assert types(table) == {"id": "text", "remark": "text", "group": "category"}
    assert table.cells(table.columns[2:]).values.shape == (9000, 1)


@pytest.mark.parametrize(
    "written",
    [
        ["2024-02-01", "2024-12-31"],
        ["01/02/2024", "31/12/2024"],
        ["2/1/24", "12/31/24"],
        ["01.02.2024", "31.12.2024"],
        ["1 Feb 2024", "31-DEC-24"],
        ["February 1st, 2024", "Tue, Dec 31, 2024"],
        ["2024-02-01T02:00+02:00", "2024/12/31 12:00 AM"],
    ],
)
def test_dates_as_people_write_them(written):
    values, table = column(*written, "")
    assert values == [datetime(2024, 2, 1), datetime(2024, 12, 31), None]
    assert table.cells(table.columns[:1]).values[0, 0] == 1_706_745_600


def test_many_time_stamps_are_read_like_few():
    written = ["31/01/2024 23:59", "1/2/2024 0:05:30", "01/02/2024 1:00 PM", "02/02/2024"]
    written += ["01/02/2024 10:00+02:00", "01/02/2024 10.30", "01/02/2024 24:00", "", "soon"]
    few = column(*written, types=["x:datetime"])[0]
    assert column(*written * 200, types=["x:datetime"])[0] == few * 200


def test_day_and_month_are_never_guessed():
    values, table = column("01/02/2024", "01/02/2024")
    assert (values[0], types(table)["x"]) == ("01/02/2024", "text")
    assert found(table, "day_order_unknown")
    assert column("01/02/2024", day_first=False)[0] == [datetime(2024, 1, 2)]
    assert types(column("13/02/2024", "02/13/2024", "01/02/2024")[1])["x"] == "text"
    assert cells(read("a,b\n01/02/2024,13/02/2024\n"))["a"] == [datetime(2024, 2, 1)]


def test_a_stray_word_among_dates_is_reported():
    values, table = column("13/02/2024", "soon", "01/03/2024")
    assert values == [datetime(2024, 2, 13), None, datetime(2024, 3, 1)]
    assert found(table, "words_as_missing")["rows"] == [1]


def test_a_date_in_no_year_is_missing():
    assert column("0000-01-01", *["2024-01-01"] * 2)[0] == [None, *[datetime(2024, 1, 1)] * 2]


def test_markers_and_types_can_be_overridden():
    text = "a,b,c,d\n1,x,10115,007\n-1,void,80331,8\n"
    table = read(text, missing=["-1", "VOID"], types=["c:category", "d:number"])
    assert cells(table) == {"a": [1, None], "b": ["x", None], "c": [10115, 80331], "d": [7, 8]}
    assert table.columns[2].categories == (10115, 80331)
    with pytest.raises(InputError, match="'e', which is no column"):
        read(text, types=["e:text"])


@pytest.mark.parametrize(
    "options", [{"sep": ","}, {"separator": "ab"}, {"encoding": "hex"}, {"types": ["a:int"]}]
)
def test_a_wrong_option_is_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)


@pytest.mark.parametrize(
    "written",
    [
        ("45364.42014", "45365"),
        ("45364,42014", "45365"),
        *((f"1710324300{zeros}", f"1710374400{zeros}") for zeros in ("", "000", "0" * 6, "0" * 9)),
    ],
)
def test_times_that_are_written_as_numbers_are_read_on_request(written):
    content = f"time;flow\n{written[0]};1\n;2\n{written[1]};3\n"
    table = read(content, types=["time:datetime"])
    times = [datetime(2024, 3, 13, 10, 5), None, datetime(2024, 3, 14)]
    assert table.to_arrow()["time"].to_pylist() == times
    assert found(table, "times_from_numbers")["columns"] == ["time"]
    assert types(read(content))["time"] == "number"
