"""Whether importance, explanations, `max_features` and comparisons are right."""

import sysconfig
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

import fewdim
from benchmarks.harness import PEERS, heading, peer_python, report_of, row
from fewdim.tables.reader import read_frame

PLANTINGS, TWINS, EXPLAINED_ROWS = 8, 5, 20


def run(scratch: Path, data: Path | None) -> None:
    if data:
        planted(pd.read_parquet(data / "wide" / "prostate.parquet").filter(regex=r"^g\d"))
    against_shap(scratch)
    twins()


def planted(genes: pd.DataFrame) -> None:
    """Three genes at random, and noise, make the target."""
    heading("Seed", "Closest gene", "Importance", "Explanations", "`max_features: 10`", "Columns")
    standard = (genes - genes.mean()) / genes.std()
    for seed in range(PLANTINGS):
        rng = np.random.default_rng(seed)
        causes = list(rng.choice(genes.columns, 3, replace=False))
        target = standard[causes] @ np.array([1, 1, -1]) + rng.normal(0, 0.3, len(genes))
        table = read_frame(genes.assign(y=target))
        whole, few = (fewdim.fit(table, target="y", max_features=most) for most in (None, 10))
        sizes = np.abs(whole.explain(genes)["contributions"]).mean(axis=0)
        found = (
            [each["column"] for each in whole.metrics["importance"][:3]],
            [whole.inputs[place].name for place in np.argsort(-sizes)[:3]],
            [column.name for column in few.inputs],
        )
        correlations = (standard.drop(columns=causes).T @ standard[causes]).abs() / (len(genes) - 1)
        counts = (f"{len({*names} & {*causes})} of 3" for names in found)
        row(seed, float(correlations.max(axis=None)), *counts, len(few.inputs))


def small_tables(rows: int) -> Iterator[tuple[str, pd.DataFrame]]:
    def frame(x: np.ndarray, y: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(x).add_prefix("x").assign(y=y).sample(frac=1, random_state=0)[:rows]

    yield "Diabetes", frame(*datasets.load_diabetes(return_X_y=True))
    yield "Friedman 1", frame(*datasets.make_friedman1(rows, 8, noise=1, random_state=0))
    x, y = datasets.load_breast_cancer(return_X_y=True)
    yield "Breast cancer", frame(x[:, :10], y)


def against_shap(scratch: Path) -> None:
    measures = ("Difference / mean size", "Correlation", "Same first column")
    heading("Table", "Model", *measures, "Warns")
    for name, table in small_tables(400):
        for label, settings in {
            "linear": {"reducer": "none", "network": "linear"},
            "default": {},
        }.items():
            model, rows = fewdim.fit(table, target="y", **settings), table[:EXPLAINED_ROWS]
            model.save(file := scratch / "model.joblib")
            np.save(saved := scratch / "rows.npy", rows.drop(columns="y").to_numpy())
            script, ours = PEERS / "shap_values.py", sysconfig.get_path("purelib")
            exact = np.array(report_of(peer_python("shap"), script, file, saved, ours))
            first = model.description.get("classes", [None])[0]
            explanation = model.explain(rows, of=first)
            found = np.array(explanation["contributions"])
            codes = {warning["code"] for warning in explanation["warnings"]}
            row(
                name,
                label,
                float(np.abs(found - exact).mean() / np.abs(exact).mean()),
                float(np.corrcoef(found.ravel(), exact.ravel())[0, 1]),
                float(np.mean(np.abs(found).argmax(axis=1) == np.abs(exact).argmax(axis=1))),
                "yes" if "contributions_cancel" in codes else "no",
            )


def twins() -> None:
    """Fits that differ only in their seed: searches, and the first search's blend trained anew."""
    verdicts = ("Called better, new rows", "Training rows")
    heading("Table", "New rows", "Twins", *verdicts, "Worst / best error")
    for name, table in small_tables(3000):
        train, new = table[:250], table[250:]
        searches = [fewdim.fit(train, target="y", seed=seed) for seed in range(TWINS)]
        spec = searches[0].description["spec"]
        blends = [fewdim.fit(train, **spec | {"seed": seed}) for seed in range(TWINS)]
        for label, models in {"one blend": blends, "whole search": searches}.items():
            pairs = list(combinations(models, 2))
            on_new, on_train = ([fewdim.compare(*p, rows) for p in pairs] for rows in (new, train))
            counts = (
                f"{sum(each['better'] is not None for each in found)} of {len(pairs)}"
                for found in (on_new, on_train)
            )
            errors = [each[key] for each in on_new for key in ("score", "against_score")]
            row(name, len(new), label, *counts, max(errors) / min(errors))
