"""The reducers and the network that see the target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.kernel_ridge import KernelRidge

from fewdim.estimators import MSC, PLS, ColumnWeights, KernelRegressor
from tests.library.made import fit


@pytest.mark.parametrize(("rows", "columns", "targets"), [(80, 10, 1), (30, 200, 1), (60, 40, 3)])
def test_pls_gives_the_components_of_scikit_learn(rows, columns, targets):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)) * 0.9 ** np.arange(columns)
    y = x[:, :targets] + rng.normal(0, 0.3, (rows, targets))
    y /= y.std(axis=0)
    theirs = PLSRegression(4, scale=False, tol=1e-14, max_iter=5000).fit(x, y).transform(x)
    ours = PLS(n_components=4).fit_transform(x, y)
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs / theirs.std(axis=0)), atol=1e-4)


def test_scatter_correction_undoes_any_offset_and_slope():
    rng = np.random.default_rng(0)
    spectra = np.sin(np.linspace(0, 6, 50)) + rng.normal(0, 0.05, (20, 50))
    correction = MSC().fit(spectra)
    scattered = spectra * rng.uniform(0.5, 2, (20, 1)) + rng.normal(size=(20, 1))
    np.testing.assert_allclose(correction.transform(scattered), correction.transform(spectra))
    slope, offset = np.polyfit(spectra.mean(axis=0), spectra[0], 1)
    np.testing.assert_allclose(correction.transform(spectra)[0], (spectra[0] - offset) / slope)


@pytest.mark.parametrize("by", ["correlation", "coefficients"])
def test_column_weights_keep_the_causes(by):
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 300))).add_prefix("x")
    weights = ColumnWeights(by=by, passes=3, keep=3).fit(x, x.x7 + x.x100 - x.x250)
    assert weights.get_feature_names_out().tolist() == ["x7", "x100", "x250"]


def test_a_kernel_network_with_a_fixed_metric_is_kernel_ridge_regression():
    x, fresh = np.random.default_rng(0).normal(size=(2, 60, 3))
    y = np.sin(x[:, 0]) + x[:, 1]
    settings = {"metric": "fixed", "coding": "none", "function": "gaussian", "width": 1}
    ours = KernelRegressor(ridge=0.1, **settings).fit(x, y).predict(fresh)
    squares = ((x[:, None] - x) ** 2).sum(axis=2)
    theirs = KernelRidge(0.1, kernel="rbf", gamma=1 / np.median(squares[squares > 0]))
    np.testing.assert_allclose(
        ours, theirs.fit(x, y - y.mean()).predict(fresh) + y.mean(), atol=1e-3
    )


@pytest.fixture(scope="module")
def ridge_function():
    """Of 20 columns, only one direction matters, and no line can see it."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 20))).add_prefix("x")
    return frame.assign(y=np.abs(frame.x3 + frame.x11) + rng.normal(0, 0.05, 500))


@pytest.mark.slow
def test_a_learned_metric_finds_the_direction_that_matters(ridge_function):
    learned, fixed = (
        fit(ridge_function, network={"type": "kernel", "metric": metric}, validation="holdout")
        for metric in ("full", "fixed")
    )
    assert learned.metrics["test"]["rmse"] < 0.5 * fixed.metrics["test"]["rmse"]
    leading = np.array(learned.transform(ridge_function)["components"])[:, 0]
    assert abs(np.corrcoef(leading, ridge_function.x3 + ridge_function.x11)[0, 1]) > 0.97


def test_fewer_centres_than_rows_still_learn_from_every_row(ridge_function):
    network = {"type": "kernel", "centres": 60}
    few, short = (
        fit(rows, network=network, validation="holdout")
        for rows in (ridge_function, ridge_function[:60])
    )
    assert few.description["network"]["units"] == 60
    assert few.metrics["test"]["rmse"] < 0.5 * short.metrics["test"]["rmse"]
