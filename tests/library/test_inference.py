"""The quick ways to run a model give what its steps give one by one, however the rows lie."""

import numpy as np
import pyarrow as pa
import pytest

from fewdim.networks.kernel.regression import fit_units
from fewdim.numerics.examples import Examples
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.runtime.operations import (
    CLIP,
    FEW_ROWS,
    Activation,
    Affine,
    Embedding,
    KernelSum,
    RowScale,
    Scale,
    Select,
    run,
)
from fewdim.schema.columns import Column
from fewdim.schema.rows import RowReader


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def scale(width, seed=0):
    return Scale(normal(1, width, seed=seed), normal(1, width, seed=seed + 1))


@pytest.mark.parametrize("order", "CF")
def test_an_ensemble_is_the_weighted_sum_of_its_members(order):
    x, clip = np.asarray(normal(700, 300), order=order), Activation("clip")
    few, last = Select(np.array([7, 3, 3, 250])), Affine(normal(4, 2), normal(1, 2))
    more = Select(np.arange(100, 0, -1))
    members = [
        Member(0.4, [scale(300), clip, few, last]),
        Member(0.3, [scale(300), clip, more, scale(100, 5), Select(np.arange(4)), last]),
        Member(0.2, [RowScale(np.arange(300)), scale(300), Activation("softmax"), few, last]),
        Member(0.1, [RowScale(np.arange(10, 200)), Affine(normal(300, 2), normal(1, 2))]),
    ]
    expected = sum(member.weight * run(member.operations, x.copy("C")) for member in members)
    np.testing.assert_allclose(Ensemble(members)(x), expected, rtol=1e-9, atol=1e-12)
    np.testing.assert_array_equal(x, normal(700, 300))


def test_an_embedding_joins_its_knots_by_straight_lines():
    knots, x = normal(2, 7, 3), np.linspace(-CLIP, CLIP, 50).reshape(-1, 2)
    places = np.linspace(-CLIP, CLIP, 7)
    expected = [np.interp(x[:, k], places, curve) for k in range(2) for curve in knots[k].T]
    np.testing.assert_allclose(Embedding(knots)(x), np.transpose(expected), atol=1e-12)


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("cancelling", [0, 1e7])
def test_many_centres_give_the_same_answer_alone_in_a_batch_and_far_away(gaussian, cancelling):
    centres, x = 0.2 * normal(600, 5), 0.2 * normal(300, 5, seed=1)
    coefficients = normal(600, 2, seed=2)
    centres[1] = centres[0]
    coefficients[:2] += [[cancelling], [-cancelling]]
    kernel = KernelSum(centres, coefficients, gaussian)
    distances = np.linalg.norm(x[:, None] - centres, axis=2)
    expected = np.exp(-(distances ** (1 + gaussian))) @ coefficients
    np.testing.assert_allclose(kernel(x), expected, atol=1e-5)
    np.testing.assert_allclose(kernel(x[:3]), kernel(x)[:3], atol=1e-7)
    few = np.vstack([centres[:2], x[: FEW_ROWS - 2]])
    assert kernel(few).tolist() == [kernel(row[None])[0].tolist() for row in few]
    assert kernel(np.full((1, 5), 1e30)).tolist() == [[0, 0]]


def test_equal_rows_share_a_unit():
    x = np.tile(normal(20, 3), (2, 1))
    examples = Examples(x, normal(40, 1), np.ones(40), classify=False)
    units = fit_units(examples, [], np.zeros(1), np.arange(40), gaussian=False, penalty=1e-6)
    assert len(units.centres) == 20
    np.testing.assert_allclose(units(x[:20]), examples.targets.reshape(2, 20, 1).mean(0), atol=1e-3)


def test_a_reader_is_not_misled_by_the_table_before():
    reader = RowReader([Column("a", "number"), Column("b", "number")])
    single = pa.array([1.5], pa.float32())
    tables = [{"a": [1.5], "b": [2.0]}, {"b": [2.0], "a": [1.5]}, {"a": single, "b": ["2"]}]
    tables += [{"id": ["S1"], "b": [2.0], "a": [1.5]}] * 2
    for table in [*tables, *tables, {"a": single, "b": pa.array([2], pa.int32())}]:
        assert reader.read(pa.table(table)).values.tolist() == [[1.5, 2]]
