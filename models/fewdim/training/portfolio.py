"""The pipelines that a search starts from, most promising first.

The general ones were put in order by adding, one at a time, whichever most improved the blend over
25 public tables. Their value is in erring differently from each other.
"""

from collections.abc import Iterator
from itertools import product

from scipy.stats import skew

from fewdim.spec import (
    BPNN,
    ENN,
    ICA,
    PCA,
    RBF,
    SNV,
    Detrend,
    Linear,
    Network,
    NoReducer,
    Pipeline,
    Preprocess,
    SavitzkyGolay,
)
from fewdim.training.problem import Problem
from fewdim.training.sizing import Sizer
from fewdim.training.spectra import find_spectrum

LADDER = (64, 32, 20, 14, 10, 7, 5, 3, 2, 1)

WIDE = BPNN(hidden=(128, 128), activation="relu", learning_rate=0.01, weight_decay=0.05)
DEEP = BPNN(hidden=(48, 48, 48), learning_rate=0.04, dropout=0.05)
CURVED = BPNN(embedding=1, weight_decay=0.1)
STEPPED = BPNN(embedding=2, activation="relu")
SMOOTH = RBF(width=3, refinements=0)
KERNEL = RBF(experts="constant", covariance="spherical", width=4)


def dimensions(sizer: Sizer) -> list[int]:
    """Component counts to try, largest first."""
    most = min(sizer.most_components, max(1, sizer.rows // 3), LADDER[0])
    return sorted({min(count, most) for count in (*LADDER, sizer.elbow)}, reverse=True)


def portfolio(sizer: Sizer, small: bool) -> Iterator[Pipeline]:
    yield _plain(Linear())
    spectrum = find_spectrum(sizer.problem)
    if small:
        yield from _small(sizer)
    if spectrum:
        yield from _for_spectra(sizer, spectrum)
    if sizer.width > min(sizer.rows, 500):
        yield from _reduced(sizer, [sizer.elbow, *dimensions(sizer)[:3]])
    for pipeline in _general(sizer):
        yield pipeline
        if _is_skewed(sizer.problem) and pipeline.network in (DEEP, RBF(), STEPPED):
            yield pipeline.model_copy(update={"target_transform": "log1p"})
    yield from _reduced(sizer, dimensions(sizer))
    yield from _larger(sizer)


def _plain(network: Network) -> Pipeline:
    return Pipeline(reducer=NoReducer(), network=network)


def _unreduced(*networks: Network) -> Iterator[Pipeline]:
    return map(_plain, networks)


def _pca(sizer: Sizer, count: int, network: Network, preprocess: Preprocess = ()) -> Pipeline:
    reducer = PCA(components=min(count, dimensions(sizer)[0]))
    return Pipeline(preprocess=preprocess, reducer=reducer, network=network)


def _tiny(units: int) -> BPNN:
    return BPNN(solver="bayesian", hidden=(units,))


def _general(sizer: Sizer) -> Iterator[Pipeline]:
    regression = not sizer.problem.classes
    yield from _unreduced(DEEP, CURVED, RBF())
    yield _pca(sizer, sizer.elbow, SMOOTH)
    yield _plain(WIDE)
    if sizer.elbow <= sizer.width / 2:
        yield _pca(sizer, sizer.elbow, _tiny(8) if regression else BPNN(weight_decay=0.2))
    yield _pca(sizer, 32, BPNN())
    if regression:
        yield _plain(_tiny(8)) if sizer.width <= 40 else _pca(sizer, 20, _tiny(8))
    yield _pca(sizer, 10, RBF(width=1.5, covariance="full", refinements=0))
    yield from _unreduced(STEPPED, Linear(ridge=30), RBF(width=4, refinements=0), KERNEL, BPNN())
    if sizer.problem.y.shape[1] <= 3:
        yield _plain(_tiny(3)) if sizer.width <= 70 else _pca(sizer, 32, _tiny(3))
    if regression and _is_skewed(sizer.problem):
        yield _plain(Linear()).model_copy(update={"target_transform": "log1p"})
    # Curves are learned per input, so they gain where the inputs are the independent causes.
    yield Pipeline(reducer=ICA(components=min(20, dimensions(sizer)[0])), network=CURVED)


def _reduced(sizer: Sizer, counts: list[int]) -> Iterator[Pipeline]:
    small = BPNN(hidden=(32,), weight_decay=0.2) if sizer.problem.classes else _tiny(4)
    networks: list[Network] = [Linear(), small, SMOOTH]
    for count, network in product(counts, networks):
        yield _pca(sizer, count, network)


def _small(sizer: Sizer) -> Iterator[Pipeline]:
    for network in (Linear(), _tiny(2), _tiny(5), RBF(units=4), BPNN(hidden=(12,), dropout=0)):
        yield from (_pca(sizer, count, network) for count in dimensions(sizer))
        yield _plain(network)
    yield _plain(ENN())


def _larger(sizer: Sizer) -> Iterator[Pipeline]:
    """What is left of a generous budget goes to longer training."""
    epochs = 3 * (BPNN().sized(sizer.shape(NoReducer())).epochs or 0)
    for network in (DEEP, STEPPED, WIDE, BPNN(hidden=(256, 256, 256), learning_rate=0.005)):
        yield _plain(network.model_copy(update={"epochs": epochs}))
    yield _plain(ENN())


def _for_spectra(sizer: Sizer, block: tuple[str, ...]) -> Iterator[Pipeline]:
    snv = SNV(columns=block)
    slope, bend = (SavitzkyGolay(columns=block, derivative=order) for order in (1, 2))
    tilt, bow = (Detrend(columns=block, order=order) for order in (1, 2))
    # Each corrects scatter a little differently, so their networks err differently.
    corrected = [(snv,), (bow, snv), (slope, snv), (snv, slope), (tilt, snv), (bend, snv)]
    treatments = [*corrected, (), (slope,), (bend,)]
    for (count, units), treatment in product([(14, 2), (10, 4), (20, 3), (28, 2)], treatments):
        network = RBF(units=units, width=3) if sizer.problem.classes else _tiny(units)
        yield _pca(sizer, count, network, treatment)
        yield Pipeline(preprocess=treatment, reducer=NoReducer(), network=Linear())


def _is_skewed(problem: Problem) -> bool:
    return not problem.classes and problem.y.min() >= 0 and bool(skew(problem.y).max() > 1)
