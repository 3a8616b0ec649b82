"""The RBF network's hidden layer: where its units sit, and how far each one reaches."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from fewdim.arrays import Floats
from fewdim.inference.operations import Mixture
from fewdim.networks.kernels.rbf import compete
from fewdim.spec import RBF

# More rows than this barely move a centre.
ROWS_PER_UNIT = 200
RPCCL_STEPS = 200_000
RPCCL_RATE = 0.002


def place_units(spec: RBF, x: Floats, rng: np.random.Generator) -> tuple[Mixture, Floats]:
    """Gates with no experts yet, and their centres."""
    units = min(spec.units or 1, len(x))
    x = x[rng.permutation(len(x))[: max(2000, ROWS_PER_UNIT * units)]]
    centres = _rpccl(x, units, rng) if spec.centres == "rpccl" else _kmeans(x, units, rng)
    used, nearest = np.unique(vq(x, centres)[0], return_inverse=True)
    centres = centres[used]
    offsets = x - centres[nearest]
    # Every field is shrunk toward this sphere, since a cluster may be tiny or flat.
    sphere = max(float((offsets**2).mean()), 0.01 * float(x.var(axis=0).mean()), 1e-30)
    covariances = np.array(
        [_covariance(spec, offsets[nearest == unit], sphere) for unit in range(len(centres))]
    )
    return gates(centres, covariances * spec.width**2), centres


def gates(centres: Floats, covariances: Floats) -> Mixture:
    """Equation 3. `covariances` is (units, inputs, inputs), or (units, inputs) if diagonal."""
    full = covariances.ndim == 3
    if full:
        precisions = np.linalg.inv(covariances)
        linear = np.einsum("uij,uj->ui", precisions, centres)
        quadratic = np.hstack(list(np.linalg.cholesky(precisions)))
    else:
        linear, quadratic = centres / covariances, np.ascontiguousarray(1 / covariances.T)
    offset = -0.5 * (linear * centres).sum(axis=1)[None]
    empty = np.empty((0, 0))
    return Mixture(offset, np.ascontiguousarray(linear.T), quadratic, full, empty, empty)


def _covariance(spec: RBF, offsets: Floats, sphere: float) -> Floats:
    rows, inputs = offsets.shape
    if spec.covariance == "spherical":
        # One size for all: unequal spheres without a normaliser let the widest take every row.
        return np.full(inputs, sphere)
    prior = 2.0 * inputs + 2
    if spec.covariance == "diagonal":
        variances: Floats = ((offsets**2).sum(axis=0) + prior * sphere) / (rows + prior)
        return variances
    return np.asarray((offsets.T @ offsets + prior * sphere * np.eye(inputs)) / (rows + prior))


def _kmeans(x: Floats, units: int, rng: np.random.Generator) -> Floats:
    start = "++" if units <= 32 else "points"  # Careful seeding only pays for a few units.
    # SciPy's, since scikit-learn's takes longer to start than a small layer takes to fit.
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of empty clusters
        centres: Floats = kmeans2(x, units, minit=start, rng=rng, check_finite=False)[0]
    return centres


def _rpccl(x: Floats, units: int, rng: np.random.Generator) -> Floats:
    """Surplus centres are driven out of the data; those that still hold rows remain."""
    centres, wins = _kmeans(x, units, rng), np.ones(units)
    compete(x, rng.integers(len(x), size=RPCCL_STEPS), centres, wins, RPCCL_RATE)
    held = np.bincount(vq(x, centres)[0], minlength=units)
    survivors: Floats = centres[held >= 0.1 * len(x) / units]
    return survivors
