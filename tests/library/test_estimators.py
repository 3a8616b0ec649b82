import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fewdim import estimators as e

SHORT = {"epochs": 40, "hidden": 16}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        e.AppleICA(),
        e.PLS(),
        e.ColumnWeights(),
        e.ColumnWeights(by="coefficients", keep=1),
        e.MSC(),
        e.KernelClassifier(),
        e.KernelRegressor(coding="ramps", metric="diagonal"),
        e.RBFClassifier(units=4),
        e.RBFRegressor(units=4),
        e.BPNNClassifier(**SHORT),
        e.BPNNRegressor(**SHORT),
        e.BPNNRegressor(solver="bayesian", epochs=20),
        e.ENNClassifier(generations=60),
        e.ENNRegressor(generations=30),
    ],
    ids=repr,
)
def test_scikit_learn_accepts_it(estimator):
    check_estimator(estimator)


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("kind", [e.RBFClassifier, e.BPNNClassifier, e.ENNClassifier])
def test_every_network_learns_iris_in_a_grid_search(kind, preset):
    x, y = load_iris(return_X_y=True)
    slow = {"epochs": 100, "learning_rate": 0.02} if kind is e.RBFClassifier else {}
    pipeline = make_pipeline(PCA(whiten=True), kind(preset=preset, **slow))
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 3]}, cv=2).fit(x, y)
    assert search.best_score_ > 0.85


def test_a_setting_given_beats_the_preset():
    x, y = load_iris(return_X_y=True)
    spec = e.ENNClassifier(preset="paper", generations=3).fit(x, y).spec_
    assert (spec.generations, spec.population, spec.crossover, spec.hidden) == (3, 100, 0.08, (4,))


@pytest.mark.slow
@pytest.mark.parametrize("kind", [e.RBFClassifier, e.BPNNClassifier, e.ENNClassifier])
def test_class_weights_raise_the_recall_of_a_rare_class(kind):
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.06
    x = rng.normal(size=(1500, 2)) + y[:, None]
    plain, weighted = (
        kind(class_weight=w).fit(x, y).predict(x)[y].mean() for w in (None, "balanced")
    )
    assert weighted > max(0.6, plain + 0.3)
