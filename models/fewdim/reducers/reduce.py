"""The one way in to both reducers."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning

from fewdim.arrays import Floats
from fewdim.reducers import apple
from fewdim.reducers.apple import Separation
from fewdim.reducers.pca import Axes, largest_signs
from fewdim.runtime.operations import Affine
from fewdim.spec import ICA, PCA


@dataclass(frozen=True)
class Reduction:
    projection: Affine
    mixing: Floats  # (components, inputs): what one unit of a component adds to each input
    explained: Floats  # each component's share of the variance
    separation: Separation | None = None


def reduce(spec: PCA | ICA, x: Floats, axes: Axes, seed: int) -> Reduction:
    """Fits a reducer to rows whose principal axes are known, so that candidates can share them."""
    count, total = axes.count(spec.components), axes.variances.sum()
    whiten = isinstance(spec, ICA) or spec.whiten
    directions = axes.directions(count)
    spreads = np.sqrt(axes.variances[:count, None]) if whiten else 1.0
    weight, mixing = np.ascontiguousarray((directions / spreads).T), directions * spreads
    projection = Affine(weight, -(axes.mean @ weight)[None])
    if isinstance(spec, PCA):
        return Reduction(projection, mixing, axes.variances[:count] / total)

    found = SOLVERS[spec.algorithm](spec, projection(x), np.random.default_rng(seed))
    unmixing = found.unmixing / np.linalg.norm(found.unmixing, axis=1)[:, None]
    mixing = np.linalg.pinv(unmixing).T @ mixing
    # ICA leaves order and sign open. Fixing them lets refits agree.
    explained = (mixing**2).sum(axis=1)
    explained *= axes.variances[:count].sum() / total / explained.sum()
    order = np.argsort(-explained, kind="stable")
    signs = largest_signs(mixing[order])[:, None]
    unmixing, mixing = unmixing[order] * signs, mixing[order] * signs
    exponents = None if found.exponents is None else found.exponents[order]
    return Reduction(
        Affine(projection.weight @ unmixing.T, projection.bias @ unmixing.T),
        mixing,
        explained[order],
        Separation(unmixing, exponents, found.iterations, found.converged),
    )


def _fastica(spec: ICA, white: Floats, rng: np.random.Generator) -> Separation:
    ica = FastICA(whiten=False, max_iter=spec.iterations, random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        ica.fit(white)
    return Separation(ica.components_, None, ica.n_iter_, ica.n_iter_ < spec.iterations)


SOLVERS = {"apple": apple.solve, "apple-online": apple.solve_online, "fastica": _fastica}
