"""The pipelines that a search tries, most promising first. Their value is in erring differently."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.stats import skew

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
GAUSSIAN_KERNEL = Kernel(metric="fixed", coding="none", function="gaussian", width=2)
LAPLACE_KERNEL = Kernel(metric="fixed", coding="none")
RAMP_KERNEL = Kernel(metric="diagonal", coding="ramps", function="gaussian", width=3)
THREE_LAYER_BPNN = BPNN(hidden=(48, 48, 48), learning_rate=0.04, dropout=0.05)
EMBEDDED_BPNN = BPNN(embedding=1, weight_decay=0.1)
EMBEDDED_RELU_BPNN = BPNN(embedding=2, activation="relu")
WIDE_RELU_BPNN = BPNN(hidden=(128, 128), activation="relu", learning_rate=0.01, weight_decay=0.05)
WIDE_FIELD_RBF = RBF(width=3, refinements=0)
NONE = NoReducer()
# A kernel network stores its rows, so on a wide table it is given no more columns than this.
KERNEL_COLUMNS = 300
# From this many columns for each row, a table is wide.
WIDE = 0.25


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


def for_spectra(defaults: Defaults, treatments: list[Preprocess]) -> Iterator[Pipeline]:
    """What follows each of a spectrum's best treatments."""
    components = defaults.within_reach
    followers: list[tuple[Reducer, Network]] = [
        (ColumnWeights(by="coefficients", smoothing=0.02), RIDGE),
        (PCA(components=components(20), whiten=0.5), GAUSSIAN_KERNEL),
        (ColumnWeights(by="coefficients", smoothing=0.01, passes=3), RIDGE),
        (PCA(components=components(14)), _tiny(2)),
        (PCA(components=components(32), whiten=0.5), LAPLACE_KERNEL),
        (PLS(components=components(10)), _tiny(3)),
    ]
    for (reducer, network), treatment in product(followers, treatments):
        yield _pipeline(reducer, network, "centre", treatment)


def for_tables(defaults: Defaults) -> Iterator[Pipeline]:
    is_wide = defaults.shape.inputs >= WIDE * defaults.shape.rows
    first, second = (_wide, _tall) if is_wide else (_tall, _wide)
    yield from first(defaults)
    yield from second(defaults)
    yield from _reduced(defaults)
    yield from _longer(defaults)


def smallest(defaults: Defaults) -> Iterator[Pipeline]:
    """For `prefer: small`."""
    for network in (Linear(), _tiny(2), _tiny(5), RBF(units=4), BPNN(hidden=(12,), dropout=0)):
        yield from (_pipeline(PCA(components=count), network) for count in defaults.dimensions)
        yield _pipeline(NONE, network)
    yield _pipeline(NONE, ENN())


def _wide(defaults: Defaults) -> Iterator[Pipeline]:
    def by_correlation(power: float) -> ColumnWeights:
        return ColumnWeights(power=power, keep=KERNEL_COLUMNS)

    pairs: list[tuple[Reducer, Network]] = [
        (NONE, RIDGE),
        (ColumnWeights(by="coefficients"), RIDGE),
        (by_correlation(3), GAUSSIAN_KERNEL),
        (ColumnWeights(by="coefficients", passes=3), RIDGE),
        (by_correlation(1), GAUSSIAN_KERNEL),
        (by_correlation(3), RIDGE),
        (by_correlation(6), RIDGE),
        (by_correlation(6), GAUSSIAN_KERNEL),
        (by_correlation(0), RAMP_KERNEL),
        (NONE, Kernel(metric="diagonal")),
        (NONE, Kernel()),
        (PCA(components=defaults.within_reach(20), whiten=0.5), GAUSSIAN_KERNEL),
        (PLS(components=defaults.within_reach(6)), _tiny(2)),
    ]
    yield _pipeline(ColumnWeights(by="stepwise"), RIDGE)
    yield from (_pipeline(reducer, network, "clip") for reducer, network in pairs)


def _tall(defaults: Defaults) -> Iterator[Pipeline]:
    shape = defaults.shape
    networks: list[Network] = [RAMP_KERNEL, Kernel(), THREE_LAYER_BPNN, EMBEDDED_BPNN]
    if shape.classify:
        networks.append(Linear())
    elif shape.inputs <= 40:
        networks.append(_tiny(6))
    networks += [Kernel(metric="diagonal"), RBF(), EMBEDDED_RELU_BPNN, WIDE_RELU_BPNN]
    for network in networks:
        yield _pipeline(NONE, network)
        if network in (RAMP_KERNEL, THREE_LAYER_BPNN) and _is_skewed(defaults):
            yield _pipeline(NONE, network).model_copy(update={"target_transform": "log1p"})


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
