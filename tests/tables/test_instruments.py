"""Instruments' own files, alone and in an archive."""

import struct
from contextlib import suppress
from itertools import groupby

import numpy as np
import pytest

from fewdim.errors import InputError, LimitError
from fewdim.tables.options import Limits
from fewdim.tables.reader import read_table
from tests.support.spectra import AXIS, as_jcamp, as_opus, as_spc, as_text, spectrum, zipped
from tests.tables.helpers import cells, found, lines, read, types, workbook

LEAN, RICH = spectrum(4), spectrum(16)
NAMES = [f"{position:g}" for position in AXIS]
BINARY = {"spc": as_spc(LEAN), "opus": as_opus(LEAN, RICH)}


def values(table):
    return table.cells([column for column in table.columns if column.type == "number"]).values


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("jcamp", as_jcamp(LEAN).encode()),
        ("jcamp", as_jcamp(LEAN, title="Käse").replace("\n", " $$ 1\r").encode("cp1252") + b"\x1a"),
        ("spc", as_spc(LEAN, exponent=2)),
        *BINARY.items(),
    ],
    ids=["jcamp", "jcamp from DOS", "spc of whole numbers", "spc", "opus"],
)
def test_a_file_is_a_row_called_after_it(format, content):
    table = read_table(content, name="lot 7.1.dat")
    assert (table.read["format"], list(cells(table))) == (format, ["sample", *NAMES])
    assert cells(table)["sample"] == ["lot 7.1"]
    np.testing.assert_allclose(values(table), [LEAN], atol=1e-6)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("1 10+20-30,4.5e1", [10, 20, -30, 45]),
        ("1E1E2E3", [51, 52, 53]),
        ("1A0JJB0", [10, 11, 12, 20]),
        ("1A0Tb0 ?", [10, 10, -20, np.nan]),
        ("1A0jS1\n12a", range(10, -2, -1)),
        ("1A0B0\n3C0K\n4C2%", [10, 20, 30, 32, 32]),
    ],
)
def test_each_form_of_jcamp_values(body, expected):
    content = as_jcamp([], np.arange(1, len(expected) + 1), body=body)
    np.testing.assert_array_equal(values(read(content)), [list(expected)])


@pytest.mark.parametrize("seed", range(3))
def test_differences_and_repeats_give_back_any_values(seed):
    def coded(number, positive, negative):
        digits = str(abs(number))
        return (negative if number < 0 else positive)[int(digits[0])] + digits[1:]

    whole = np.random.default_rng(seed).choice([0] * 9 + [-1, 1, 57, -320], 200).cumsum()
    body = ""
    for start in range(0, 200, 30):
        body += f"\n{start}" + coded(whole[start], "@ABCDEFGHI", " abcdefghi")
        for step, run in groupby(np.diff(whole[start : start + 31])):
            count = len(list(run))
            body += coded(step, "%JKLMNOPQR", " jklmnopqr")
            body += coded(count, " STUVWXYZs", "") if count > 1 else ""
    np.testing.assert_array_equal(values(read(as_jcamp([], np.arange(200), body=body))), [whole])


def test_a_file_of_several_spectra_gives_a_row_for_each():
    blocks = as_jcamp(LEAN, title="lean") + as_jcamp(RICH, title="rich")
    table = read(f"##TITLE= both\n##DATA TYPE= LINK\n{blocks}##END=\n")
    assert cells(table)["sample"] == ["lean", "rich"]
    np.testing.assert_allclose(values(table), [LEAN, RICH], atol=1e-6)
    table = read(zipped({"a.spc": as_spc(LEAN, RICH, exponent=1), "b.spc": as_spc(RICH)}))
    assert (cells(table)["sample"], cells(table)["spectrum"]) == (list("aab"), list("121"))
    np.testing.assert_allclose(values(table), [LEAN, RICH, RICH], atol=1e-6)


def test_peaks_are_not_interpolated():
    peaks = "##TITLE=\n##PEAK TABLE=(XY..XY)\n{}\n##END=\n".format
    table = read(zipped({"a.jdx": peaks("18,5 44,9"), "b.jdx": peaks("28,1; 44,2")}))
    assert cells(table) == {"sample": ["a", "b"], "18": [5, 0], "28": [0, 1], "44": [9, 2]}
    masses = " ".join(f"{mass},1" for mass in (*range(20, 40), 44))
    assert found(read(peaks(masses)), "peak_lists")


def test_another_block_of_an_opus_file_can_be_asked_for():
    np.testing.assert_allclose(values(read(BINARY["opus"], sheet="sample spectrum")), [RICH], 1e-6)
    with pytest.raises(InputError, match="'Absorbance'"):
        read(BINARY["opus"], sheet="Raman")


@pytest.mark.parametrize(
    "export",
    [
        as_text,
        lambda y: as_text(y, separator=";").replace(".", ",").replace("\n", "\r\n"),
        lambda y: f"Peak: {y.max()}\n>>Begin<<\n" + as_text(y, separator="\t") + ">>End<<\n",
        lambda y: ("Wellenlänge\tAbs\n" + as_text(y, separator="\t")).encode("utf-16"),
        lambda y: lines([("id", *AXIS), ("x", *y)]),
        lambda y: workbook(scan=[("nm", "A"), *zip(AXIS, y, strict=True)]),
    ],
    ids=["plain", "decimal commas", "settings", "utf-16", "one row", "workbook"],
)
def test_an_archive_of_exports_gives_a_row_for_each(export):
    files = {"day/007.txt": export(LEAN), "day/1.10.txt": export(RICH), "day/9": export(LEAN / 2)}
    table = read(zipped(files | {"day/": "", "__MACOSX/day/._9": "x", "day/Thumbs.db": "x"}))
    assert (list(cells(table)), cells(table)["sample"]) == (
        ["sample", *NAMES],
        ["007", "1.10", "9"],
    )
    np.testing.assert_allclose(values(table), [LEAN, RICH, LEAN / 2], atol=1e-6)
    assert not found(table, "files_left_out")


def test_other_files_are_named_and_folders_become_a_column():
    lab = lines([("sample", "fat"), *((1100 + n, n / 3) for n in range(40))])
    files = {"all/good/a.csv": as_text(LEAN), "all/bad/b.jdx": as_jcamp(RICH), "all/lab.csv": lab}
    table = read(zipped(files | {"notes.txt": "Measured on Monday"}))
    assert (cells(table)["folder"], types(table)["folder"]) == (["good", "bad"], "text")
    assert "'all/lab.csv', 'notes.txt'" in found(table, "files_left_out")["message"]
    assert types(read(zipped(files), types=["folder:category"]))["folder"] == "category"


def test_spectra_on_other_grids_are_put_on_the_commonest():
    grids = {"a": np.arange(1099, 1181, 0.7), "b": AXIS, "c": AXIS, "d": AXIS[:30], "e": AXIS + 0.5}
    table = read(zipped({k: as_text(spectrum(4, axis=x), x) for k, x in grids.items()}))
    expected = np.array([LEAN] * 5)
    expected[3, 30:] = np.nan
    np.testing.assert_allclose(values(table), expected, atol=2e-3)
    assert found(table, "spectrum_interpolated")["rows"] == [0, 4]
    assert found(table, "spectrum_incomplete")["rows"] == [3]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (as_jcamp(RICH, quantity="TRANSMITTANCE"), "'b' is in transmittance"),
        (as_text(RICH, AXIS + 4000), "no range in common"),
        (as_jcamp(RICH)[:-40], "'b': The JCAMP-DX file is damaged"),
        (as_jcamp(RICH).replace("NPOINTS= 40", "NPOINTS= 41"), "declares 41 points and holds 40"),
        (as_jcamp([], AXIS[:3], body="1A0J\n2A2J"), "check of point 2"),
        (as_jcamp([], AXIS[:3], body="1A0s99999999999"), "holds more"),
        (as_spc(RICH)[:-4], "SPC file is damaged"),
        (b"\0M" + as_spc(RICH)[2:], "the old or the big-endian form"),
        (BINARY["opus"][:-4], "OPUS file is damaged"),
        (BINARY["opus"].replace(struct.pack("<2h", 2, 2), struct.pack("<2h", 2, -4)), "never ends"),
    ],
    ids=lambda each: each if len(each) < 50 else "",
)
def test_a_file_that_would_spoil_the_table_is_refused(second, cause):
    with pytest.raises(InputError, match=cause):
        read(zipped({"a": as_jcamp(LEAN), "b": second}))


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("", b"Spectral Data File" + bytes(99), "OMNIC"),
        ("", b"PEPE2D constant interval" + bytes(99), "PerkinElmer"),
        ("", b"MATLAB 7.3 MAT-file" + bytes(99), "-v7"),
        ("", b"##TITLE=x\n##NTUPLES=NMR SPECTRUM\n##END=\n", "NTUPLES"),
        ("a.SPC", b"\xd0\xcf\x11\xe0" + bytes(99), "own kind of .spc"),
        ("", zipped({"a.jws": bytes(99), "b.jws": bytes(99)}), "JASCO"),
        ("", zipped({"may.csv": "a,b\n1,2\n", "june.csv": "a,b\n3,4\n"}), "append or join"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_named(name, content, named):
    with pytest.raises(InputError, match=named):
        read_table(content, name=name)


@pytest.mark.parametrize("limit", [{"bytes": 2000}, {"rows": 4}, {"columns": 39}, {"cells": 190}])
def test_limits_apply_after_unpacking(limit):
    archive = zipped({f"{n}.csv": as_text(0 * LEAN) for n in range(5)})
    assert len(archive) < 2000
    with pytest.raises(LimitError):
        read_table(archive, limits=Limits(**limit))


@pytest.mark.slow
@pytest.mark.parametrize("content", [as_jcamp(LEAN).encode(), *BINARY.values()], ids=len)
def test_a_damaged_file_is_read_or_refused_and_nothing_else(content):
    random = np.random.default_rng(0)
    for _ in range(40):
        damaged = bytearray(content)
        damaged[random.choice([random.integers(4, 40), random.integers(len(content))])] ^= 0xC1
        with suppress(InputError):
            assert len(read(bytes(damaged))) >= 1
