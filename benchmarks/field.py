"""Spectra, a soft sensor, a skewed target, a rare class, drift and source separation, over HTTP."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import heading, row
from tests.support.processes import Server, ok

LABEL_EVERY = 25
# After every so many new labels, all so far are sent for a recalibration.
RECALIBRATE_EVERY = 4


def run(scratch: Path, data: Path | None) -> None:
    if data is None:
        print("These jobs need --data.")
        return
    heading("Job", "Measure", "Result")
    with Server(scratch / "data") as server:

        def read(name: str) -> pd.DataFrame:
            rows, dataset = [], server.upload((data / "field" / name).read_bytes())
            page = f"/datasets/{dataset}/rows?limit=1000&offset="
            while more := ok(server.http.get(f"{page}{len(rows)}"))["rows"]:
                rows += more
            return pd.DataFrame(rows)

        spectra(server, read("tecator.arff"))
        soft_sensor(server, read("debutanizer_data.txt"))
        turbine, air = read("gt_2011.csv"), read("AirQualityUCI.csv")
        skewed(server, turbine.drop(columns="NOX"))
        dead_sensor(server, turbine.drop(columns="CO"))
        rare_class(server, read("bank-additional.csv"))
        for target in ("CO(GT)", "NO2(GT)"):
            drifting(server, air[[*air.filter(regex="^PT08"), "T", "RH", "AH", target]], target)
        drifting(server, turbine.drop(columns="CO"), "NOX")
        heartbeat(server, read("foetal_ecg.dat"))


def fit(server: Server, table: pd.DataFrame, **spec: Any) -> str:
    return server.fit(name="field", dataset=server.upload(table), **spec)


def send(server: Server, ref: str, route: str, table: pd.DataFrame) -> Any:
    rows = table.to_json(orient="records", double_precision=15)
    return ok(server.http.post(f"/models/{ref}/{route}", content=f'{{"rows": {rows}}}'))


def test_scores(server: Server, ref: str) -> Any:
    return ok(server.http.get(f"/models/{ref}/metrics"))["test"]


def spectra(server: Server, table: pd.DataFrame) -> None:
    spec = {"target": "fat", "features": ["absorbance_*"]}
    published = send(server, fit(server, table[:172], **spec), "evaluate", table[172:215])
    row("Tecator fat", "RMSE, published split", published["rmse"])
    errors = [test_scores(server, fit(server, table, seed=n, **spec))["rmse"] for n in range(32)]
    for first in range(0, len(errors), 8):
        row("", f"RMSE, eight splits: seeds {first} to {first + 7}", np.mean(errors[first:][:8]))
    row("", f"RMSE, all {len(errors)} splits", np.mean(errors))


def soft_sensor(server: Server, table: pd.DataFrame) -> None:
    lags = {"u*": list(range(31)), "y": [8, 9, 10, 11]}
    validation = {"type": "ordered", "test_size": 0.3}
    ref = fit(server, table, target="y", lags=lags, validation=validation)
    row("Debutanizer with lags", "R2, last 30%", test_scores(server, ref)["r2"])
    job = server.run("/scorings", model=ref, dataset=server.upload(table))
    with server.http.stream("GET", f"/jobs/{job['id']}/result?format=csv") as reply:
        whole = np.genfromtxt(reply.iter_lines(), delimiter=",", names=True)["prediction"]
    window = send(server, ref, "predict", table[2000:2040])["predictions"]
    row(
        "", "Largest gap, window to whole file", float(np.abs(window[30:] - whole[2030:2040]).max())
    )


def shuffled_split(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = table.sample(frac=1, random_state=0)
    return table[:5000], table[5000:]


def skewed(server: Server, table: pd.DataFrame) -> None:
    train, test = shuffled_split(table)
    answer = send(server, fit(server, train, target="CO"), "predict", test)
    low, high = np.transpose(answer["intervals"])
    covered = test.CO.between(low, high).to_numpy()[np.argsort(answer["predictions"])]
    row("Turbine CO, shuffled", "Cover of 90% intervals", float(covered.mean()))
    row("", "In the highest tenth", float(covered[-len(test) // 10 :].mean()))
    row("", "Negative lower bounds", float(np.mean(low < 0)))


def dead_sensor(server: Server, table: pd.DataFrame) -> None:
    train, test = shuffled_split(table)
    ref = fit(server, train, target="NOX")
    covers = [
        send(server, ref, "evaluate", test.assign(**{sensor: None}))["coverage"]
        for sensor in table.columns.drop("NOX")
    ]
    cover = f"{min(covers):.2f} to {max(covers):.2f}"
    row("Turbine NOx, one sensor dead", "Cover, by sensor", cover)


def rare_class(server: Server, table: pd.DataFrame) -> None:
    ref = fit(server, table, target="y", ignore=["duration"], threshold=0.2)
    recall = {cut["threshold"]: cut["recall"] for cut in test_scores(server, ref)["thresholds"]}
    row("Bank, without duration", "Recall at 0.5; at 0.2", f"{recall[0.5]:.2f}; {recall[0.2]:.2f}")


def drifting(server: Server, table: pd.DataFrame, target: str) -> None:
    """Fits on the first half. In the second, each row is predicted before its label is used."""
    table = table.dropna()
    later = table[len(table) // 2 :]
    first = current = fit(server, table[: len(table) // 2], target=target)
    step, scores = LABEL_EVERY * RECALIBRATE_EVERY, []
    for start in range(0, len(later), step):
        if start:
            current = send(server, first, "recalibrate", later[:start:LABEL_EVERY])["model"]
        scores.append(send(server, current, "evaluate", later[start : start + step]))
    before, blocks = send(server, first, "evaluate", later), pd.DataFrame(scores)
    cover, mse = np.average(blocks[["coverage", "mse"]], axis=0, weights=blocks.rows)
    row(
        f"Drift, {target}",
        "Cover, left alone; recalibrated",
        f"{before['coverage']:.3f}; {cover:.3f}",
    )
    row("", "RMSE, left alone; recalibrated", f"{before['rmse']:.3g}; {mse**0.5:.3g}")


def heartbeat(server: Server, table: pd.DataFrame) -> None:
    components = send(server, fit(server, table, reducer="ica"), "transform", table)["components"]
    energy = np.transpose(components) ** 2 - 1
    echoes = np.array([np.correlate(e, e, "full")[len(e) - 1 :] / (e @ e) for e in energy])[
        :, 70:200
    ]
    beats = 60 * 250 / (70 + echoes.argmax(axis=1)[echoes.max(axis=1) > 0.25])
    row(
        "Foetal ECG, no target",
        "Beats a minute, by component",
        ", ".join(f"{b:.0f}" for b in beats),
    )
