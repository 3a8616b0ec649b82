"""The RBF network's hidden layer: where its units sit, and how far each one reaches."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from fewdim.arrays import Floats, Ints
from fewdim.networks.loops.rbf import compete
from fewdim.runtime.operations import Mixture, softmax
from fewdim.spec import RBF

# More rows than this barely move a centre.
ROWS_PER_UNIT = 200
MAX_ROWS = 20_000
RPCCL_STEPS = 100_000
RPCCL_RATE = 0.02


def sample_rows(spec: RBF, rows: int, rng: np.random.Generator) -> Ints:
    return rng.permutation(rows)[: np.clip(ROWS_PER_UNIT * (spec.units or 1), 2000, MAX_ROWS)]


def cluster(spec: RBF, x: Floats, rng: np.random.Generator) -> Floats:
    """(rows, units): a 1 for each row's nearest centre."""
    units = min(spec.units or 1, len(x))
    centres = _rpccl(x, units, rng) if spec.centres == "rpccl" else _kmeans(x, units, rng)
    return np.asarray(np.eye(len(centres))[vq(x, centres)[0]])


def fit_fields(spec: RBF, x: Floats, shares: Floats, width: float) -> tuple[Mixture, Floats]:
    """Gates with no experts yet, and their centres, from each unit's share of each row."""
    shares = shares[:, shares.sum(axis=0) > 0.01]
    counts, inputs = shares.sum(axis=0)[:, None], x.shape[1]
    centres = shares.T @ x / counts
    scatter = np.maximum(shares.T @ x**2 - counts * centres**2, 0)
    # Every field is shrunk toward this sphere, since a cluster may be tiny or flat.
    sphere = max(scatter.sum() / x.size, 0.01 * x.var(axis=0).mean(), 1e-30)
    prior = 2.0 * inputs + 2
    if spec.covariance == "full":
        offsets = ((x - centre, share) for centre, share in zip(centres, shares.T, strict=True))
        scatter = np.array([(offset.T * share) @ offset for offset, share in offsets])
        covariances = (scatter + prior * sphere * np.eye(inputs)) / (counts[:, None] + prior)
    elif spec.covariance == "diagonal":
        covariances = (scatter + prior * sphere) / (counts + prior)
    else:
        # One size for all: unequal spheres without a normaliser let the widest take every row.
        covariances = np.full_like(centres, sphere)
    return gates(centres, covariances * width**2), centres


def responsibilities(mixture: Mixture, x: Floats, y: Floats) -> Floats:
    """The E step: a unit's share of a row grows with how well its expert predicts that row."""
    shares = mixture.gates(x)
    experts = np.broadcast_to(mixture.levels, (len(x), *mixture.levels.shape))
    if mixture.slopes.size:
        experts = experts + (x @ mixture.slopes).reshape(experts.shape)
    misses = ((experts - y[:, None]) ** 2).sum(axis=2)
    noise = (shares * misses).sum() / y.size + 1e-30
    return softmax(np.log(shares + 1e-300) - misses / (2 * noise))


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
