"""Saving, paging and profiling a table, and writing results."""

import csv

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewdim.errors import InputError
from fewdim.schema.columns import Column
from fewdim.tables.table import Table, read_batches, read_page
from fewdim.tables.writer import write_batches
from tests.tables.helpers import cells, lines, read

TEXT = """id,serial,day,site,load
9007199254740993,123456789012345678901,2024-01-05,north,1.5
,123456789012345678902,, north ,n/a
9007199254740995,123456789012345678902,2024-01-07 10:30,,2.5
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def test_a_saved_table_loads_and_pages_with_its_long_ids_whole(path):
    table = read(TEXT)
    table.save(path)
    loaded = Table.load(path)
    assert (loaded.columns, loaded.describe()) == (table.columns, table.describe())
    assert read_page(path, 2, 10) == [
        {
            "id": 9007199254740995,
            "serial": "123456789012345678902",
            "day": "2024-01-07T10:30:00",
            "site": None,
            "load": 2.5,
        }
    ]
    assert loaded.to_arrow(["id"]).to_pydict() == {"id": [2**53 + 1, None, 2**53 + 3]}


def test_profiles():
    day, site, load = read(TEXT).describe()["columns"][2:]
    assert (day["min"], day["missing"]) == ("2024-01-05T00:00:00", 1)
    assert (site["distinct"], site["commonest"]) == (1, [{"value": "north", "count": 2}])
    assert (load["min"], load["mean"], load["max"], load["missing"]) == (1.5, 2, 2.5, 1)


def test_equal_cells_get_equal_codes():
    table = read(TEXT)
    assert [table.codes(column.name).tolist() for column in table.columns] == [
        [0, -1, 1],
        [0, 1, 1],
        [0, -1, 1],
        [0, 0, -1],
        [0, -1, 1],
    ]


def test_pages_and_batches_cross_row_groups(path):
    numbers = np.arange(2_000_100)
    Table(pa.table({"a": numbers, "b": numbers}), [Column(n, "number") for n in "ab"]).save(path)
    assert pq.read_metadata(path).num_row_groups == 2
    for offset in (0, 1_999_999, 2_000_000, 2_000_099, 3_000_000):
        assert [row["a"] for row in read_page(path, offset, 2)] == list(numbers[offset:][:2])
    batches = [part.cells(part.columns).values[:, 0] for part in read_batches(path, 700_000)]
    assert max(map(len, batches)) <= 700_000
    np.testing.assert_array_equal(np.concatenate(batches), numbers)


def test_a_model_reads_a_stored_table_by_its_own_markers():
    rows = [("a", "b"), *((n, n) for n in range(20, 30)), (-200, -200), (-1, "void")]
    table = read(lines(rows), missing=["-1", "void"])
    assert cells(table)["a"][-2:] == [None, None]
    values = table.cells([Column("a", "number"), Column("b", "number")]).values
    np.testing.assert_array_equal(values[-2:], [[-200, -200], [np.nan, np.nan]])


def test_a_foreign_parquet_file_is_not_taken_for_a_stored_table(path):
    pq.write_table(pa.table({"a": [1]}), path)
    with pytest.raises(InputError, match="not a data set"):
        Table.load(path)


def test_no_text_in_a_written_csv_runs_as_a_formula(path):
    risky = ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t1", "\r=1"]
    safe = ["-1", "a=b", 'a,"=b']
    labels = pa.array(risky + safe).dictionary_encode()
    batch = pa.record_batch({"=name": labels, "value": [-1.5] * len(labels)})
    write_batches([batch, pa.table(batch)], path, "csv")
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "value"]
    assert rows == [[text, "-1.5"] for text in [*(f"'{text}" for text in risky), *safe]] * 2


def test_parquet_is_written_as_it_is(path):
    write_batches((pa.table({"=a": [text]}) for text in ("=1", "b")), path, "parquet")
    assert pq.read_table(path).to_pydict() == {"=a": ["=1", "b"]}
