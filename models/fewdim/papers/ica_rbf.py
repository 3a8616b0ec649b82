"""Huang, Law and Cheung: an RBF network behind ICA, behind PCA, and behind neither."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewdim.arrays import Floats, Plain
from fewdim.estimators import RBFRegressor
from fewdim.numerics.examples import Examples
from fewdim.papers import figures
from fewdim.papers.study import PRESETS, Study
from fewdim.reducers.methods import fit_reducer
from fewdim.runtime.operations import run
from fewdim.spec import ICA, PCA

MIXING = np.array(
    [[1, 0.4, 0.6], [0.8, 1, 0.8], [1.4, 0.5, 0.6], [0.8, 0.4, 1.2], [0.8, 0.9, 0.7]],
)
NOISE_VARIANCE = 0.001
TRAIN_ROWS, TEST_ROWS, FRESH_ROWS = 5000, 100, 20_000
FOREX_TEST_ROWS = 50
# The paper names neither its seventh currency nor how many components it kept.
CURRENCIES = {"Yen": "x7", "Swiss franc": "x8"}
FOREX_COMPONENTS = (3, 6)

# Whitened PCA is our control: it is ICA without the final rotation.
FRONTS: dict[str, Plain | None] = {
    "RBF": None,
    "PCA-RBF": {"type": "pca", "whiten": False},
    "ICA-RBF": {"type": "ica"},
    "Whitened PCA-RBF": {"type": "pca", "whiten": True},
}


class Case(NamedTuple):
    preset: str
    front: str
    seed: int
    components: int = 3
    currency: str = ""


@dataclass(frozen=True)
class Run:
    errors: Floats  # squared, of every row after the training rows
    curve: Floats  # the test rows' MSE after each epoch


def mixtures_experiment(study: Study) -> None:
    seeds = range(study.runs)
    cases = [Case(*case) for case in product(PRESETS, FRONTS, seeds)]
    runs = study.each("Experiment 1", _run_on_mixtures, cases)
    rows, curves = [], {}
    for preset, front in product(PRESETS, FRONTS):
        done, matches = zip(*(runs[Case(preset, front, seed)] for seed in seeds), strict=True)
        errors = np.array([one.errors for one in done])
        rows.append(
            {
                "Settings": PRESETS[preset],
                "Network": front,
                f"MSE, {TEST_ROWS} test rows": _spread(errors[:, :TEST_ROWS], ".5f"),
                f"MSE, {FRESH_ROWS:,} fresh rows": _spread(errors[:, TEST_ROWS:], ".5f"),
                "Match to the sources": f"{min(matches):.4f}",
            }
        )
        if preset == "paper":
            curves[front] = np.mean([one.curve for one in done], axis=0)
    study.table("experiment-1", "Experiment 1: mixed sources", rows)
    epochs = np.unique(np.linspace(0, len(curves["RBF"]), 5).astype(int).clip(1)).tolist()
    by_epoch = [
        {"Network": front} | {f"Epoch {epoch}": f"{curve[epoch - 1]:.4f}" for epoch in epochs}
        for front, curve in curves.items()
    ]
    study.table("experiment-1-epochs", "Experiment 1: test MSE by epoch, paper preset", by_epoch)
    draw = partial(figures.error_curves, {"": curves}, study.runs)
    study.figure("experiment-1-curves", "Experiment 1: test error by epoch", draw)

    sources, mixtures, _ = mix(seed=0)
    recovered = _reduced(Case("paper", "ICA-RBF", 0), mixtures, TRAIN_ROWS)
    for name, signals in (("sources", sources), ("mixtures", mixtures), ("recovered", recovered)):
        title = f"Experiment 1: {name if name != 'recovered' else 'sources recovered by ICA'}"
        study.figure(f"experiment-1-{name}", title, partial(figures.first_rows, signals))


def forex_experiment(study: Study, rates: pd.DataFrame) -> None:
    seeds, problems = range(study.runs), list(product(FOREX_COMPONENTS, CURRENCIES))
    cases = [
        Case(*case, *problem) for problem in problems for case in product(PRESETS, FRONTS, seeds)
    ]
    runs = study.each("Experiment 2", partial(_run_on_forex, rates.dropna()), cases)
    rows, curves = [], {}
    for preset, (components, currency) in product(PRESETS, problems):
        done = {
            front: [runs[Case(preset, front, seed, components, currency)] for seed in seeds]
            for front in FRONTS
        }
        rows.append(
            {"Settings": PRESETS[preset], "Target": currency, "Components": str(components)}
            | {front: _spread(np.array([r.errors for r in done[front]]), ".3g") for front in FRONTS}
        )
        if preset == "paper":
            curves[f"{currency}, {components} components"] = {
                front: np.mean([one.curve for one in done[front]], axis=0) for front in FRONTS
            }
    study.table("experiment-2", "Experiment 2: exchange rates, test MSE", rows)
    draw = partial(figures.error_curves, curves, study.runs)
    study.figure("experiment-2-curves", "Experiment 2: test error by epoch", draw)


def mix(seed: int) -> tuple[Floats, Floats, Floats]:
    """Sources, their mixtures and the target: training rows, test rows, then fresh rows."""
    rng = np.random.default_rng(seed)
    sources = rng.uniform(-1, 1, (TRAIN_ROWS + TEST_ROWS + FRESH_ROWS, 3))
    noise = rng.normal(0, NOISE_VARIANCE**0.5, len(sources))
    target = sources[:, 0] * np.sin(sources[:, 1]) + 0.4 * sources[:, 2] ** 2 + noise
    return sources, sources @ MIXING.T, target


def _run_on_mixtures(case: Case) -> tuple[Run, float]:
    """Also the correlation of the worst matched source with the network's input nearest to it."""
    sources, mixtures, target = mix(case.seed)
    inputs = _reduced(case, mixtures, TRAIN_ROWS)
    correlations = np.abs(np.corrcoef(sources.T, inputs.T)[:3, 3:])
    return _run(case, inputs, target, TRAIN_ROWS, TEST_ROWS), correlations.max(axis=1).min()


def _run_on_forex(rates: pd.DataFrame, case: Case) -> Run:
    train = len(rates) - FOREX_TEST_ROWS
    inputs = _reduced(case, rates.to_numpy()[:, :6], train)
    return _run(case, inputs, rates[CURRENCIES[case.currency]].to_numpy(), train, FOREX_TEST_ROWS)


def _reduced(case: Case, x: Floats, train: int) -> Floats:
    if (settings := FRONTS[case.front]) is None:
        return x
    method = ICA if settings["type"] == "ica" else PCA
    spec = method.model_validate(settings | {"preset": case.preset, "components": case.components})
    return run(fit_reducer(spec, Examples.unlabelled(x[:train]), case.seed).operations, x)


def _run(case: Case, x: Floats, y: Floats, train: int, test: int) -> Run:
    # An RBF network only draws its curve from the rows it watches; it chooses nothing by them.
    watched = slice(train, train + test)
    network = RBFRegressor(preset=case.preset, random_state=case.seed)
    network.fit(x[:train], y[:train], X_val=x[watched], y_val=y[watched])
    # The history is of the standardised target.
    curve = np.array(network.history_.get("validation", [])) * y[:train].var()
    return Run((network.predict(x[train:]) - y[train:]) ** 2, curve)


def _spread(errors: Floats, form: str) -> str:
    """The mean and standard deviation of the runs' MSE."""
    means = errors.mean(axis=1)
    deviation = f" ± {means.std(ddof=1):{form}}" if len(means) > 1 else ""
    return f"{means.mean():{form}}{deviation}"
