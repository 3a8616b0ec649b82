"""Each format gives the same table, and a damaged file gives a message."""

import bz2
import gzip
import io
import json
import lzma
import random
import zipfile
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewdim.errors import InputError
from fewdim.tables.reader import read_cells, read_frame
from tests.tables.helpers import cells, found, lines, read, readings, types, workbook

TABLE = {
    "day": [datetime(2024, 1, day) for day in (5, 6, 7, 8)],
    "town": ["Zürich", "São Paulo", "Zürich", "Besançon"],
    "load": [1.5, None, 1.234, -4.25],
    "count": [3, 4, 5, 6],
    "ok": [True, False, True, True],
}
ROWS = [list(row) for row in zip(*TABLE.values(), strict=True)]
RECORDS = [dict(zip(TABLE, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(TABLE)
CSV = FRAME.to_csv(index=False)
ARFF = """% A comment
@RELATION towns
@attribute day date "yyyy-MM-dd"
@attribute 'town' {Zürich, 'São Paulo', Besançon}
@attribute load REAL
@attribute count integer
@attribute ok {true,false}
@data
2024-01-05,Zürich,1.5,3,true
2024-01-06, 'São Paulo', ?, 4, false
% Another
2024-01-07,Zürich,1.234,5,true
2024-01-08,Besançon,-4.25,6,true
"""


def as_json(content):
    return json.dumps(content, default=str).encode()


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def arrow(new):
    def write(file):
        with new(file, pa.table(TABLE).schema) as writer:
            writer.write_table(pa.table(TABLE))

    return written(write)


def zipped(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("towns.csv", CSV)


FILES = {
    **{name: CSV.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zip": written(zipped),
    "arff": ARFF.encode(),
    "xlsx": workbook(data=[list(TABLE), *ROWS]),
    "parquet": written(lambda file: pq.write_table(pa.table(TABLE), file)),
    "arrow file": arrow(pa.ipc.new_file),
    "arrow stream": arrow(pa.ipc.new_stream),
    "records": as_json(RECORDS),
    "rows": as_json({"rows": RECORDS}),
    "rows and columns": as_json({"columns": list(TABLE), "rows": ROWS}),
    "lists": as_json([list(TABLE), *ROWS]),
    "columns": as_json(TABLE),
    "pandas": FRAME.to_json(date_format="iso").encode(),
    "lines": b"\n".join(map(as_json, RECORDS)),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table_on_upload_and_on_predict(name):
    table, clean = read(FILES[name]), read(CSV)
    assert cells(table) == TABLE
    assert list(types(table).values()) == ["datetime", "category", "number", "number", "boolean"]
    np.testing.assert_array_equal(
        read_cells(FILES[name], clean.columns).values, clean.cells(clean.columns).values
    )


def test_a_frame_is_typed_like_a_file():
    assert cells(read_frame(FRAME)) == TABLE
    odd = pd.DataFrame({0: pd.Categorical([2, 4]), 1: [1.5, "n/a"], 2: pd.array([1, None])})
    table = read_frame(odd)
    assert cells(table) == {"0": [2, 4], "1": [1.5, None], "2": [1, None]}
    assert table.columns[0].categories == (2, 4)


@pytest.mark.slow
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(name):
    data, rng = FILES[name], random.Random(0)
    for _ in range(25):
        place = rng.randrange(len(data))
        tail = rng.choice([b"", rng.randbytes(1) + data[place + 1 :]])
        with suppress(InputError):
            assert len(read(data[:place] + tail)) > 0


def test_the_encoding_can_be_overridden():
    data = "miasto,n\nŁódź,1\n".encode("cp1250")
    assert found(read(data), "encoding_guessed")
    assert cells(read(data, encoding="cp1250"))["miasto"] == ["Łódź"]
    with pytest.raises(InputError, match="not utf-8"):
        read(data, encoding="utf-8")


def test_a_workbook_with_a_cover_a_title_and_a_total():
    sheet = [[], [None, "Loads"], [], [None, "town", "load"], [None, "a", 1], [None, "b", 2.5]]
    data = workbook(cover=[["Read me"]], loads=[*sheet, [], [None, "Total", 3.5]], empty=[])
    table = read(data)
    assert cells(table) == {"town": ["a", "b"], "load": [1, 2.5]}
    assert table.read == {"format": "excel", "sheet": "loads", "header": 4}
    assert found(table, "sheet_chosen")


def test_a_sheet_is_chosen_by_name_or_number():
    data = workbook(train=[["x"], [1]], test=[["x"], [2]])
    assert [cells(read(data, sheet=s))["x"] for s in (None, "test", "2")] == [[1], [2], [2]]
    with pytest.raises(InputError, match="'train', 'test'"):
        read(data, sheet="other")


def test_a_true_number_among_text_is_not_taken_for_thousands():
    assert cells(read(workbook(s=[["x"], [1.234], ["2,5"], ["3,75"]])))["x"] == [1.234, 2.5, 3.75]


def test_nested_and_uneven_records():
    table = read('[{"a": 1, "b": {"c": NaN}}, {"a": "2", "b": {"c": 4}, "d": [1]}]')
    assert cells(table) == {"a": [1, 2], "b.c": [None, 4], "d": [None, "[1]"]}
    assert found(table, "absent_keys")["columns"] == ["d"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"a": 1},]', "not valid JSON"),
        ("[1, 2, 3]", "no table"),
        ('{"rows": []}', "no rows"),
        ('{"a": [1], "b": [1, 2]}', "differ in length"),
        ("<!DOCTYPE html><p>Sign in", "HTML"),
        (lines([["@relation r"], ["@attribute a real"], ["@data"], ["{0 1}"]]), "Sparse"),
        (bytes(range(256)) * 4, "binary"),
        (FILES["gzip"][:-9], "cut short"),
        (FILES["parquet"][:-9], "cut short"),
    ],
)
def test_what_is_no_table_is_refused_by_name(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def document(part):
    def write(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("[Content_Types].xml", "")
            archive.writestr(part, "")

    return written(write)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n\x00\x01", "PDF"),
        (gzip.compress(b"%PDF-1.7\n"), "PDF"),
        (document("word/document.xml"), "Word"),
        (b"\x09\x04\x06\x00\x00\x00\x10\x00", "Excel 4"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "PNG"),
        (b"SQLite format 3\x00\x10", "SQLite"),
        (written(FRAME.to_pickle), "pickle"),
        ("<html><table>".encode("utf-16"), "HTML"),
        (b"\x01\x02\x00\x00" * 50, "binary"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, name):
    with pytest.raises(InputError, match=name) as error:
        read(content)
    assert "encoding" not in str(error.value)


@pytest.mark.parametrize("name", ["Größe", "Température", "m³/h", "Débit", "µg/l", "°C", "Año"])
def test_accents_in_the_header_alone_are_enough(name):
    text = lines([(name, "b"), *readings(300, 2).tolist()], ";")
    assert read(text.encode("cp1252")).columns[0].name == name
