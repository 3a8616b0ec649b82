"""Time to fit on one core, at equal work or equal quality."""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import make_classification
from sklearn.decomposition import FastICA

from benchmarks.harness import (
    ONE_THREAD,
    OURS,
    PEERS,
    heading,
    on_core,
    peer_python,
    report_of,
    row,
)
from fewdim.estimators import AppleICA

SOURCES = [
    lambda rng, n: rng.uniform(-1, 1, n),
    lambda rng, n: rng.laplace(size=n),
    lambda rng, n: rng.logistic(size=n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.standard_t(5, n),
    lambda rng, n: rng.beta(2, 5, n),
]
NETWORKS = [
    (500, 8, {"hidden": [32], "batch": 32, "epochs": 200}),
    (5000, 30, {"hidden": [32], "batch": 64, "epochs": 50}),
    (20_000, 50, {"hidden": [64, 64], "batch": 128, "epochs": 20}),
    (100_000, 100, {"hidden": [64, 64], "batch": 256, "epochs": 10}),
]


class Run(NamedTuple):
    seconds: float
    error: float
    name: str


class Race:
    """One problem. `error` turns a fitter's outputs for `new` into a figure; lower is better."""

    def __init__(self, scratch: Path, error: Callable[[Any], float], **arrays: Any) -> None:
        self.path, self.error = scratch / "race.npz", error
        np.savez(self.path, **{"y": [], "new": []} | arrays)

    def time(self, name: str, **settings: Any) -> Run:
        python = OURS if name.startswith("fewdim") else peer_python("fitting")
        command = python, PEERS / "fitters.py", name, self.path, json.dumps(settings)
        report = report_of(*on_core(0), *command, **ONE_THREAD)
        return Run(report["seconds"], float(self.error(np.array(report["outputs"]))), name)


def compare(work: str, ours: Run, *peers: Run) -> float:
    peer = min(peers)
    ratio = peer.seconds / ours.seconds
    row(work, peer.name, ours.seconds, peer.seconds, f"{ratio:.1f}x", ours.error, peer.error)
    return ratio


def run(scratch: Path, data: Path | None) -> None:
    heading("Work", "Best peer", "Ours, s", "Peer, s", "Ratio", "Our error", "Peer's error")
    _paper_networks(scratch)
    ratios = [_mini_batch(scratch, *case) for case in NETWORKS]
    _ica(scratch, data)
    _experiment_one(scratch)
    print(f"\nMini-batch BPNN, geometric mean: {geometric_mean(ratios):.1f}x")
    _ica_quality()


def _paper_networks(scratch: Path) -> None:
    x, y = make_classification(2537, 8, n_informative=5, flip_y=0.1, random_state=0)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    race = Race(scratch, lambda out: np.mean(out != y[537:]), x=x[:537], y=y[:537], new=x[537:])
    compare("Paper BPNN, 537 x 8", race.time("fewdim_paper_bpnn"), race.time("fann"))
    compare("Paper ENN, 537 x 8", race.time("fewdim_enn"), race.time("pygad"))


def _mini_batch(scratch: Path, rows: int, columns: int, settings: dict[str, Any]) -> float:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows + 2000, columns))
    y = np.sin(x @ rng.normal(size=(columns, 3)) / columns**0.5).sum(axis=1)
    y += rng.normal(0, 0.2, len(y))
    race = Race(
        scratch, lambda out: np.mean((out - y[rows:]) ** 2), x=x[:rows], y=y[:rows], new=x[rows:]
    )

    def shorter(name: str, share: float, **more: Any) -> Run:
        return race.time(name, **settings | {"epochs": round(share * settings["epochs"])} | more)

    # The peer too may stop early, once it is within 2% of its least error.
    tries = {share: shorter("sklearn_adam", share) for share in (0.25, 0.5, 1)}
    least = min(each.error for each in tries.values())
    share, peer = next(item for item in tries.items() if item[1].error <= 1.02 * least)
    if (torch := shorter("torch_adam", share)).error <= peer.error:
        peer = min(peer, torch)
    attempts = (
        shorter("fewdim_adam", share, embedding=curves)
        for share in (0.1, 0.25, 0.5, 1, 2, 4)
        for curves in (0, 1)
    )
    ours = next(attempt for attempt in attempts if attempt.error <= peer.error)
    return compare(f"Mini-batch BPNN, {rows:,} x {columns}, to the peer's error", ours, peer)


def _mixture(sources: int, rows: int, seed: int) -> tuple[Any, Callable[[Any], float]]:
    """Mixed rows, and the Amari distance of an unmixing matrix for them."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(max(sources, len(SOURCES)))[:sources] % len(SOURCES)
    hidden = np.array([SOURCES[kind](rng, rows) for kind in kinds])
    mixing = rng.normal(size=(sources, sources))

    def amari(unmixing: Any) -> float:
        p = np.abs(unmixing @ mixing)
        excess = (p / p.max(axis=1, keepdims=True)).sum() + (p / p.max(axis=0)).sum() - 2 * sources
        return excess / (2 * sources * (sources - 1))

    return np.ascontiguousarray((mixing @ (hidden / hidden.std(axis=1, keepdims=True))).T), amari


def _ica(scratch: Path, data: Path | None) -> None:
    for sources, rows in [(4, 5000), (18, 20_000), (8, 100_000), (64, 200_000)]:
        x, amari = _mixture(sources, rows, seed=0)
        race, work = Race(scratch, amari, x=x), f"ICA, {sources} x {rows:,}"
        # Picard's orthogonal variant is its faster one, and on the largest case by minutes.
        compare(work, race.time("fewdim_ica"), race.time("picard", ortho=True))
        if rows >= 100_000:
            peer = race.time("fastica")
            attempts = (race.time("fewdim_ica", iterations=count) for count in range(1, 20))
            ours = next(attempt for attempt in attempts if attempt.error <= peer.error)
            compare(f"{work}, to FastICA's accuracy", ours, peer)
    if data:
        race = Race(
            scratch, lambda _: np.nan, x=np.loadtxt(data / "field" / "foetal_ecg.dat")[:, 1:]
        )
        picards = [race.time("picard", ortho=ortho) for ortho in (True, False)]
        compare("ICA, foetal ECG", race.time("fewdim_ica"), *picards)


def _experiment_one(scratch: Path) -> None:
    rng = np.random.default_rng(0)
    mixing = [[1, 0.4, 0.6], [0.8, 1, 0.8], [1.4, 0.5, 0.6], [0.8, 0.4, 1.2], [0.8, 0.9, 0.7]]
    s = rng.uniform(-1, 1, (15_000, 3))
    x = s @ np.transpose(mixing)
    y = s[:, 0] * np.sin(s[:, 1]) + 0.4 * s[:, 2] ** 2 + rng.normal(0, 0.001**0.5, len(s))
    race = Race(
        scratch, lambda out: np.mean((out - y[5000:]) ** 2), x=x[:5000], y=y[:5000], new=x[5000:]
    )
    tanh = {"hidden_layer_sizes": [16], "activation": "tanh", "solver": "lbfgs"}
    peer = min(race.time("sklearn_mlp", **settings) for settings in ({}, tanh))
    attempts = (race.time("fewdim_ica_rbf", units=units) for units in (6, 10, 20, 40))
    ours = next(attempt for attempt in attempts if attempt.error <= peer.error)
    compare("ICA + RBF, experiment 1, to the peer's error", ours, peer)


def _ica_quality() -> None:
    distances = []
    for seed in range(200):
        x, amari = _mixture(sources=3 + seed % 10, rows=(1000, 5000, 20_000)[seed % 3], seed=seed)
        distances.append(
            [amari(ica.fit(x).components_) for ica in (AppleICA(), FastICA(random_state=0))]
        )
    ours, theirs = np.transpose(distances)
    print(
        f"\nAmari distance over FastICA's, 200 mixtures: {geometric_mean(ours / theirs):.2f} "
        f"(geometric mean), {(ours / theirs).max():.2f} at worst. Above 0.1 where FastICA's "
        f"is not: {np.sum((ours > 0.1) & (theirs <= 0.1))}."
    )
