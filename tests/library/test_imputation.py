import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewdim.calibration.imputation import fit_encoder
from fewdim.schema.columns import Column


def encoder_of(x):
    return fit_encoder(x, [Column(f"x{k}", "number") for k in range(x.shape[1])])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 999), count=st.integers(1, 5))
def test_gaps_get_their_conditional_means(seed, count):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(500, 3)) @ rng.uniform(0.5, 2, (3, 12)) + rng.normal(9, 0.2, (500, 12))
    x *= 10.0 ** rng.integers(-3, 4, 12)
    gaps = rng.permutation(12) < count
    mean, covariance = x.mean(axis=0), np.cov(x.T)
    slopes = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
    filled = encoder_of(x)(np.where(gaps, np.nan, x))
    np.testing.assert_allclose(filled[:, gaps], mean[gaps] + (x - mean)[:, ~gaps] @ slopes, 1e-5)
    np.testing.assert_array_equal(filled[:, ~gaps], x[:, ~gaps])


def test_it_learns_from_rows_that_all_have_gaps():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 30)) + rng.normal(0, 0.01, (200, 30))
    gappy = np.where(rng.permuted(np.tile(np.arange(30) < 2, (200, 1)), axis=1), np.nan, x)
    assert np.abs(encoder_of(gappy)(gappy)[:, :30] - x).mean() < 0.005


def test_a_huge_constant_does_no_harm():
    x = np.random.default_rng(0).normal(size=(200, 1)) * [1, 2, 3, 0] + [0, 0, 0, 1e30]
    gappy = x.copy()
    gappy[::7, 1] = gappy[::10, 3] = np.nan
    np.testing.assert_allclose(encoder_of(gappy)(gappy)[:, :4], x, rtol=1e-6, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(300, 5), (30, 20), (60, 2000)])
def test_unrelated_columns_keep_their_medians(shape):
    rng = np.random.default_rng(0)
    x = np.where(rng.random(shape) < 0.1, np.nan, rng.exponential(size=shape))
    encoder = encoder_of(x)
    expected = np.where(np.isnan(x), encoder.medians, x)
    np.testing.assert_array_equal(encoder(x)[:, : shape[1]], expected)
