"""Small generated tables, and short ways to fit them."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import fewdim

LINEAR = {"reducer": "none", "network": "linear"}
REDUCERS = ["none", {"type": "pca", "components": 4}, {"type": "ica", "components": 4}]
QUICK_NETWORKS = [
    {"type": "rbf", "units": 6},
    {"type": "bpnn", "hidden": [16], "epochs": 40},
    {"type": "enn", "generations": 40},
]


def sensors(rows=300, seed=0, noise=0.1):
    """Six sensors that read three hidden causes, a category, and two things to predict."""
    rng = np.random.default_rng(seed)
    causes = rng.uniform(-1, 1, (rows, 3))
    mixing = np.random.default_rng(99).normal(size=(3, 6))
    frame = pd.DataFrame(causes @ mixing + rng.normal(0, 0.02, (rows, 6))).add_prefix("s")
    frame["line"] = rng.choice(["east", "west"], rows)
    frame["y"] = 2 * causes[:, 0] + causes[:, 1] ** 2 + rng.normal(0, noise, rows)
    frame["grade"] = np.where(causes[:, 0] + causes[:, 2] > 0, "ok", "bad")
    return frame


def wandering(rows, columns, seed, memory):
    """Series of unit variance, each of which keeps this share of its last value."""
    steps = np.random.default_rng(seed).normal(size=(rows + 200, columns))
    return pd.DataFrame(lfilter([(1 - memory**2) ** 0.5], [1, -memory], steps, axis=0)[200:])


def plant(rows, seed=0):
    """Eight tags that read three slow causes."""
    mixing = np.random.default_rng(99).normal(size=(3, 8))
    noise = np.random.default_rng([seed, 1]).normal(0, 0.05, (rows, 8))
    return (wandering(rows, 3, seed, memory=0.95) @ mixing + noise).add_prefix("t")


def delayed(seed, every=1, rows=3000):
    """`y` follows three of six inputs, each after a delay of its own."""
    rng, frame = np.random.default_rng(seed), wandering(rows, 6, seed, memory=0.9).add_prefix("u")
    delays = dict(zip(rng.permutation(frame.columns), [*rng.integers(1, 60, 2), 60], strict=False))
    a, b, c = (frame[name].shift(delay) for name, delay in delays.items())
    y = a + np.tanh(2 * b) - 0.5 * c**2 + rng.normal(0, 0.2, rows)
    return frame.assign(y=y.where(np.arange(rows) % every == 0)), delays


def fit(frame, target="y", **settings):
    """A linear fit, unless told otherwise, that leaves out the other target."""
    other = [name for name in ("y", "grade") if name in frame and name != target]
    return fewdim.fit(frame, **{"target": target, "ignore": other} | LINEAR | settings)


def findings(model):
    """By code."""
    return {each["code"]: each for each in model.description["findings"]}


def inputs(model):
    return [column.name for column in model.inputs]
