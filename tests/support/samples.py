"""Small seeded tables, and specs that take next to no time or next to for ever."""

import numpy as np
import pandas as pd

QUICK = {"reducer": {"type": "pca", "components": 3}, "network": {"type": "linear"}}
ENDLESS = {
    "reducer": {"type": "none"},
    "network": {"type": "bpnn", "preset": "paper", "hidden": [2048], "epochs": 100_000},
}


def parts(rows=200, seed=0):
    """Three measurements and a line give a part's `size` and its `grade`; `tag` names it."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows)).round(3)
    size = (3 * a - 2 * b + random.normal(scale=0.1, size=rows)).round(3)
    return pd.DataFrame(
        {
            "tag": [f"part {seed}-{row}" for row in range(rows)],
            "a": a,
            "b": b,
            "c": c,
            "line": random.choice(["east", "west"], rows),
            "size": size,
            "grade": np.where(size > 0, "ok", "bad"),
        }
    )


INPUTS = ["a", "b", "c", "line"]
SIZE = {"target": "size", "features": INPUTS, **QUICK}
GRADE = {"target": "grade", "features": INPUTS, **QUICK}
ROWS = [{"a": 1.0, "b": -1.0, "c": 0.5, "line": "east"}, {"a": -1, "b": 1, "c": 0, "line": "west"}]
