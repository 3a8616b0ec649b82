"""Reading new rows by a model's columns."""

import json
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from fewdim.errors import InputError
from fewdim.schema.columns import UNSEEN, Column
from fewdim.schema.rows import MAX_WARNINGS, RowReader
from fewdim.tables.reader import read_cells
from tests.tables.helpers import read

NAN = np.nan
NUMBERS = [Column("a", "number", sentinels=(-200.0,)), Column("b", "number")]
MIXED = [NUMBERS[0], Column("b", "category", ("007", "7", "NA", "Red"))]
SHAPES = {
    "records": lambda c, t: RowReader(c).read(pd.DataFrame(t, dtype=object).to_dict("records")),
    "lists": lambda c, t: RowReader(c).read(list(zip(*t.values(), strict=True)), list(t)),
    "array": lambda c, t: RowReader(c).read(pd.DataFrame(t).to_numpy(), list(t)),
    "mapping": lambda c, t: RowReader(c).read({k: np.array(v) for k, v in t.items()}),
    "frame": lambda c, t: RowReader(c).read(pd.DataFrame(t)),
    "arrow": lambda c, t: RowReader(c).read(pa.record_batch(t)),
    "csv": lambda c, t: read_cells(pd.DataFrame(t).to_csv(index=False).encode(), c),
    "json": lambda c, t: read_cells(json.dumps(t).encode(), c),
    "stored": lambda c, t: read(json.dumps(t)).cells(c),
}


@pytest.fixture(params=SHAPES)
def send(request):
    return SHAPES[request.param]


@pytest.mark.parametrize("three", [3, 3.0, "3", " 3.0 ", "3,0"])
def test_order_extra_columns_and_spelling_change_nothing(send, three):
    found = send(NUMBERS, {"extra": ["x"], "B ": [1.5], "a": [three]})
    assert (found.values.tolist(), found.warnings) == ([[3, 1.5]], [])


def test_an_absent_column_is_named(send):
    with pytest.raises(InputError, match="no column 'b'"):
        send(NUMBERS, {"a": [1], "c": [2]})


def test_a_wavelength_may_lose_its_decimal_zero(send):
    columns = [Column("1100.0", "number"), Column("1100.5", "number")]
    assert send(columns, {"1100.5": [2], "1100": [1]}).values.tolist() == [[1, 2]]


def test_missing_and_unseen_cells_are_warned_of_alike_alone_and_in_a_batch(send):
    table = {"a": [1, None, -200, 4, 5], "b": [" red", "007", "NA", "blue", None]}
    expected = [[1, 3], [NAN, 0], [NAN, 2], [4, UNSEEN], [5, NAN]]
    found = send(MIXED, table)
    assert_array_equal(found.values, expected)
    assert [(w["row"], w["column"]) for w in found.warnings] == [
        (1, "a"),
        (2, "a"),
        (3, "b"),
        (4, "b"),
    ]
    for row, values in enumerate(expected):
        alone = send(MIXED, {name: [column[row]] for name, column in table.items()})
        assert_array_equal(alone.values, [values])


@pytest.mark.parametrize("cell", [NAN, float("inf"), "NaN", "1e999", "n/a"])
def test_what_is_not_finite_is_missing(send, cell):
    found = send(NUMBERS, {"a": [cell], "b": [1]})
    assert_array_equal(found.values, [[NAN, 1]])
    assert len(found.warnings) == 1


@pytest.mark.parametrize("cell", ["abc", "1_0", "0x10"])
def test_a_bad_cell_is_named_by_row_and_column(send, cell):
    with pytest.raises(InputError, match=f"Row 1, column 'b': '{cell}' is not a number"):
        send(NUMBERS, {"a": [1, 2], "b": ["1", cell]})


@pytest.mark.parametrize("cells", [[4, 2], [4.0, 2.0], ["4", "2.0"]])
def test_labels_that_are_numbers_match_by_value(send, cells):
    assert send([Column("y", "category", (2, 4))], {"y": cells}).values.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("rows", "columns", "message"),
    [
        ([{"a": 1, "b": 2}, {"a": 1}], None, "Row 1 has no column 'b'"),
        ([{"a": 1, "b": 2}, [1, 2]], None, "Row 1 must be an object"),
        ([[1, 2], [1]], None, "Row 1 must be a list of 2"),
        (["12"], None, "Row 0 must be a list"),
        ([[1, [2]]], None, "Row 0, column 'b'"),
        ([[1, 2, 3]], ["a", "b", "a"], "'a' twice"),
        (np.zeros(2), None, "shape"),
        ({"a": [1], "b": [1, 2]}, None, "one value for each row"),
        ("a,b", None, "must be a list"),
    ],
)
def test_malformed_rows_are_refused(rows, columns, message):
    with pytest.raises(InputError, match=message):
        RowReader(NUMBERS).read(rows, columns)


def test_a_record_in_a_file_must_have_every_key():
    with pytest.raises(InputError, match="Row 1 has no column 'b'"):
        read_cells(b'[{"a": 1, "b": 2}, {"a": 1}]', NUMBERS)


def test_many_rows_are_read_like_few():
    rows = [[1, "red"], ["2", 7], [None, "blue"]]
    reader = RowReader(MIXED)
    assert_array_equal(reader.read(rows * 20).values, np.tile(reader.read(rows).values, (20, 1)))
    with pytest.raises(InputError, match="Row 60, column 'a'"):
        reader.read([*rows * 20, ["x", "red"]])


def test_the_callers_array_is_left_alone_and_warnings_are_bounded():
    rows = np.full((5000, 2), -200.0)
    assert len(RowReader(NUMBERS).read(rows).warnings) == MAX_WARNINGS
    assert (rows == -200).all()


def test_a_file_without_names_is_read_by_position_even_with_an_empty_column():
    columns = [*NUMBERS, Column("c", "number")]
    assert_array_equal(read_cells(b"1,,3\n", columns).values, [[1, NAN, 3]])
    assert_array_equal(read_cells(b"1,2,\n", columns).values, [[1, 2, NAN]])


def test_every_row_of_a_file_is_read():
    found = read_cells(b"a,b\nNA,NA\n1.5,2.5\n,\n3.5,4.5\n", NUMBERS)
    assert_array_equal(found.values, [[NAN, NAN], [1.5, 2.5], [NAN, NAN], [3.5, 4.5]])
    with pytest.raises(InputError, match="Row 0, column 'a'"):
        read_cells(b"a,b\nabc,def\n1,2\n", NUMBERS)


def test_a_file_says_its_own_notation_and_the_model_decides_only_if_it_does_not():
    columns = read("a;b\n1.234,5;13/02/2024\n").columns
    first_of_february = 1_706_745_600
    assert read_cells(b"a;b\n1.234;01/02/2024\n", columns).values.tolist() == [
        [1234, first_of_february]
    ]
    assert read_cells(b"a,b\n1.234,2024-02-01\n", columns).values.tolist() == [
        [1.234, first_of_february]
    ]


def test_every_attribute_of_a_column_survives_json():
    stored = [field.name for field in fields(Column) if field.name != "hashed"]
    changed = Column(**{name: (name, 0.0) for name in stored})
    for column in [*MIXED, changed, Column("x", "number", below_limit=0.0, day_first=False)]:
        assert Column.from_plain(json.loads(json.dumps(column.to_plain()))) == column


def test_reading_rows_loads_no_heavy_library():
    code = (
        "import sys, fewdim.tables.options, fewdim.schema.rows;"
        "print({'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
