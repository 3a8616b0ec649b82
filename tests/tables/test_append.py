import numpy as np
import pytest

from fewdim.errors import InputError, LimitError
from fewdim.tables.options import Limits
from fewdim.tables.shaping.append import append
from fewdim.tables.table import Table
from tests.tables.helpers import cells, found, lines, read, readings, types


def test_columns_are_matched_by_name_and_the_others_reported(tmp_path):
    first, second = read("a,b,old\n1,x,5\n2,y,6\n"), read("B;new;a\nz;7;2,5\nx;8;4\n")
    append(first, second).save(tmp_path / "both")
    both = Table.load(tmp_path / "both")
    assert cells(both) == {
        "a": [1, 2, 2.5, 4],
        "b": ["x", "y", "z", "x"],
        "old": [5, 6, None, None],
        "new": [None, None, 7, 8],
    }
    assert [each["columns"] for each in both.findings] == [["old"], ["new"]]
    assert cells(first)["a"] == [1, 2]


def test_each_table_keeps_its_own_reading_of_its_cells():
    first = read("t,v\n01/02/2024,1.5\n02/02/2024,-1\n", day_first=True, missing=["-1"])
    second = read("t,v\n03/01/2024,2.5\n03/02/2024,3.5\n", day_first=False)
    both = append(first, second)
    assert [time.month for time in cells(both)["t"]] == [2, 2, 3, 3]
    assert cells(both)["v"] == [1.5, None, 2.5, 3.5]
    assert both.columns[1].sentinels == (-1,)


@pytest.mark.parametrize(
    ("upper", "lower", "kind", "expected"),
    [
        (["1", "1", "3+", "3+"], ["1", "2"], "category", ["1", "1", "3+", "3+", "1", "2"]),
        (["007", "008", "007"], ["12", "13"], "category", ["007", "008", "007", "12", "13"]),
        (["1.5", "2.5", "3.5"], ["Bad", "Bad"], "number", [1.5, 2.5, 3.5, None, None]),
        (["", ""], ["x", "y"], "category", [None, None, "x", "y"]),
        (["true", "true"], ["false", "true"], "boolean", [True, True, False, True]),
        (["1.5 g", "2.5 g"], ["500 mg", "250 mg"], "number", [1.5, 2.5, 0.5, 0.25]),
    ],
)
def test_a_column_that_was_read_in_two_ways_gets_one_type(upper, lower, kind, expected):
    first, second = (read(lines([("n", "v"), *enumerate(part)])) for part in (upper, lower))
    both = append(first, second)
    assert (types(both)["v"], cells(both)["v"]) == (kind, expected)


def test_overlapping_exports_are_reported_and_kept():
    rows = readings(30).tolist()
    first, second = (read(lines([("a", "b", "c"), *part])) for part in (rows[:20], rows[17:]))
    both = append(first, second)
    assert len(both) == 33
    assert found(both, "repeated_rows")["rows"] == [20, 21, 22]


def test_spectra_on_another_grid_are_put_on_the_first():
    def spectra(axis):
        return read(lines([("id", *axis), ("a", *axis / 100), ("b", *axis / 50)]))

    axis = np.arange(1100, 1140, 2)
    both = append(spectra(axis), spectra(np.arange(1099, 1142, 1.5)))
    assert both.cells(both.columns[1:]).values[2:] == pytest.approx(np.outer([0.01, 0.02], axis))
    assert found(both, "spectrum_interpolated")


def test_refusals():
    table = read("a,b\n1 kg,2\n3 kg,4\n")
    with pytest.raises(InputError, match="no column in common"):
        append(table, read("c,d\n1,2\n"))
    with pytest.raises(InputError, match="in kg in one data set and in bar"):
        append(table, read("a,b\n1 bar,2\n3 bar,4\n"))
    with pytest.raises(LimitError):
        append(table, table, Limits(rows=3))
