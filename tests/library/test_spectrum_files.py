"""A model of spectra takes the instrument's own file, and spectra on other grids."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.tables.reader import read_cells, read_table
from tests.support.spectra import (
    AXIS,
    as_jcamp,
    as_opus,
    as_spc,
    as_text,
    samples,
    spectrum,
    zipped,
)
from tests.tables.helpers import lines

FINER = np.arange(1190, 1090, -0.75)
FRAME = pd.DataFrame([[fat, *y] for fat, y in samples().values()], columns=["fat", *map(str, AXIS)])


def fit(frame=FRAME, **settings):
    linear = {"reducer": {"type": "pca", "components": 2}, "network": {"type": "linear"}}
    return fewdim.fit(frame, target="fat", preprocess=[], **linear | settings)


@pytest.fixture(scope="module")
def model():
    return fit()


def predict(model, content, **settings):
    content = content.encode() if isinstance(content, str) else content
    return model.predict(read_cells(content, model.inputs, **settings))


def warned(reply):
    return [(warning["code"], warning["row"]) for warning in reply["warnings"]]


@pytest.mark.parametrize("axis", [AXIS, AXIS[::-1], FINER], ids=["same", "reversed", "finer"])
@pytest.mark.parametrize(
    "write",
    [
        as_text,
        as_jcamp,
        lambda y, axis: as_spc(y, axis=axis),
        lambda y, axis: as_opus(y, 0 * y, axis),
        lambda y, axis: "Scan 1\n\nnm;Abs\n" + as_text(y, axis, ";").replace(".", ","),
        lambda y, axis: lines([[f"{x:g} nm" for x in axis], y], ";").replace(".", ","),
        lambda y, axis: "Report,,\n,,\n" + as_text(y, axis).replace("\n", ",\n"),
        lambda y, axis: lines(
            [("A", "nm", "note"), *((*p, "ok") for p in zip(y, axis, strict=True))]
        ),
    ],
    ids=["text", "jcamp", "spc", "opus", "decimal commas", "one row", "padded", "axis second"],
)
def test_one_spectrum_gets_one_answer(model, write, axis):
    reply = predict(model, write(spectrum(12, axis=axis), axis))
    assert reply["predictions"] == pytest.approx([12], abs=0.05)
    assert warned(reply) == ([("spectrum_interpolated", 0)] if axis is FINER else [])


@pytest.mark.parametrize(
    "shape",
    [lambda f: f, pa.table, lambda f: f.to_dict("records"), lambda f: f.to_dict("list")],
    ids=["frame", "arrow", "records", "columns"],
)
def test_rows_of_any_shape_are_interpolated(model, shape):
    frame = pd.DataFrame([spectrum(fat, axis=FINER) for fat in (5, 15)], columns=map(str, FINER))
    reply = model.predict(shape(frame))
    assert reply["predictions"] == pytest.approx([5, 15], abs=0.05)
    assert warned(reply) == [("spectrum_interpolated", 0)]


def test_a_stored_table_is_interpolated_and_its_other_inputs_are_kept():
    heated = fit(FRAME.assign(heat=np.resize([20.0, 30, 25], 40)), reducer={"type": "none"})
    table = read_table(lines([(*FINER, "heat"), (*spectrum(9, axis=FINER), 22)]).encode())
    np.testing.assert_allclose(table.cells(heated.inputs).values, [[*spectrum(9), 22]], atol=1e-3)
    with pytest.raises(InputError, match="no column 'heat'"):
        predict(heated, as_text(spectrum(9)))


def test_a_header_on_another_grid_is_no_row_though_it_has_the_models_width(model):
    reply = predict(model, lines([AXIS + 0.3, spectrum(12, axis=AXIS + 0.3)]))
    assert reply["predictions"] == pytest.approx([12], abs=0.05)
    assert len(predict(model, lines([spectrum(12), spectrum(5)]))["predictions"]) == 2


def test_each_file_and_each_column_gets_its_own_answer(model):
    files = {"b": as_text(spectrum(5)), "a": as_jcamp(spectrum(15, axis=FINER), FINER)}
    reply = predict(model, zipped(files))
    assert reply["predictions"] == pytest.approx([5, 15], abs=0.05)
    assert warned(reply) == [("spectrum_interpolated", 1)]
    assert ("files_left_out", 0) in warned(predict(model, zipped(files | {"c": "Monday"})))
    with pytest.raises(InputError, match="'c'"):
        predict(model, zipped(files | {"c": "Monday"}), can_warn=False)
    reply = predict(
        model, lines([("nm", "b", "a"), *zip(AXIS, spectrum(5), spectrum(15), strict=True)])
    )
    assert reply["predictions"] == pytest.approx([5, 15], abs=0.05)


@pytest.mark.parametrize(
    ("axis", "cause"),
    [
        (AXIS[1:], "does not cover 1 of them, the first at 1100"),
        (np.delete(AXIS, [20, 21]), "the first at 1140"),
        (1e7 / AXIS, "in the same unit"),
        (np.arange(1090, 1190, 8), "too coarse"),
    ],
)
def test_a_spectrum_that_lacks_part_of_the_range_is_refused(model, axis, cause):
    text = as_text(spectrum(9, axis=axis), axis)
    for content in (text, lines([axis, axis / 1e3]), zipped({"a": as_text(AXIS), "b": text})):
        with pytest.raises(InputError, match=cause):
            predict(model, content)


@pytest.mark.parametrize(
    ("settings", "positions"),
    [
        ({"features": ["1110..1116"]}, [1110, 1112, 1114, 1116]),
        ({"features": ["1113.5..1109", "1176.."]}, [1110, 1112, 1176, 1178]),
        ({"features": ["..1120"], "ignore": ["1103..1119"]}, [1100, 1102, 1120]),
    ],
)
def test_ranges_choose_the_inputs(settings, positions):
    assert [float(column.name) for column in fit(**settings).inputs] == positions


def test_a_model_of_a_range_needs_only_that_range():
    narrow = fit(features=["1110..1160"])
    reply = predict(narrow, as_text(spectrum(9)[4:32], AXIS[4:32]))
    assert (reply["predictions"], warned(reply)) == (pytest.approx([9], abs=0.05), [])
    with pytest.raises(InputError, match="40 points from 1100 to 1178"):
        fit(features=["400..700"])
