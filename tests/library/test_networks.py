"""Tests that would catch a wrong formula."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_iris, make_blobs
from sklearn.linear_model import RidgeCV
from sklearn.metrics import balanced_accuracy_score, f1_score, log_loss

from fewdim.errors import FitError
from fewdim.estimators import BPNNRegressor, ENNClassifier, RBFRegressor
from fewdim.networks import adam, enn
from fewdim.networks import receptive_fields as fields
from fewdim.networks.bayesian import TanhNetwork
from fewdim.networks.loops import adam as adam_loop
from fewdim.networks.loops import enn as enn_loop
from fewdim.networks.loops import online
from fewdim.numerics.examples import Examples
from fewdim.numerics.ridge import fit_ridge
from fewdim.numerics.scaling import as_float32
from fewdim.runtime.operations import run
from fewdim.spec import BPNN, ENN, RBF


def examples(classify, rows=12, inputs=3, outputs=3):
    rng = np.random.default_rng(0)
    y = np.eye(outputs)[np.arange(rows) % outputs] if classify else rng.normal(size=(rows, outputs))
    return Examples(rng.uniform(-2.5, 2.5, (rows, inputs)), y, rng.uniform(0.5, 2, rows), classify)


def finite_differences(loss, point, step=1e-6):
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(loss(point + move) - loss(point - move)) / (2 * step) for move in moves]
    return np.reshape(slopes, point.shape)


@pytest.mark.slow
@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize(
    ("activation", "embedding"), [("relu", 0), ("silu", 2), ("tanh", 1), ("sigmoid", 0)]
)
def test_adam_gradient_matches_finite_differences_of_the_predictor(activation, embedding, classify):
    data = examples(classify)
    spec = BPNN(hidden=(4, 3), activation=activation, embedding=embedding, batch_size=12)
    net, scratch = adam.lay_out(spec, data)
    size = net.starts[-1] + 4 * 3
    parameters = as_float32(np.random.default_rng(1).normal(0, 0.4, size))
    rows, no_dropout = np.arange(12), as_float32(np.empty(0))

    def loss(point):
        adam_loop.forward(net, as_float32(point), scratch, data.as_float32(rows), rows, no_dropout)
        out = run(adam.as_operations(net, point, scratch.knots), data.inputs)
        each = -data.targets * np.log(out) if classify else (out - data.targets) ** 2 / 2
        return data.weights @ each.sum(axis=1) / 12

    expected = finite_differences(loss, parameters.astype(float), 1e-3 if embedding else 1e-6)
    total = adam_loop.forward(net, parameters, scratch, data.as_float32(rows), rows, no_dropout)
    gradient = np.zeros_like(parameters)
    adam_loop.backward(net, parameters, scratch, as_float32(data.inputs), rows, gradient)
    assert total / 12 == pytest.approx(loss(parameters), rel=1e-4)
    np.testing.assert_allclose(gradient, expected, atol=2e-3)


def test_the_papers_update_steps_down_the_gradient():
    x, y, rng = np.array([0.5, -1.0, 2.0]), np.array([1.0, 0.0]), np.random.default_rng(0)
    hidden, output = rng.normal(size=(4, 5)), rng.normal(size=(6, 2))

    def loss(hidden, output):
        h = expit(x @ hidden[:-1] + hidden[-1])
        return ((expit(h @ output[:-1] + output[-1]) - y) ** 2).sum() / 2

    data = as_float32(x[None]), as_float32(y[None]), as_float32(np.ones(1))
    moved_hidden, moved_output, losses = as_float32(hidden), as_float32(output), np.zeros(1)
    online.learn(data, moved_hidden, moved_output, 0.9, losses)
    assert losses[0] == pytest.approx(loss(hidden, output), rel=1e-4)
    slopes = finite_differences(lambda point: loss(point, output), hidden)
    np.testing.assert_allclose(moved_hidden, hidden - 0.9 * slopes, atol=1e-5)
    slopes = finite_differences(lambda point: loss(hidden, point), output)
    np.testing.assert_allclose(moved_output, output - 0.9 * slopes, atol=1e-5)


def test_gauss_newton_terms_match_a_numerical_jacobian():
    data = examples(classify=False, outputs=2)
    net = TanhNetwork(data, units=3)
    weights = np.random.default_rng(1).normal(size=net.size)

    def misses(point):
        out = run(net.operations(point), data.inputs)
        return ((out - data.targets) * np.sqrt(data.weights)[:, None]).ravel()

    jacobian = np.array(
        [finite_differences(lambda p, k=k: misses(p)[k], weights) for k in range(24)]
    )
    curvature, gradient = net.linearise(weights)
    np.testing.assert_allclose(curvature, jacobian.T @ jacobian, atol=1e-6)
    np.testing.assert_allclose(gradient, jacobian.T @ misses(weights), atol=1e-6)


def test_rbf_output_worked_by_hand():
    # Units at 0 and 2 with variances 1 and 4. At x = 1 their exponents are -1/2 and -1/8.
    for covariances in (np.array([[1.0], [4.0]]), np.array([[[1.0]], [[4.0]]])):
        mixture = fields.gates(np.array([[0.0], [2.0]]), covariances)
        mixture.slopes, mixture.levels = np.array([[2.0, -1.0]]), np.array([[1.0], [5.0]])
        first = np.exp(-1 / 2) / (np.exp(-1 / 2) + np.exp(-1 / 8))
        assert mixture(np.array([[1.0]])).item() == pytest.approx(3 * first + 4 * (1 - first))
        assert np.isfinite(mixture(np.array([[1e9]]))).all()


@pytest.mark.parametrize("covariance", ["full", "diagonal", "spherical"])
def test_local_experts_fit_a_smooth_surface(covariance):
    x = np.random.default_rng(0).uniform(-1, 1, (1200, 3))
    y = x[:, 0] * np.sin(x[:, 1]) + 0.4 * x[:, 2] ** 2
    rbf = RBFRegressor(units=20, covariance=covariance).fit(x[:1000], y[:1000])
    assert rbf.score(x[1000:], y[1000:]) > 0.995


def test_em_moves_the_fields_to_a_kink():
    x = np.random.default_rng(0).uniform(-1, 1, (1000, 2)) * [1, 1.2]
    y = np.abs(x[:, 0] + 0.3 * x[:, 1])
    plain, refined = (RBFRegressor(units=3, width=1, refinements=n).fit(x, y) for n in (0, 10))
    assert 1 - refined.score(x, y) < (1 - plain.score(x, y)) / 1.5


def test_the_online_rbf_curve_falls_toward_the_direct_solution():
    x = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    y = np.sin(2 * x[:, 0]) * x[:, 1]
    rbf = RBFRegressor(preset="paper", learning_rate=0.01).fit(x, y, X_val=x, y_val=y)
    assert (np.diff(rbf.history_["validation"]) < 0).all()
    assert 0.9 < rbf.score(x, y) < RBFRegressor(units=10).fit(x, y).score(x, y)


@pytest.mark.parametrize(("clusters", "seed"), [(3, 0), (4, 1), (6, 2)])
def test_rpccl_finds_a_planted_number_of_clusters(clusters, seed):
    angles = 2 * np.pi * np.arange(clusters) / clusters
    planted = 8 * np.column_stack([np.cos(angles), np.sin(angles)])
    x, _ = make_blobs(900, centers=planted, cluster_std=0.6, random_state=seed)
    spec = RBF(units=10, centres="rpccl", covariance="full")
    assert fields.cluster(spec, x, np.random.default_rng(seed)).shape[1] == clusters


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_ridge_agrees_with_scikit_learns_leave_one_out(shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape) * 0.7 ** np.arange(shape[1])
    y = x[:, :1] + rng.normal(0, 0.5, (len(x), 1))
    found = fit_ridge(x, y, np.ones(len(x)))
    weights, penalty = found.layer.weight, found.penalty
    theirs = RidgeCV(alphas=penalty * 10 ** (np.arange(-6, 7) / 3)).fit(x, y)
    assert theirs.alpha_ == pytest.approx(penalty)
    np.testing.assert_allclose(weights.ravel(), theirs.coef_.ravel(), atol=1e-8)


@pytest.mark.parametrize("fitness", enn_loop.MEASURES)
def test_fitness_is_the_measure_of_the_predictors_answers(fitness):
    classify = not fitness.endswith("error")
    data = examples(classify, rows=40)
    data = Examples(data.inputs, data.targets, np.ones(40), classify)
    task = enn.fitness_task(ENN(fitness=fitness, link_price=0, weight_price=0), data)
    rng = np.random.default_rng(2)
    genes, links = as_float32(rng.normal(size=(5, 7))), rng.random((5, 7)) < 0.7
    links[:, 0] = links[-1] = True
    out, labels = run(enn.as_operations(genes, links, task), data.inputs), task.labels
    if classify:
        chosen, smooth = out.argmax(axis=1), log_loss(labels, out)
        counted = {
            "accuracy": np.mean(chosen == labels),
            "balanced_accuracy": balanced_accuracy_score(labels, chosen),
            "f1": f1_score(labels, chosen, average="macro"),
        }
        expected = 1 - counted[fitness] + 0.05 * smooth if fitness in counted else smooth
    else:
        expected = (
            np.abs(out - data.targets) ** (2 if fitness == "squared_error" else 1)
        ).sum() / 40
    found = enn_loop.judge(genes, links, task, as_float32(np.zeros((5, 40))))
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("selection", ["roulette", "tournament"])
def test_the_best_fitness_never_falls(selection):
    x, y = load_iris(return_X_y=True)
    losses = ENNClassifier(selection=selection, start="random").fit(x, y).history_["train"]
    assert (np.diff(losses) <= 0).all()
    assert losses[-1] < losses[0] / 2


def test_links_evolve_and_the_genome_matrix_holds_them():
    x, y = load_iris(return_X_y=True)
    free, dear = (ENNClassifier(link_price=price).fit(x, y) for price in (0, 2))
    links = dear.details_["topology"]["links"]
    assert len(links) < len(free.details_["topology"]["links"]) / 2
    assert np.triu(dear.genome_).sum() == len(links)
    assert dear.genome_[links[0]["to"], links[0]["from"]] == links[0]["weight"]


@pytest.mark.parametrize(
    "network",
    [BPNNRegressor(learning_rate=1000), RBFRegressor(solver="online", learning_rate=1000)],
)
def test_a_wild_learning_rate_fails_saying_so(network):
    x = np.random.default_rng(0).normal(size=(200, 3))
    with pytest.raises(FitError, match="diverged"):
        network.fit(x, x[:, 0])
