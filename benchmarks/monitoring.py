"""Fault detection, delays, drift, a second instrument, and a year replayed through the log."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import fewdim
from benchmarks.harness import heading, row
from benchmarks.load import COUNTER, KEY, SECONDS, Call
from benchmarks.serving import SPEC, sensors
from tests.library.made import delayed
from tests.support.processes import Server, ok
from tests.support.tutorial import run_tutorial

# Tennessee Eastman's faults 3, 9 and 15 leave no trace in the tags, and are customarily left out.
UNDETECTABLE = (3, 9, 15)
SRU_TRAINING_ROWS = 7000
ANALYTES = ("moisture", "oil", "protein", "starch")
TRANSFER_SAMPLES = 15
SEEDS = range(3)
LOG_TURNS = 20


def run(scratch: Path, data: Path | None) -> None:
    """`data` has the tables in folders of their own, or side by side."""
    heading("Job", "Measure", "Result")
    planted_delays()
    cost_of_lags()
    cost_of_the_log(scratch)
    if data is None:
        print("The other jobs need --data.")
        return

    def find(name: str) -> Path:
        return next(path for folder in (data, data.parent) for path in folder.rglob(name))

    faults(find)
    sru = pd.DataFrame(np.loadtxt(find("SRU_data.txt"), skiprows=1)[:, :6])
    sru.columns = [*(f"flow {n}" for n in range(1, 6)), "H2S"]
    soft_sensor(sru)
    drift(sru)
    second_instrument(*(pd.read_parquet(find(f"corn_{name}.parquet")) for name in ("m5", "mp5")))
    with Server(scratch / "replay") as server:
        printed, old, new = run_tutorial(server, find("AirQualityUCI.csv").parent)
    row("Air quality, the tutorial", "RMSE on later rows: before; after", f"{old:.3g}; {new:.3g}")
    print("", *printed, sep="\n    ")


def faults(find: Callable[[str], Path]) -> None:
    normal, later = (pd.read_csv(find(f"tep_normal{end}.csv")) for end in ("", "_later"))
    faulty = pd.read_parquet(find("tep_faults.parquet"))
    runs = [rows for fault, rows in faulty.groupby("fault") if fault not in UNDETECTABLE]
    textbook = {"reducer": {"type": "pca", "components": 11}}
    for name, spec in {"lags auto": {"lags": "auto"}, "no lags": {}, "pca 11": textbook}.items():
        model = fewdim.fit(normal, **spec)
        false, *found = (np.mean(model.check(rows, top=0)["unusual"]) for rows in (later, *runs))
        result = f"{np.mean(found):.3f}; {false:.3f}"
        row(f"Tennessee Eastman, {name}", "Faults detected; false alarms", result)


def soft_sensor(table: pd.DataFrame) -> None:
    for name, lags, seeds in (("lags auto", "auto", SEEDS), ("no lags", {}, [0])):
        errors = []
        for seed in seeds:
            model = fewdim.fit(table[:SRU_TRAINING_ROWS], target="H2S", lags=lags, seed=seed)
            errors.append(
                fewdim.evaluate(model, table[SRU_TRAINING_ROWS - model.history :])["rmse"]
            )
        row(
            f"SRU H2S, {name}", "RMSE on later rows, by seed", ", ".join(f"{e:.4f}" for e in errors)
        )


def planted_delays() -> None:
    for every in (1, 25):
        hits = []
        for seed in range(20):
            table, delays = delayed(seed, every)
            model = fewdim.fit(table, target="y", lags="auto", reducer="none", network="linear")
            found = {each["column"]: each["delay"] for each in model.description.get("delays", ())}
            hits += [found.get(name) == delay for name, delay in delays.items()]
        row(f"Planted delays, one label in {every}", "Found exactly", f"{sum(hits)} of {len(hits)}")


def cost_of_lags() -> None:
    table, seconds = delayed(0)[0], []
    for count in (1, 10, 100):  # The first only warms up.
        started = time.process_time()
        fewdim.fit(table, target="y", lags={"u*": list(range(count))})
        seconds.append(time.process_time() - started)
    row("Six inputs, 10 and 100 lags", "CPU seconds", f"{seconds[1]:.1f}; {seconds[2]:.1f}")


def drift(table: pd.DataFrame) -> None:
    table = table[:SRU_TRAINING_ROWS]
    model = fewdim.fit(table, target="H2S", reducer="none", network="linear")
    names, rng = [column.name for column in model.inputs], np.random.default_rng(0)

    def drifted(rows: pd.DataFrame) -> list[str]:
        return [each["column"] for each in fewdim.evaluate(model, rows)["drift"] if each["drifted"]]

    for length in (100, 1000):
        starts = rng.integers(len(table) - length, size=40)
        windows = [table[names][start : start + length] for start in starts]
        calm = np.mean([len(drifted(rows)) for rows in windows]) / len(names)
        caught = [
            np.mean(
                [
                    n in drifted(w.assign(**{n: w[n] + by * table[n].std()}))
                    for w in windows
                    for n in names
                ]
            )
            for by in (2, 3)
        ]
        measure = "Columns called drifted; a shift of 2 SD caught; of 3 SD"
        row(f"SRU, windows of {length:,}", measure, "; ".join(f"{x:.0%}" for x in (calm, *caught)))


def second_instrument(first: pd.DataFrame, second: pd.DataFrame) -> None:
    """Each error is over that of a model fitted on all the second instrument's training samples."""
    is_test, ratios = first["set"] == "test", []
    for analyte in ANALYTES:
        columns = [*first.columns.drop(["set", *ANALYTES]), analyte]
        training, there = first[~is_test][columns], second[~is_test][columns]
        old, own = (fewdim.fit(rows, target=analyte) for rows in (training, there))
        added = [there.sample(TRANSFER_SAMPLES, random_state=seed) for seed in SEEDS]
        models = [own, old, *(fewdim.refit(old, training, rows).model for rows in added)]
        errors = np.array([fewdim.evaluate(m, second[is_test])["rmse"] for m in models])
        ratios.append(errors[1:] / errors[0])
    alone, *refitted = gmean(ratios)
    result = f"{alone:.2f}; {', '.join(f'{each:.2f}' for each in refitted)}"
    row("Corn, m5 to mp5", "Error ratio: as it is; with 15 samples, three draws", result)


def cost_of_the_log(scratch: Path) -> None:
    """Two servers take turns. The CPU time of all their processes counts, between turns too.

    Requests a second flatter the log a little, since its files are partly written after its turn.
    """
    table = sensors(4000)
    own = {"sample": f"A-{COUNTER}", "time": f"2024-03-01T14:30:00.{COUNTER}"}
    sent = table.drop(columns="y")[:1].assign(**own)
    with (
        Server(scratch / "plain", api_key=KEY, slots=1) as plain,
        Server(scratch / "logged", api_key=KEY, slots=1) as logged,
    ):
        servers, body = (plain, logged), {"rows": sent.to_dict("records")}
        for server in servers:
            server.fit(name="m", dataset=server.upload(table), **SPEC)
        ok(logged.http.put("/models/m/log", json={"key": "sample"}))
        calls = [Call(f"{server.url}/models/m/predict", body) for server in servers]
        for call in calls:
            call.once()
        ok(logged.http.get("/models/m/status"))  # This starts the processes that read and write.

        before = np.array(list(map(_cpu_seconds, servers)))
        rates = [[call.load(scratch, 32).rate for call in calls] for _ in range(LOG_TURNS)]
        dropped = ok(logged.http.get("/models/m/log"))["dropped"]
        spent = np.array(list(map(_cpu_seconds, servers))) - before
    without, with_log = 1e6 * spent / (SECONDS * np.sum(rates, axis=0))
    row(
        "One row, 32 connections",
        "CPU µs a request: unlogged; logged. Throughput lost; rows dropped",
        f"{without:.0f}; {with_log:.0f}. {1 - without / with_log:.1%}; {dropped}",
    )
    without, with_log = np.mean(rates, axis=0)
    result = f"{without:,.0f}; {with_log:,.0f}. {1 - with_log / without:.1%}"
    row("", "Requests a second: unlogged; logged. Lost", result)


def _cpu_seconds(server: Server) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in server.family())
