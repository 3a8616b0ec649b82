"""The pipelines that a search tries, most promising first. Their value is in erring differently."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.stats import skew

from fewdim import rules
from fewdim.spec import (
    BPNN,
    ENN,
    ICA,
    MSC,
    PCA,
    PLS,
    RBF,
    SNV,
    ColumnWeights,
    Detrend,
    Kernel,
    Linear,
    Network,
    NoReducer,
    Pipeline,
    Preprocess,
    Reducer,
    SavitzkyGolay,
    Scaling,
)
from fewdim.training.search.defaults import Defaults

RIDGE = Linear(loss="squared_error")
SMOOTH_KERNEL = Kernel(metric="fixed", coding="none", function="gaussian", width=5)
GAUSSIAN_KERNEL = Kernel(metric="fixed", coding="none", function="gaussian", width=2)
LAPLACE_KERNEL = Kernel(metric="fixed", coding="none")
LAPLACE_RAMPS = Kernel(metric="diagonal", coding="ramps", bins=16, width=4, passes=2)
GAUSSIAN_RAMPS = Kernel(metric="diagonal", coding="ramps", bins=12, function="gaussian", width=2)
GAUSSIAN_RANKS = Kernel(metric="diagonal", function="gaussian", width=1.5, passes=2)
THREE_LAYER_BPNN = BPNN(hidden=(48, 48, 48), learning_rate=0.04, dropout=0.05)
EMBEDDED_BPNN = BPNN(embedding=1, weight_decay=0.1)
EMBEDDED_RELU_BPNN = BPNN(embedding=2, activation="relu")
WIDE_RELU_BPNN = BPNN(hidden=(128, 128), activation="relu", learning_rate=0.01, weight_decay=0.05)
WIDE_FIELD_RBF = RBF(width=3, refinements=0)
NONE = NoReducer()
# A kernel network stores its rows, so on a wide table it is given no more columns than this.
KERNEL_COLUMNS = 300
# For the same reason, a projection has no more weights than this.
PROJECTION_WEIGHTS = 300_000
# With more columns, the weakest whitened components are mostly noise.
WHITENED_COLUMNS = 40
# From this many columns for each row, a table is wide.
WIDE = 0.25
# With more rows than its units, a kernel network falls behind back-propagation.
LONG = 3 * rules.KERNEL_CENTRES


def ridge_baselines(spectrum: tuple[str, ...]) -> Iterator[Pipeline]:
    """Ridge regression; on a spectrum, after each of the usual treatments."""
    if not spectrum:
        yield _pipeline(NONE, RIDGE)
        return
    snv, bow = SNV(columns=spectrum), Detrend(columns=spectrum)
    slope, bend, wide_slope, wide_bend = (
        SavitzkyGolay(columns=spectrum, window=window, derivative=order)
        for window, order in product((11, 21), (1, 2))
    )
    treatments: list[Preprocess] = [
        (),
        (snv,),
        (slope,),
        (snv, slope),
        (wide_bend,),
        (snv, wide_bend),
        (bow, snv),
        (slope, snv),
        (bend,),
        (wide_slope,),
        (MSC(columns=spectrum),),
    ]
    yield from (_pipeline(NONE, RIDGE, "centre", treatment) for treatment in treatments)


def usual(defaults: Defaults, treatments: list[Preprocess]) -> Iterator[Pipeline]:
    """For any effort. `treatments` are a spectrum's best, if the table has one."""
    has_lags = defaults.problem.lag_features.history
    for pipeline in _usual(defaults, treatments):
        # A process drifts away from a kernel's centres in all its lags at once.
        if not has_lags or pipeline.network.type != "kernel":
            yield pipeline


def _usual(defaults: Defaults, treatments: list[Preprocess]) -> Iterator[Pipeline]:
    is_wide = defaults.shape.inputs >= WIDE * defaults.shape.rows
    yield from _spectra(defaults, treatments)
    yield from _wide(defaults) if is_wide or treatments else _tall(defaults)
    if not is_wide:
        # A long table can still have few columns that matter, or a spectrum and process values.
        yield from _tall(defaults) if treatments else _few_columns()
    yield _pipeline(PCA(components=defaults.within_reach(defaults.elbow)), WIDE_FIELD_RBF)


def further(defaults: Defaults) -> Iterator[Pipeline]:
    """For a thorough search, or one whose request rules the usual pipelines out."""
    yield from _tall(defaults)
    yield from _wide(defaults)
    yield from (_pipeline(NONE, each) for each in (EMBEDDED_BPNN, RBF(), WIDE_RELU_BPNN))
    yield from _reduced(defaults)
    yield from _longer(defaults)


def smallest(defaults: Defaults) -> Iterator[Pipeline]:
    """For `prefer: small`."""
    for network in (Linear(), _tiny(2), _tiny(5), RBF(units=4), BPNN(hidden=(12,), dropout=0)):
        yield from (_pipeline(PCA(components=count), network) for count in defaults.dimensions)
        yield _pipeline(NONE, network)
    yield _pipeline(NONE, ENN())


def _spectra(defaults: Defaults, treatments: list[Preprocess]) -> Iterator[Pipeline]:
    components = defaults.within_reach
    half_white = PCA(components=components(32), whiten=0.5)
    followers: list[tuple[Reducer, Network]] = [
        (half_white, SMOOTH_KERNEL),
        (ColumnWeights(by="coefficients", smoothing=0.02), RIDGE),
        (half_white, LAPLACE_KERNEL),
        (PCA(components=components(20), whiten=0.5), GAUSSIAN_KERNEL),
        (ColumnWeights(by="coefficients", smoothing=0.01, passes=4), RIDGE),
        (PLS(components=components(16)), _tiny(2)),
    ]
    # The last treatment is tried only once the others have had every follower.
    for some in (treatments[:2], treatments[2:]):
        for (reducer, network), treatment in product(followers, some):
            yield _pipeline(reducer, network, "centre", treatment)


def _wide(defaults: Defaults) -> Iterator[Pipeline]:
    def by_correlation(power: float) -> ColumnWeights:
        return ColumnWeights(power=power, keep=KERNEL_COLUMNS)

    components = defaults.within_reach(max(1, PROJECTION_WEIGHTS // defaults.shape.inputs))
    pairs: list[tuple[Reducer, Network]] = [
        (NONE, RIDGE),
        (ColumnWeights(by="coefficients"), RIDGE),
        (by_correlation(1), GAUSSIAN_KERNEL),
        (ColumnWeights(by="coefficients", passes=3), RIDGE),
        (by_correlation(6), RIDGE),
        (PCA(components=components, whiten=False), GAUSSIAN_KERNEL),
        (by_correlation(0), LAPLACE_RAMPS.model_copy(update={"bins": 4})),
        (by_correlation(3), GAUSSIAN_KERNEL),
        (by_correlation(0), Kernel(metric="diagonal")),
    ]
    yield from _few_columns()
    yield from (_pipeline(reducer, network, "clip") for reducer, network in pairs)


def _few_columns() -> Iterator[Pipeline]:
    yield _pipeline(ColumnWeights(by="stepwise"), RIDGE)
    yield _pipeline(ColumnWeights(power=0, keep=20), Kernel(width=1))


def _tall(defaults: Defaults) -> Iterator[Pipeline]:
    shape = defaults.shape
    smooth: Network = Linear() if shape.classify else _tiny(6) if shape.inputs <= 40 else RIDGE
    networks: list[Network] = [LAPLACE_RAMPS, GAUSSIAN_RANKS, smooth, EMBEDDED_RELU_BPNN]
    networks += [GAUSSIAN_RAMPS, THREE_LAYER_BPNN, Kernel()]
    if shape.rows > LONG or defaults.problem.lag_features.history:
        networks[:0] = [THREE_LAYER_BPNN, EMBEDDED_RELU_BPNN]
    first, second, third, *others = (_pipeline(NONE, network) for network in networks)
    yield first
    if _is_skewed(defaults):
        yield first.model_copy(update={"target_transform": "log1p"})
    yield from (second, third)
    if shape.inputs <= WHITENED_COLUMNS:
        # Whitening lets a network use small differences between correlated columns.
        yield _pipeline(PCA(components=defaults.within_reach(shape.inputs)), BPNN())
    yield from others


def _reduced(defaults: Defaults) -> Iterator[Pipeline]:
    """The papers' way: components that are blind to the target."""
    small = BPNN(hidden=(32,), weight_decay=0.2) if defaults.shape.classify else _tiny(4)
    counts = [defaults.within_reach(defaults.elbow), *defaults.dimensions]
    networks: list[Network] = [WIDE_FIELD_RBF, small, Linear()]
    for place, count in enumerate(counts):
        yield from (_pipeline(PCA(components=count), network) for network in networks)
        if place == 0:
            # Curves are learned per input, so they gain where the inputs are independent causes.
            yield _pipeline(ICA(components=defaults.within_reach(20)), EMBEDDED_BPNN)


def _longer(defaults: Defaults) -> Iterator[Pipeline]:
    """What is left of a generous budget goes to longer training."""
    epochs = 3 * (BPNN().sized(defaults.shape_after(PCA(components=1))).epochs or 0)
    deep = BPNN(hidden=(256, 256, 256), learning_rate=0.005)
    for network in (THREE_LAYER_BPNN, EMBEDDED_RELU_BPNN, WIDE_RELU_BPNN, deep):
        yield _pipeline(NONE, network.model_copy(update={"epochs": epochs}))
    yield _pipeline(NONE, ENN())


def _pipeline(
    reducer: Reducer, network: Network, scaling: Scaling = "standard", steps: Preprocess = ()
) -> Pipeline:
    return Pipeline(preprocess=steps, scaling=scaling, reducer=reducer, network=network)


def _tiny(units: int) -> BPNN:
    return BPNN(solver="bayesian", hidden=(units,))


def _is_skewed(defaults: Defaults) -> bool:
    y = defaults.problem.y
    is_amount = not defaults.shape.classify and np.nanmin(y) >= 0
    return bool(is_amount and np.max(skew(y, nan_policy="omit")) > 1)
