import io

import numpy as np
import pandas as pd
import pytest

from fewdim.errors import InputError
from fewdim.tables.derivations import Reread
from fewdim.tables.options import ReadOptions
from fewdim.tables.shaping.derive import reread
from tests.tables.helpers import cells, found, lines, read, readings, types, workbook

AXIS = list(range(1100, 1124, 2))
VALUES = readings(len(AXIS), 3, 0, 1)
FRAME = pd.DataFrame(VALUES, columns=["S1", "S2", "S3"]).assign(nm=AXIS)[["nm", "S1", "S2", "S3"]]
ROWS = [["Wavelength (nm)", "S1", "S2", "S3"], *map(list, FRAME.itertuples(index=False))]


def as_parquet():
    FRAME.to_parquet(file := io.BytesIO(), index=False)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        lines(ROWS),
        lines(ROWS, ";").replace(".", ","),
        "Exported on Monday\n\n" + lines(ROWS, "\t"),
        lines(ROWS, "\t") + "; measured on Monday\n",
        FRAME.to_csv(),
        workbook(scans=[["Scans"], [], *ROWS]),
        as_parquet(),
    ],
    ids=["plain", "decimal commas", "title", "remark", "row numbers", "workbook", "parquet"],
)
def test_samples_in_columns_are_noticed_and_turned(content):
    assert "transpose=true" in found(read(content), "samples_in_columns")["message"]
    table = read(content, transpose=True)
    assert list(cells(table)) == ["sample", *map(str, AXIS)]
    assert cells(table)["sample"] == ["S1", "S2", "S3"]
    np.testing.assert_array_equal(table.cells(table.columns[1:]).values, VALUES.T)
    assert not found(table, "samples_in_columns")


def test_label_rows_become_columns():
    rows = [("Sample", "007", "008", "009"), ("Label", "KO", "KO", "WT"), ("age", 30, 40, 50)]
    table = read(lines([*rows, ("met0", 1.5, "", 2.5), ("Total", 31.5, 40, 52.5)]), transpose=True)
    assert cells(table) == {
        "Sample": ["007", "008", "009"],
        "Label": ["KO", "KO", "WT"],
        "age": [30, 40, 50],
        "met0": [1.5, None, 2.5],
        "Total": [31.5, 40, 52.5],
    }
    assert types(table)["Label"] == "category"


def test_a_file_without_names_gives_the_spectra_alone():
    table = read(lines(ROWS[1:]), transpose=True)
    assert (len(table), list(cells(table))) == (3, list(map(str, AXIS)))


def test_a_ramp_of_settings_is_no_axis():
    assert not found(read(lines([("temperature", "a", "b", "c"), *ROWS[1:]])), "samples_in_columns")


@pytest.mark.parametrize("mark", [",", ".", " "])
def test_an_axis_may_have_thousands_marks(mark):
    axis = range(990, 1014, 2)
    rows = [(f"{at:,}".replace(",", mark), *row) for at, row in zip(axis, VALUES, strict=True)]
    table = read(lines([ROWS[0], *rows], "\t"), transpose=True)
    assert list(cells(table)) == ["sample", *map(str, axis)]


def test_an_axis_may_have_three_decimals():
    axis = [f"{at / 1000:.3f}" for at in range(990, 1014, 2)]
    rows = [(at, *row) for at, row in zip(axis, VALUES, strict=True)]
    assert list(cells(read(lines([ROWS[0], *rows]), transpose=True))) == ["sample", *axis]


@pytest.mark.parametrize("content", ["a\n1\n2\n", "Wavelength,S1,S2\n"])
def test_one_column_or_one_row_cannot_be_turned(content):
    with pytest.raises(InputError, match="a column of names and one of values"):
        read(content, transpose=True)


def test_reading_again_adds_to_the_options_or_clears_them(tmp_path):
    def again(**options):
        return reread(tmp_path / "first", Reread(read=options))

    read("a,b\n1,2\n3,4\n", missing=["1"], types=["b:category"]).save(tmp_path / "first")
    assert cells(again(missing=["3"]))["a"] == [None, None]
    assert cells(again(missing=[]))["a"] == [1, 3]
    assert types(again(types=["a:text"])) == {"a": "text", "b": "category"}
    assert types(again(types=["b:number"]))["b"] == "number"
    # The old type names a column that the turned file lacks.
    assert again(transpose=True).original.options == ReadOptions(transpose=True, missing=["1"])
