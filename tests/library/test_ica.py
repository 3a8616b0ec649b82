import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import gennorm
from sklearn.decomposition import FastICA

from fewdim.estimators import AppleICA
from fewdim.reducers import apple_loops
from fewdim.reducers.apple import update_exponents

SOURCES = {
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "laplace": lambda rng, n: rng.laplace(size=n),
    "logistic": lambda rng, n: rng.logistic(size=n),
    "skewed": lambda rng, n: rng.beta(2, 5, n),
    "sparse": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.05),
    "binary": lambda rng, n: rng.integers(0, 2, n),
}


def mixed(kinds, seed=0, rows=4000, sensors=None):
    rng = np.random.default_rng(seed)
    sources = np.array([SOURCES[kind](rng, rows) for kind in kinds], dtype=float)
    mixing = rng.normal(size=(sensors or len(kinds), len(kinds)))
    return (mixing @ (sources / sources.std(axis=1, keepdims=True))).T, mixing


def amari(unmixing, mixing):
    p = np.abs(unmixing @ mixing)
    excess = (p / p.max(axis=1, keepdims=True)).sum() + (p / p.max(axis=0)).sum() - 2 * len(p)
    return excess / (2 * len(p) * (len(p) - 1))


@pytest.mark.parametrize("kind", SOURCES)
def test_planted_sources_are_recovered_from_every_start(kind):
    for seed in range(12):
        x, mixing = mixed([kind] * 4, seed)
        assert amari(AppleICA(random_state=seed).fit(x).components_, mixing) < 0.06


def test_it_beats_fastica_on_mixed_sources():
    ratios = []
    for seed in range(5):
        x, mixing = mixed(list(SOURCES), seed)
        ours, theirs = AppleICA().fit(x), FastICA(random_state=0).fit(x)
        assert ours.converged_
        ratios.append(amari(ours.components_, mixing) / amari(theirs.components_, mixing))
    assert np.exp(np.log(ratios).mean()) < 0.75


def test_exponents_tell_sub_from_super_gaussian():
    x, mixing = mixed(["uniform", "laplace", "uniform"], sensors=5)
    ica = AppleICA().fit(x)
    source = np.abs(ica.components_ @ mixing).argmax(axis=1)
    assert (ica.exponents_ < 2).tolist() == (source == 1).tolist()
    np.testing.assert_allclose(ica.inverse_transform(ica.transform(x)), x, atol=1e-8)


@pytest.mark.parametrize("q", [1.0, 2.0, 5.0])
def test_the_exponent_settles_where_the_normalised_likelihood_peaks(q):
    size = np.abs(gennorm(q).rvs(20_000, random_state=0))
    found = np.array([2.5])
    for _ in range(20):
        moments = [np.mean(size**found * np.log(size) ** k, keepdims=True) for k in range(3)]
        found = update_exponents(found, *moments)
    grid = np.linspace(0.8, 7, 311)
    likelihood = [-(np.log(np.mean(size**g) * g) + 1) / g - gammaln(1 + 1 / g) for g in grid]
    assert found[0] == pytest.approx(grid[np.argmax(likelihood)], abs=0.02)
    assert found[0] == pytest.approx(q, rel=0.06)


def test_one_step_of_the_printed_rule_worked_by_hand():
    unmixing, u = np.eye(2), np.zeros(2)
    apple_loops.learn_online(np.array([[2.0, -1.0]]), unmixing, u, 2.0, 0.1)
    # y = (2, -1) and p = 2, so phi = (-4, 1) and I + phi y' = [[-7, 4], [2, 0]].
    np.testing.assert_allclose(unmixing, [[0.3, 0.4], [0.2, 1.0]])
    np.testing.assert_allclose(u, [0.1 * 16 / 3 * (1 / 3 - np.log(2)), 0.1 * 2 / 9])


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"algorithm": "fastica"}])
def test_the_other_algorithms_separate_uniform_sources(settings):
    x, mixing = mixed(["uniform"] * 3)
    assert amari(AppleICA(**settings).fit(x).components_, mixing) < 0.03


def test_refits_agree_in_order_and_sign():
    x, _ = mixed(["uniform", "laplace", "skewed"])
    first, second = (AppleICA(random_state=seed).fit_transform(x) for seed in (1, 2))
    assert np.abs(first - second).mean() < 0.02


@pytest.mark.parametrize("shape", [(200, 3), (5000, 2), (2000, 10)])
def test_gaussian_noise_is_reported_as_not_converged(shape):
    for seed in range(5):
        assert not AppleICA().fit(np.random.default_rng(seed).normal(size=shape)).converged_
