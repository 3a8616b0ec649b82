"""Headers of several rows, as laboratories, historians and instruments write them."""

import numpy as np
import pytest

from fewdim.errors import InputError
from fewdim.tables.reader import read_cells
from tests.tables.helpers import cells, found, lines, read, readings, types, workbook

VALUES = readings(12)
NAMES = ["sample", "a", "b", "c"]
ROWS = [[f"S{n}", *row] for n, row in enumerate(VALUES.tolist())]
UNITS = ["", "t/h", "DEG F", "bar"]
BELOW = {
    "limits": [["Unit", "ppm", "ppm", "ppm"], ["Detection limit", 0.01, 0.1, 0.01]],
    "limits alone": [["LOQ (mg/kg)", 0.5, 0.5, 1]],
    "limits with signs": [["Reporting Limit", "<0.5", "<0.5", "<1"], ["Units", "%", "%", "%"]],
    "specifications": [["Lower spec limit", 21, 22, 20], ["USL", 39, 38, 40]],
    "methods": [["Method", "ICP-MS", "ICP-MS", "ICP-MS"], ["CAS No", "50-00-0", "64-17-5", ""]],
    "descriptions": [UNITS, ["", "Feed flow", "Reactor temp", "Top pressure"]],
    "descriptions first": [["Tag", "Feed flow", "Reactor temp", "Top pressure"], UNITS],
    "ranges": [["Min", 0, 0, 0], ["Max", 50, 100, 50]],
    "types": [["string", "float", "float", "float"]],
    "a line": [["------", "----", "----", "----"]],
}


@pytest.mark.parametrize("name", BELOW)
def test_rows_that_describe_the_columns_are_no_samples(name):
    rows = [NAMES, *BELOW[name], *ROWS]
    for content in (lines(rows).encode(), workbook(sheet=rows)):
        table = read(content)
        assert list(cells(table)) == NAMES
        assert cells(table)["a"] == VALUES[:, 0].tolist()
        assert found(table, "rows_below_header")
        np.testing.assert_array_equal(read_cells(content, table.columns[1:]).values, VALUES)
        assert len(read(content, undo=["rows_below_header"])) == len(rows) - 1


@pytest.mark.parametrize(
    "first",
    [
        ["S99", "Bad", "I/O Timeout", "Bad"],
        ["S99", "<0.1", "n.d.", "BDL"],
        ["Blank", 0.01, 0.02, 0.03],
        ["Standard 1", 1000, 2000, 3000],
        ["Crude unit", 1, 2, 3],
        ["Standard method", 25, 31, 36],
        ["first", "-", "-", "-"],
        ["first", "25.1/25.3", "31.2/31.0", 36],
        ["first", "25.1 mg/L", "31.2 °C", "36 bar"],
    ],
)
def test_an_odd_first_sample_stays(first):
    assert len(read(lines([NAMES, first, *ROWS]))) == 13


def test_samples_that_are_called_units_stay():
    assert len(read(lines([NAMES, *([f"{name} unit", 1, 2, 3] for name in "ABCDEF")]))) == 6


WAVELENGTHS = np.arange(1100, 1140, 2)
SPECTRA = [[f"S{n}", *row] for n, row in enumerate(readings(10, 20, 0, 1).tolist())]


@pytest.mark.parametrize(
    "top",
    [
        [["nm", *WAVELENGTHS], ["cm-1", *(1e7 / WAVELENGTHS).round(1)]],
        [["id", *(f"band{n}" for n in range(20))], ["", *WAVELENGTHS]],
        [["", *WAVELENGTHS], ["eV", *(1240 / WAVELENGTHS + 9).round(4)]],
    ],
)
def test_a_second_axis_is_no_spectrum(top):
    table = read(lines([*top, *SPECTRA]))
    assert (len(table), table.columns[1].name) == (10, str(top[0][1]))


@pytest.mark.parametrize(
    "names",
    [["id", *range(850, 890, 2), "fat"], list(range(850, 890, 2)), ["id", 101.2, 133.7, 255.9]],
)
def test_a_header_of_wavelengths_alone_has_no_rows(names):
    with pytest.raises(InputError, match="no rows of data"):
        read(lines([names]))


@pytest.mark.parametrize(
    ("separator", "kinds", "roles"),
    [
        ("\t", ["s", "c", "c", "c", "d"], ["meta", "", "", "", "class"]),
        ("\t", ["string", "continuous", "continuous", "continuous", "0 1"], [""] * 5),
        (",", ["string", "c", "c", "c", "discrete"], ["meta"]),
    ],
)
def test_oranges_three_header_rows(separator, kinds, roles):
    rows = [[*row, n % 2] for n, row in enumerate(ROWS)]
    table = read(lines([[*NAMES, "y"], kinds, roles, *rows], separator))
    assert cells(table)["a"] == VALUES[:, 0].tolist()
    assert list(types(table).values()) == ["text", "number", "number", "number", "category"]


def test_labels_that_look_like_oranges_types_stay():
    assert len(read("x,y\nc,d\nm,c\nd,d\nc,m\n")) == 4


GROUPED = [["sample", "Inlet", None, "Outlet", None], [None, "pH", "COD", "pH", "COD"]]


def test_names_under_a_group_take_its_name():
    rows = [*GROUPED, *([*row, 7] for row in ROWS)]
    text = lines([[cell or "" for cell in row] for row in rows]).encode()
    for content in (text, workbook(merged=["A1:A2", "B1:C1", "D1:E1"], sheet=rows)):
        table = read(content)
        assert list(cells(table)) == ["sample", "Inlet pH", "Inlet COD", "Outlet pH", "Outlet COD"]
        assert len(table) == len(read_cells(content, table.columns[1:]).values) == 12
        assert found(table, "two_header_rows")


def test_repeated_tags_take_the_name_below_them():
    table = read(lines([["sample", "FI1", "FI1", "TI2"], ["", "min", "max", "mean"], *ROWS]))
    assert (list(cells(table)), len(table)) == (["sample", "FI1 min", "FI1 max", "TI2 mean"], 12)


def test_a_merged_label_holds_for_its_rows():
    rows = [
        ["kind", "x"],
        *([kind, n] for n, kind in enumerate(["a", None, None, "b", None, None])),
    ]
    content = workbook(merged=["A2:A4", "A5:A6"], sheet=rows)
    assert cells(read(content))["kind"] == ["a", "a", "a", "b", "b", None]
    assert found(read(content), "merged_cells")["columns"] == ["kind"]
    assert cells(read(content, undo=["kind:merged_cells"]))["kind"].count(None) == 4


def test_formulas_with_no_result_are_reported():
    table = read(workbook(sheet=[["a", "b"], *([n, f"=A{n}*2"] for n in range(2, 6))]))
    assert cells(table)["b"] == [None] * 4
    assert found(table, "formulas_without_result")


PAIRS = VALUES[:, :2].tolist()


@pytest.mark.parametrize(
    ("above", "separator", "below"),
    [
        ("Data File\n+++++\nOperator: Ann\nScans to average: 10\n>>>Begin<<<\n", "\t", ">>>End<<<"),
        ("Operator:\tAnn\nPixels:\t12\n>>>Begin Data<<<\n", "\t", ""),
        ("Model: X2\nDark: yes\n\n", " ", "End of the data\n"),
        ("  Column data (u1,u2).\n  (the last one was moved by eight rows)\n\n\n", "  ", ""),
        ("Two readings of each sample\n", "  ", ""),
        ("[Header]\nGain=2\n[Data]\n", ";", "[End]\n"),
    ],
)
def test_an_instruments_preamble_is_no_header(above, separator, below):
    table = read(above + lines(PAIRS, separator) + below)
    assert cells(table) == {"column_1": VALUES[:, 0].tolist(), "column_2": VALUES[:, 1].tolist()}


def test_names_with_spaces_above_aligned_columns():
    assert list(cells(read("feed flow   top pressure\n" + lines(PAIRS, "  ")))) == [
        "feed flow",
        "top pressure",
    ]


@pytest.mark.parametrize("remarks", [{}, {5: ["rerun"]}, {0: ["cloudy"], 3: ["rerun", "Ann"]}])
def test_rows_may_end_without_their_empty_cells(remarks):
    text = lines(
        [[*NAMES, "remark", "by"], *([*r, *remarks.get(n, [])] for n, r in enumerate(ROWS))]
    )
    table = read(text)
    assert cells(table)["c"] == VALUES[:, 2].tolist()
    assert cells(table)["remark"] == [remarks.get(n, [None])[0] for n in range(12)]
    assert found(table, "short_rows")
    with pytest.raises(InputError, match="Line 2 has"):
        read(text, undo=["short_rows"])


def test_short_rows_are_refused_where_others_write_their_empty_cells():
    with pytest.raises(InputError, match="Line 3 has 2 cells"):
        read("a,b,c\n1,2,\n3,4\n5,6,7\n8,9\n1,2,3\n")
