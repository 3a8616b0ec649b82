"""Each operation's gradient agrees with finite differences."""

from typing import get_args

import numpy as np
import pytest

from fewdim.runtime import operations as ops
from fewdim.runtime.gradients import through

WIDTH = 7
normal = np.random.default_rng(0).normal
BLOCK = np.arange(1, 6)
NEIGHBOURS = BLOCK.clip(2, 4) + np.array([[-1], [0], [1]])


def mixture(full, experts):
    quadratic = normal(size=(WIDTH, 3 * WIDTH)) / 3 if full else normal(size=(WIDTH, 3)) ** 2
    slopes = normal(size=(WIDTH * experts, 6))
    return ops.Mixture(
        normal(size=(1, 3)), normal(size=(WIDTH, 3)), quadratic, full, slopes, normal(size=(3, 2))
    )


OPERATIONS = [
    *map(ops.Activation, ops.ACTIVATIONS),
    ops.Affine(normal(size=(WIDTH, 3)), normal(size=(1, 3))),
    ops.Scale(normal(size=(1, WIDTH)), normal(size=(1, WIDTH))),
    ops.Select(np.array([4, 0, 4, 2])),
    ops.Embedding(normal(size=(WIDTH, 5, 2))),
    mixture(full=True, experts=True),
    mixture(full=False, experts=False),
    ops.KernelSum(normal(size=(9, WIDTH)) / 2, normal(size=(9, 2)), gaussian=True),
    ops.KernelSum(normal(size=(9, WIDTH)), normal(size=(9, 2)), gaussian=False),
    ops.RowScale(BLOCK),
    ops.ScatterCorrection(BLOCK, np.linspace(0, 1, 5)),
    ops.Baseline(BLOCK, np.linalg.qr(normal(size=(5, 2)))[0]),
    ops.Filter(BLOCK, NEIGHBOURS, normal(size=(3, 5))),
]


def test_every_kind_of_operation_is_tried():
    assert {type(each) for each in OPERATIONS} == set(get_args(ops.Operation))


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda op: getattr(op, "name", type(op)))
def test_a_gradient_matches_finite_differences(operation):
    rng = np.random.default_rng(1)
    x = rng.uniform(-0.6, 0.6, (6, WIDTH)) + np.linspace(-0.5, 1.5, WIDTH)
    y, pull = through([operation], x)
    direction = rng.normal(size=y.shape)
    steps = 1e-6 * np.eye(WIDTH)
    slopes = [np.vecdot(operation(x + h) - operation(x - h), direction) / 2e-6 for h in steps]
    np.testing.assert_allclose(pull(direction), np.transpose(slopes), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("gaussian", [False, True])
def test_many_centres_give_the_gradient_of_their_halves(gaussian):
    """The halves have too few centres for single precision."""
    centres, coefficients = 0.2 * normal(size=(600, WIDTH)), normal(size=(600, 2))
    x = np.vstack([0.2 * normal(size=(20, WIDTH)), centres[:1], np.full(WIDTH, 1e30)])
    direction = normal(size=(len(x), 2))
    whole, *halves = (
        through([ops.KernelSum(centres[part], coefficients[part], gaussian)], x)[1](direction)
        for part in (slice(None), slice(300), slice(300, None))
    )
    np.testing.assert_allclose(whole, sum(halves), atol=1e-4)
