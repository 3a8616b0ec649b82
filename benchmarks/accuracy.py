"""The default request, over HTTP, beside H2O AutoML and gradient boosting on the same split."""

import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, mean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

from benchmarks.harness import PEERS, heading, peer_python, report_of, row
from tests.support.processes import Server

ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def run(scratch: Path, data: Path | None) -> None:
    python, folder = peer_python("automl"), scratch / "tables"
    folder.mkdir()
    subprocess.run([python, PEERS / "tables.py", folder, *([data] if data else [])], check=True)
    heading(
        "Table", "Shape", "Error", "/ H2O", "/ boosting", "Seconds", "H2O, s", "Cover", "Unusual"
    )
    results = {}
    with Server(scratch / "data") as server:
        for path in sorted(folder.iterdir()):
            table = pd.read_csv(path)
            strata = None if pd.api.types.is_numeric_dtype(table.y) else table.y
            train, test = train_test_split(table, test_size=0.3, random_state=0, stratify=strata)
            if not results:
                ours(server, train, test)  # Lets the fit processes finish starting.
            result = results[path.stem] = ours(server, train, test)
            train.to_csv(scratch / "train.csv", index=False)
            test.to_csv(scratch / "test.csv", index=False)
            files = scratch / "train.csv", scratch / "test.csv"
            h2o = report_of(*ISOLATED, python, PEERS / "automl.py", *files)
            result["h2o"] = result["error"] / error(test, h2o["outputs"])
            result["boosting"] = result["error"] / error(test, boosting(train, test))
            figures = [result[key] for key in ("error", "h2o", "boosting", "seconds")]
            shape = f"{len(table):,} x {table.shape[1] - 1}"
            row(path.stem, shape, *figures, h2o["seconds"], result["cover"], result["unusual"])
    unseen = [result for name, result in results.items() if "tuning" not in name]
    for name, group in (("All", list(results.values())), ("Not used in tuning", unseen)):
        ratios = [geometric_mean(each[key] for each in group) for key in ("h2o", "boosting")]
        means = [mean(e[k] for e in group if e[k] != "") for k in ("seconds", "cover", "unusual")]
        row(f"**{name}**", "", "", *ratios, means[0], "", *means[1:])


def ours(server: Server, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, Any]:
    dataset, start = server.upload(train), time.perf_counter()
    ref = server.fit(name="default", dataset=dataset, target="y")
    seconds = time.perf_counter() - start
    answer = server.predict(ref, test.drop(columns="y").to_dict("records"))
    result = {"seconds": seconds, "unusual": float(np.mean(answer["unusual"])), "cover": ""}
    if "classes" in answer:
        outputs = np.array(answer["probabilities"])[:, np.argsort(answer["classes"])]
        return result | {"error": error(test, outputs)}
    low, high = np.transpose(answer["intervals"])
    cover = float(test.y.between(low, high).mean())
    return result | {"error": error(test, answer["predictions"]), "cover": cover}


def boosting(train: pd.DataFrame, test: pd.DataFrame) -> Any:
    x = pd.concat([train, test]).drop(columns="y")
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    known, new = x[: len(train)], x[len(train) :]
    if pd.api.types.is_numeric_dtype(train.y):
        return HistGradientBoostingRegressor(random_state=0).fit(known, train.y).predict(new)
    return HistGradientBoostingClassifier(random_state=0).fit(known, train.y).predict_proba(new)


def error(test: pd.DataFrame, outputs: Any) -> float:
    """RMSE, or the root Brier score of probabilities for the classes in sorted order."""
    actual = pd.get_dummies(test[["y"]]).to_numpy(float)
    return float(np.sqrt(((np.reshape(outputs, actual.shape) - actual) ** 2).sum(axis=1).mean()))
