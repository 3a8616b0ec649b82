"""Independent component analysis: whiten the rows, then rotate them into sources."""

import warnings

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from fewdim.arrays import Floats, Plain
from fewdim.numerics.axes import largest_signs
from fewdim.numerics.examples import Examples
from fewdim.reducers import apple, pca
from fewdim.reducers.apple import Separation
from fewdim.reducers.base import ReducerMethod, Reduction, gram_cost
from fewdim.runtime.operations import Affine, run
from fewdim.spec import ICA, PCA
from fewdim.spec.base import Shape

# A density with a smaller exponent than the Gaussian's has heavier tails.
GAUSSIAN_EXPONENT = 2


def fit(spec: ICA, examples: Examples, seed: int) -> Reduction:
    white = pca.fit(PCA(components=spec.components), examples, seed)
    assert white.mixing is not None and white.explained is not None  # noqa: PT018
    rows, rng = run(white.operations, examples.inputs), np.random.default_rng(seed)
    found = SOLVERS[spec.algorithm](spec, rows, rng)
    rotation = found.unmixing / np.linalg.norm(found.unmixing, axis=1)[:, None]
    mixing = np.linalg.pinv(rotation).T @ white.mixing
    # ICA leaves order and sign open. Fixing them lets refits agree.
    explained = (mixing**2).sum(axis=1)
    explained *= white.explained.sum() / explained.sum()
    order = np.argsort(-explained, kind="stable")
    signs = largest_signs(mixing[order])[:, None]
    weight = white.unmixing @ (rotation[order] * signs).T
    details: Plain = {"converged": found.converged, "iterations": found.iterations}
    if found.exponents is not None:
        details["exponents"] = exponents = found.exponents[order].tolist()
        details["kinds"] = [
            "sub-gaussian" if q > GAUSSIAN_EXPONENT else "super-gaussian" for q in exponents
        ]
    projection = Affine(weight, -(examples.axes.mean @ weight)[None])
    return Reduction([projection], mixing[order] * signs, explained[order], weight, None, details)


def cost(spec: ICA, shape: Shape) -> float:
    sources = spec.components or 0
    return gram_cost(shape) + 50 * (3e-4 + 5e-9 * shape.rows * sources + 1e-9 * sources**3)


def _fastica(spec: ICA, white: Floats, rng: np.random.Generator) -> Separation:
    ica = FastICA(whiten=False, max_iter=spec.iterations, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ica.fit(white)
    return Separation(ica.components_, None, ica.n_iter_, ica.n_iter_ < spec.iterations)


SOLVERS = {"apple": apple.solve, "apple-online": apple.solve_online, "fastica": _fastica}
METHOD = ReducerMethod(fit, cost, [ICA(iterations=1), ICA(iterations=1, preset="paper")])
