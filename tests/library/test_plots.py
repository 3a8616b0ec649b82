import subprocess
import sys
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.plots.kinds import KINDS, available
from fewdim.plots.plane import Plane
from fewdim.plots.render import model_plot, sweep_plot
from fewdim.plots.style import label
from fewdim.tables.reader import read_frame

pytestmark = pytest.mark.filterwarnings("error")

LABELS = ["<b>&amp;", "$x^$", "_first", "温度"]
ENN = {"type": "enn", "generations": 5}
WATCHED = ["control", "contributions"]
REDUCED = ["variance", "loadings", "components"]
# A model's settings, and the plots that it has.
CASES = {
    "classes": (
        {"target": "kind", "reducer": {"type": "pca", "components": 2}, "network": ENN},
        ["confusion", "importance", "roc", *WATCHED, "learning", "network", *REDUCED, "boundary"],
    ),
    "fifty classes": (
        {"target": "lot", "reducer": "none", "network": "linear", "features": LABELS},
        ["confusion", "importance", "roc", *WATCHED, "components", "boundary"],
    ),
    "wide with lags": (
        {
            "target": ["y", "z"],
            "features": ["w*", "$x^$"],
            "lags": {"$x^$": [0, 2]},
            "reducer": {"type": "pca", "components": 1},
            "network": "linear",
        },
        ["predicted", "importance", *WATCHED, "variance", "loadings", "signals"],
    ),
    "transform": ({"reducer": "ica"}, [*WATCHED, *REDUCED, "signals"]),
}


@cache
def table():
    rng = np.random.default_rng(0)
    x = rng.laplace(size=(300, 4))
    wide = {f"w{k}": rng.normal(size=300) for k in range(110)}
    targets = {
        "kind": np.array(LABELS)[(x[:, 0] > 0) + 2 * (x[:, 1] > 0)],
        "lot": [f"lot {k % 50}" for k in range(300)],
        "y": x[:, 0] + rng.normal(size=300),
        "z": x[:, 1] ** 2,
    }
    return read_frame(pd.DataFrame(dict(zip(LABELS, x.T, strict=True)) | wide | targets))


@cache
def model(case):
    return fewdim.fit(table(), **{"features": LABELS} | CASES[case][0])


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iterfind(".//{*}text")]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_every_plot_that_a_model_lists_is_drawn(case):
    predictor = model(case)
    assert available(predictor.description, predictor.metrics) == CASES[case][1]
    for kind in CASES[case][1]:
        svg = model_plot(predictor, kind, "svg", table() if KINDS[kind].needs_table else None)
        assert KINDS[kind].title in texts(svg)


@pytest.mark.parametrize("kind", ["confusion", "importance", "loadings", "network", "boundary"])
def test_names_stay_text(kind):
    assert set(LABELS) <= set(texts(model_plot(model("classes"), kind, "svg", table())))


def test_a_png_needs_no_font_for_every_script():
    assert model_plot(model("classes"), "confusion", "png").startswith(b"\x89PNG")


def test_a_long_name_keeps_both_ends_on_one_line():
    short = label("left\n\0" + "x" * 500 + "right", 20)
    assert short == "left  xxx…xxxxright"


def test_the_boundary_shades_each_row_as_the_model_predicts_it():
    predictor = model("classes")
    plane, classes = Plane(predictor, table()), predictor.model.classes
    low, high = plane.points.min(axis=0), plane.points.max(axis=0)
    shades = plane.choices(classes, (low[0], high[0], low[1], high[1]))
    x, y = ((plane.points - low) / (high - low) * (len(shades) - 1)).round().astype(int).T
    predicted = classes.choose(predictor.model.outputs(plane.encoded))
    assert len(set(predicted)) > 1
    assert (shades[y, x] == predicted).mean() > 0.98


def test_a_plot_that_does_not_apply_is_refused_with_those_that_do():
    with pytest.raises(
        InputError, match="It has control, contributions, variance, loadings, components, signals"
    ):
        model_plot(model("transform"), "roc", "svg")
    with pytest.raises(InputError, match=r"training data\. Without it there are variance, load"):
        model_plot(model("transform"), "signals", "svg")
    with pytest.raises(InputError, match="svg or png"):
        model_plot(model("transform"), "variance", "gif")


def test_a_sweep_tells_its_networks_apart_and_skips_failed_cells():
    result = fewdim.sweep(
        table(),
        target="y",
        features=LABELS,
        reducers=["pca", "none"],
        components=[1, 3, 99],
        networks=[{"type": "rbf", "units": 2}, {"type": "rbf", "units": 5}, "linear"],
        repeats=2,
    )
    series = {"pca + rbf (units 2)", "pca + rbf (units 5)", "pca + linear", "linear, no reducer"}
    assert series <= set(texts(sweep_plot(result, "svg")))


def test_listing_the_kinds_stays_light():
    code = "import sys, fewdim.plots.kinds; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
