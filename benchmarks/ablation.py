"""Switches each rule of `fewdim.rules` off, and measures what that costs across many tables."""

from collections.abc import Callable
from hashlib import blake2b
from math import inf
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.harness import heading, row
from benchmarks.peers.default_fit import default_fit
from benchmarks.tasks import error, load_tasks
from fewdim import rules
from fewdim.training.trials import TrialRunner

MAX_ROWS = 1500
Damage = Callable[[pd.DataFrame, pd.DataFrame], tuple[pd.DataFrame, pd.DataFrame]]


def as_it_is(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return train, test


def mistyped(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One cell of the target, or else of an input, is 100 times its column's largest."""
    name = "y" if train.y.dtype.kind in "fi" else train.select_dtypes("number").nunique().idxmax()
    slip = train[name].mask(np.arange(len(train)) == 3, 100 * train[name].abs().max())
    return train.assign(**{name: slip}), test


def copied(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Half of the rows are there twice."""
    return pd.concat([train, train[::2]]).sample(frac=1, random_state=0), test


def shifted(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tenth of all rows that lie furthest from the centre are the test."""
    table = pd.concat([train, test])
    numbers = table.drop(columns="y").select_dtypes("number")
    is_far = ((numbers - numbers.mean()) / numbers.std()).pow(2).sum(axis=1).rank(pct=True) > 0.9
    return table[~is_far], table[is_far]


# Each rule's value when it is off, and the kind of table that it is meant for.
OFF: dict[str, tuple[Any, Damage]] = {
    "CROSS_VALIDATE_UP_TO_ROWS": (0, as_it_is),
    "CROSS_VALIDATED_RANGE": (1.0, as_it_is),
    "BEST_TREATMENTS": (1, as_it_is),
    "BLEND_SAMPLES": (1, as_it_is),
    "BLEND_ROW_LIMIT": (inf, as_it_is),
    "LEAST_BLEND_WEIGHT": (0.0, as_it_is),
    "ROWS_PER_INTERVAL_KNOT": (10**9, as_it_is),
    "WILD_GAP": (1e30, mistyped),
    "GROUP_REPLICATES": (False, copied),
    "INTERVALS_WIDEN_FROM": (1e30, shifted),
}


def run(scratch: Path, data: Path | None) -> None:
    results = []
    for place, task in enumerate(each for each in load_tasks(data) if each.use != "aside"):
        train, test = task.split()
        damages = {damage for _, damage in OFF.values()} if place % 2 else {as_it_is}
        for damage in damages if len(train) <= MAX_ROWS else ():
            tables = damage(train, test)
            with mock.patch.object(TrialRunner, "run", _remembered()):
                on = _measure(*tables)
                for rule in (rule for rule, (_, meant) in OFF.items() if meant is damage):
                    with mock.patch.object(rules, rule, OFF[rule][0]):
                        off = _measure(*tables)
                    results.append(pd.concat({"on": on, "off": off}).rename(rule))

    heading(
        *("Rule", "Tables", "Count", "Error, off / on", "Reported off by", "Range holds"),
        *("Cover", "Interval score, off / on", "Members"),
    )
    for rule, group in pd.DataFrame(results).groupby(level=0, sort=False):
        ratios = np.exp(np.log(group["off"] / group["on"]).mean())
        pairs = {
            key: " to ".join(f"{v:.2f}" for v in group.xs(key, 1, 1).mean()) for key in on.index
        }
        row(
            *(f"`{rule}`", OFF[rule][1].__name__.replace("_", " "), len(group), ratios.error),
            *(
                pairs["gap"],
                pairs["holds"],
                pairs["cover"],
                ratios.interval_score,
                pairs["members"],
            ),
        )


def _measure(train: pd.DataFrame, test: pd.DataFrame) -> pd.Series:
    model, result = default_fit(train, test)
    reported, true = model.metrics["test"], error(train, test, result["outputs"])
    figures = {"error": true, "members": len(model.model.members), "cover": result["cover"]}
    figures |= dict.fromkeys(["gap", "holds", "interval_score"], np.nan)
    if reported["task"] == "regression":
        low, high = np.transpose(model.predict(test)["intervals"])
        # Winkler's score: the width, plus a price for each value outside.
        outside = np.maximum(low - test.y, test.y - high).clip(0)
        least, most = reported["confidence"]["rmse"]
        figures["interval_score"] = (high - low + 20 * outside).mean()
        figures |= {"gap": abs(np.log(reported["rmse"] / true)), "holds": least <= true <= most}
    return pd.Series(figures, dtype=float)


def _remembered() -> Callable[..., Any]:
    """`TrialRunner.run`, but a trial that a rule does not change is run only once."""
    original, known, rows = TrialRunner.run, {}, {}

    def run(runner: TrialRunner, trial: Any) -> Any:
        if runner not in rows:
            checked = runner._inspection
            rows[runner] = blake2b(checked.trained.tobytes() + checked.problem.features.tobytes())
        if (key := (rows[runner].digest(), trial.key, trial.keep)) not in known:
            known[key] = original(runner, trial)
        return known[key]

    return run
