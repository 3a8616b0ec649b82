"""The picture of a table."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from fewdim.errors import InputError
from fewdim.plots.table import Sample, choose_view, table_plot
from fewdim.tables.reader import read_frame

NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 20))).add_prefix("x")
KINDS = np.repeat(["a", "b", "c"], 40)
DAYS = pd.date_range("2024-01-01", periods=120)


@pytest.mark.parametrize(
    ("frame", "view"),
    [
        (NOISE, "components"),
        (NOISE.rename(columns=lambda name: str(1000 + 2 * int(name[1:]))), "spectra"),
        (NOISE.rename(columns=lambda name: name[1:]), "components"),
        (NOISE.add(5 * NOISE.x0, axis=0), "spectra"),
        (NOISE.cumsum(), "time"),
        (NOISE.cumsum().assign(day=DAYS).sample(frac=1, random_state=0), "time"),
        (NOISE.iloc[:, :5].add(np.arange(120) // 40 * 5, axis=0).assign(kind=KINDS), "components"),
    ],
    ids=["noise", "wavelengths", "counted", "smooth", "drift", "shuffled days", "sorted by class"],
)
def test_the_data_decide_the_view(frame, view):
    assert choose_view(Sample.of(read_frame(frame))) == view


@pytest.mark.slow
@pytest.mark.parametrize(
    ("view", "colour", "key"),
    [("spectra", "kind", "b"), ("time", "x1", "x1"), ("components", "day", "2024-01-02")],
)
def test_a_column_of_any_type_gives_the_colours(view, colour, key):
    frame = NOISE.iloc[:, :2].mask(NOISE.x5 > 1).assign(kind=KINDS, day=DAYS)
    picture = table_plot(read_frame(frame), "svg", colour, view)
    assert {colour, key} < set(ElementTree.fromstring(picture).itertext())


def test_a_table_without_numbers_has_no_picture():
    with pytest.raises(InputError, match="no column of numbers"):
        table_plot(read_frame(pd.DataFrame({"kind": KINDS, "one": 1.5})), "svg")
