"""What is too large is refused before it takes the memory."""

import gzip
import io
import json
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fewdim.errors import LimitError
from fewdim.tables.options import Limits
from fewdim.tables.reader import read_table
from tests.tables.helpers import lines, workbook

ROWS = [["a", "b", "c"], *([n, n, n] for n in range(10))]


def parquet(table):
    pq.write_table(table, file := io.BytesIO(), store_schema=False)
    return file.getvalue()


FILES = {
    "csv": lines(ROWS).encode(),
    "json": json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]).encode(),
    "xlsx": workbook(sheet=ROWS),
    "parquet": parquet(pa.table(dict.fromkeys("abc", range(10)))),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("unit", "size"), [("rows", 10), ("columns", 3), ("cells", 30)])
def test_a_table_at_a_limit_is_read_and_one_past_it_is_refused(name, unit, size):
    assert len(read_table(FILES[name], limits=Limits(**{unit: size}))) == 10
    with pytest.raises(LimitError, match=f"{size - 1} {unit}"):
        read_table(FILES[name], limits=Limits(**{unit: size - 1}))


def test_bytes_are_limited():
    with pytest.raises(LimitError, match="20 bytes"):
        read_table(FILES["csv"], limits=Limits(bytes=20))
    with pytest.raises(LimitError, match="workbook, once unpacked"):
        read_table(FILES["xlsx"], limits=Limits(workbook_bytes=len(FILES["xlsx"])))


def test_brackets_inside_strings_are_no_nesting():
    assert len(read_table(json.dumps([{"a": '"' + "[" * 100}]).encode())) == 1


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(file := io.BytesIO())
    return file.getvalue()


BOMBS = {
    "gzip": lambda: gzip.compress(b"0" * 2**24) * 200,
    "rows": lambda: b"1\n" * 45_000_000,
    "columns": lambda: b"1," * 20_000_000,
    "nesting": lambda: b"[" * 10_000_000,
    "records": lambda: b"[" + b"{}," * 21_000_000 + b"{}]",
    "keys": lambda: json.dumps([{str(n): 1} for n in range(40_000)]).encode(),
    "sheet": far_corner,
    "dictionary": lambda: parquet(
        pa.table({"a": pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 100_000])})
    ),
}
UNDER_A_CAP = """
import resource, sys
from pathlib import Path
from fewdim.errors import LimitError
from fewdim.tables.options import Limits
from fewdim.tables.reader import read_table

resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sorted(Path(sys.argv[1]).iterdir()):
    try:
        read_table(path, limits=Limits(bytes=2**28))
    except LimitError:
        print(path.name)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on a process's memory")
def test_bombs_are_refused_under_a_memory_cap(tmp_path):
    for name, make in BOMBS.items():
        (tmp_path / name).write_bytes(make())
    refused = subprocess.check_output([sys.executable, "-c", UNDER_A_CAP, tmp_path], text=True)
    assert refused.split() == sorted(BOMBS)
