"""MATLAB and NumPy files."""

import io

import numpy as np
import pytest
from scipy.io import savemat

from fewdim.errors import InputError, LimitError
from fewdim.tables.options import Limits
from fewdim.tables.reader import read_table
from tests.support.spectra import AXIS, zipped
from tests.tables.helpers import cells, found, read, readings

X, Y = readings(6, len(AXIS)), np.array([1.5, 4, 2, 8, 5.5, 7])
NAMES = [f"{position:g}" for position in AXIS]


def matlab(**arrays):
    savemat(file := io.BytesIO(), arrays, do_compression=True)
    return file.getvalue()


def npz(**arrays):
    np.savez_compressed(file := io.BytesIO(), **arrays)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize("save", [matlab, npz])
def test_a_matrix_gets_its_axis_and_its_reference_values(save):
    kinds = np.array(["pork", "ox"] * 3)
    for matrix, options in ((X, {}), (X.T, {"transpose": True})):
        table = cells(read(save(fat=Y, kind=kinds, spectra=matrix, nm=AXIS), **options))
        assert list(table) == ["fat", "kind", *NAMES]
        assert (table["fat"], table["kind"]) == (Y.tolist(), kinds.tolist())
        assert table["1102"] == X[:, 1].tolist()


@pytest.mark.parametrize(
    "names", [("cal_X", "cal_Y", "test_X", "test_Y"), ("Xc", "Yc", "Xt", "Yt")]
)
def test_two_sets_in_one_file_get_the_same_columns(names):
    content = matlab(**dict(zip(names, (X[:4], Y[:4], X[4:], Y[4:]), strict=True)))
    first, second = read(content), read(content, sheet=names[2])
    assert (cells(first)["Y"], cells(second)["Y"]) == (Y[:4].tolist(), Y[4:].tolist())
    assert repr(names[2]) in found(first, "arrays_combined")["message"]


def test_the_fields_of_a_struct_are_arrays_too():
    ids = np.array(list("abcdef"), object)
    table = read(matlab(set={"data": X, "axis": AXIS, "id": ids, "lab": np.column_stack([Y, -Y])}))
    assert list(cells(table)) == ["set.id", "set.lab_1", "set.lab_2", *NAMES]
    assert cells(table)["set.id"] == list("abcdef")


def test_numpy_arrays_of_each_shape():
    assert read(npy(np.asfortranarray(X, ">f4"))).data.shape == X.shape
    assert cells(read(npz(a=Y, b=-Y))) == {"a": Y.tolist(), "b": (-Y).tolist()}
    assert cells(read(npz(a=Y, b=-Y), transpose=True))["sample"] == ["a", "b"]
    records = np.array([("x", 1.5), ("y", 2.5)], [("id", "S1"), ("v", "f4")])
    assert cells(read(npy(records))) == {"id": ["x", "y"], "v": [1.5, 2.5]}
    pairs = {f"s{n}.npy": npy(np.column_stack([AXIS, row])) for n, row in enumerate(X)}
    assert cells(read(zipped(pairs)))["1102"] == X[:, 1].tolist()


def test_nothing_is_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    for content in (npy(np.array([Trap()])), npz(a=Y, b=np.array([Trap()]))):
        with pytest.raises(InputError, match="pickled"):
            read(content)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("save", [matlab, npz, lambda a: matlab(inside={"a": a})])
def test_limits_apply_after_unpacking(save):
    with pytest.raises(LimitError):
        read_table(save(a=np.zeros((200, 200))), limits=Limits(bytes=10_000))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npy(np.ones((2, 3, 4))), "2 x 3 x 4"),
        (npy(X * 1j), "no real array"),
        (npy(X)[:-8], "damaged"),
        (matlab(a=X)[:-8], "damaged"),
    ],
    ids=["cube", "complex", "short npy", "short mat"],
)
def test_refusals(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
