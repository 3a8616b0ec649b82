"""Finding the table in a text file: its separator, its header, and what surrounds it."""

import pytest

from fewdim.errors import InputError
from tests.tables.helpers import cells, found, lines, read

CLEAN = "site,ph,count\nnorth,7.5,12\nsouth,6.25,30\nnorth,8.0,7\nsouth,5.5,41\n"
TABLE = {"site": ["north", "south"] * 2, "ph": [7.5, 6.25, 8.0, 5.5], "count": [12, 30, 7, 41]}
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "   ").replace("\n", " \n  "),
        "\ufeff" + CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN.replace(",", " "),
        '"' + CLEAN.rstrip().replace(",", '", "').replace("\n", '"\n"') + '"',
    ],
)
def test_every_dialect_gives_the_clean_table_and_no_note(text):
    table = read(text)
    assert (cells(table), table.notes) == (TABLE, [])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Water samples\n\n" + CLEAN, "title_rows"),
        ("Water samples, 2024,\n,,\n" + CLEAN, "title_rows"),
        ("# Exported: 2024-05-01\nOperator,Ann\nRuns,4\n" + CLEAN, "title_rows"),
        ("Place,Readings,\n" + CLEAN, "title_rows"),
        (f"{HEADER}\n,-,1/ml\n{BODY}", "rows_below_header"),
        (f"{HEADER}\n,acidity,colonies\n{BODY}", "rows_below_header"),
        (CLEAN + "Total,27.25,90\n", "summary_rows"),
        (CLEAN + ",27.25,90\n", "summary_rows"),
        (CLEAN + "Total,,90\nMean,6.81,22.5\n", "summary_rows"),
        (CLEAN + "\nSource: the lab\n", "remark_rows"),
        (CLEAN + "Source: the lab,,\n", "remark_rows"),
        (CLEAN + ",,\n,,\n", "empty_rows"),
        (CLEAN.replace("\n", ",,\n"), "empty_columns"),
        (CLEAN.replace("30\n", f"30\n{HEADER}\n"), "repeated_header"),
    ],
)
def test_what_surrounds_the_table_is_left_out_with_a_note(text, code):
    table = read(text)
    assert cells(table) == TABLE
    assert found(table, code)


@pytest.mark.parametrize("last", ["east,900.5,5000", "Total,7.0,15", "east,,", "#3,,", ",7.0,90"])
def test_a_last_row_that_is_only_unusual_stays(last):
    table = read(CLEAN + last)
    assert (len(table), table.notes) == (5, [])


def test_a_total_can_be_kept():
    assert cells(read(CLEAN + "Total,27.25,90\n", totals=True))["count"][-1] == 90


@pytest.mark.parametrize(
    "text",
    [
        BODY,
        "1,2\n3,4\n",
        "1,2,3\n4,5,6\n7,8,9\n",
        "1,5;2,0\n3,5;4,1\n",
        "y,n,y\nn,n,y\ny,y,n\ny,n,n\n",
        "a,?,?\nb,1,2\na,3,4\n",
        "0,1,20\n" + "0.5,1.5,19.5\n0.7,1.25,20.5\n" * 5,
    ],
)
def test_without_a_header_no_row_is_lost(text):
    table = read(text)
    assert len(table) == text.count("\n")
    assert (table.columns[0].name, table.read["header"]) == ("column_1", 0)


@pytest.mark.parametrize(
    "text",
    [
        "id,850,852,854\n1,.1,.2,.4\n2,.2,.3,.1\n",
        "id,850,852,854\ns1,900,700,800\ns2,810,880,790\n",
        "850.5,852.1,853.9\n.1,.2,.4\n.2,.3,.1\n",
        "0,1,2\n5,3,9\n2,2,1\n",
        "country,2019,2020\nDE,5000,100\nFR,20,3000\n",
        "shop,2024-01-01,2024-02-01\na,1,2\nb,3,4\n",
        "first,last\nAnn,Lee\nBo,Ray\n",
        "city name\nNew York\nSan Jose\n",
        "x\n1,5\n2,25\n",
    ],
)
def test_no_header_becomes_data(text):
    table = read(text)
    assert list(cells(table)) == text.split("\n")[0].split(",")
    assert len(table) == 2


def test_blank_and_repeated_names_become_distinct():
    table = read("a,a,,a_2\n1,2,3,4\n")
    assert cells(table) == {"a": [1], "a_3": [2], "column_3": [3], "a_2": [4]}
    assert found(table, "columns_renamed")["columns"] == ["a_3", "column_3"]


def test_row_names_from_r_do_not_shift_the_columns():
    table = read('"a" "b"\n"1" 5 6\n"2" 7 8\n"3" 9 1\n')
    assert cells(table) == {"column_1": [1, 2, 3], "a": [5, 7, 9], "b": [6, 8, 1]}


def test_quoted_cells_keep_separators_quotes_and_line_breaks():
    table = read('a,b\n1,"x, ""y""\r\nz"\n2, 5" pipe\n', types={"b": "text"})
    assert cells(table) == {"a": [1, 2], "b": ['x, "y"\r\nz', ' 5" pipe']}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "east,7", "Line 6 has 2 cells"),
        (CLEAN + "east,7,5,3\n" + BODY, "Line 6 has 4 cells"),
        (CLEAN + "a remark here\n" + BODY, "Line 6 has 1 cell"),
        (CLEAN + 'east,7,"5\n' + BODY, "Line 6 has a quote"),
        ("a b c\n1 2 3\n1 3\n4 5 6\n", "Line 3 has 2 cells"),
        ("a,b\n1,2,3\n", "Line 2 has 3 cells"),
        (HEADER, "no rows"),
        (" \n\n", "empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_layout_can_be_overridden():
    assert cells(read("a:b\n1:2\n", separator=":")) == {"a": [1], "b": [2]}
    assert cells(read("5\t7\n1\t2\n", separator="tab", header=1)) == {"5": [1], "7": [2]}
    assert cells(read("a,b\nc,d\n", header=0))["column_1"] == ["a", "c"]
    preamble = lines([["note", number] for number in range(500)])
    assert cells(read(preamble + "a,b\n1,2\n", header=501)) == {"a": [1], "b": [2]}
    with pytest.raises(InputError, match="no such row"):
        read(CLEAN, header=9)


def test_the_reply_says_how_the_file_was_read():
    assert read("Größe\na;b\n1,5;2\n".encode("utf-16")).describe()["read"] == {
        "format": "csv",
        "encoding": "utf-16",
        "separator": ";",
        "decimal": ",",
        "header": 2,
    }
