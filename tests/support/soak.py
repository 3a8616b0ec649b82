"""Mixed load on an API and workers that keep being killed, and an audit of what is left."""

import io
import itertools
import random
import signal
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import get_args

import httpx
import pandas as pd
import psutil

from fewdim_service.schemas import JobKind
from tests.support.processes import PATIENCE, ok, until
from tests.support.samples import INPUTS, ROWS, SIZE, parts

VICTIMS = ("api", "worker", "fit", "all")
_TABLE = parts(60)
_JOBS_AT_ONCE = 3
_NAME = "first"


def job_requests(dataset, more):
    """The route and body of each kind of job. They are small, so that many kills hit their ends."""
    size = {"dataset": dataset, "target": "size", "features": INPUTS}
    fit = size | {"validation": "holdout"}
    grid = {"reducers": ["pca"], "components": [2, 3], "networks": ["linear", "rbf"], "repeats": 2}
    return {
        "fixed": ("/fits", {"name": "fixed", **fit, **SIZE}),
        "scoring": ("/scorings", {"model": _NAME, "dataset": dataset}),
        "sweep": ("/sweeps", size | grid),
        "refit": (f"/models/{_NAME}/refit", {"name": "refit", "add": more, "promote": "live"}),
        "no-target": ("/fits", {"name": "no-target", "dataset": dataset, "features": INPUTS}),
        "refit-from-log": (f"/models/{_NAME}/refit", {"name": "refit-from-log", "add": "log"}),
        "search": ("/fits", {"name": "search", "effort": "quick", **fit}),
    }


class Soak:
    def __init__(self, api, workers, seed=0):
        self.counts = Counter()
        self._api, self._workers = api, workers
        self._random = random.Random(seed)
        self._is_over = False
        self._dataset = api.upload(_TABLE)
        self._requests = job_requests(self._dataset, api.upload(parts(20, seed=1)))
        self._turns = itertools.cycle(self._requests)
        first = api.run(name=_NAME, dataset=self._dataset, validation="holdout", **SIZE)
        # What the server has said: each job's kind and outcome, and the rows of each data set.
        self._kinds, self._outcomes, self._rows = {first["id"]: "fixed"}, {first["id"]: first}, {}
        ok(api.http.put(f"/models/{_NAME}/log", json={"key": "tag"}))
        self._answer = api.predict(_NAME, ROWS)
        self._labels, self._recalibrations = set(), set()
        self._http = httpx.Client(timeout=120, trust_env=False)
        self._label(0)

    def run(self, victims, pause):
        """Each kill comes up to `pause` seconds after a job has ended, to hit real work."""
        loads = [(self._predict, 0), (self._upload, 2), (self._label, 10)]
        loads += [(self._run_job, 0)] * _JOBS_AT_ONCE
        with closing(self._http), ThreadPoolExecutor(len(loads)) as threads:
            running = [threads.submit(self._repeat, *load) for load in loads]
            try:
                for victim in victims:
                    if not self._wait_for_jobs(1):
                        break
                    time.sleep(self._random.uniform(0, pause))
                    self._kill(victim)
                while set(self._kinds.values()) < set(self._requests) and self._wait_for_jobs(1):
                    pass
            finally:
                self._is_over = True
            for load in running:
                load.result()

    def audit(self):
        """Raises unless every job ended once, and all that was accepted is there and whole."""
        self._audit_jobs()
        self._audit_models()
        datasets = {dataset["id"]: dataset["rows"] for dataset in self._listed("datasets")}
        for id, rows in datasets.items():
            page = ok(self._api.http.get(f"/datasets/{id}/rows?offset={rows - 1}"))
            assert len(page["rows"]) == 1
        assert {id: datasets.get(id) for id in self._rows} == self._rows
        logged = self._table(f"/models/{_NAME}/log/rows")
        assert self._labels <= set(logged.dropna(subset="actual_size")["key"])
        self.counts.update({"data sets read back": len(datasets), "rows in the log": len(logged)})

    def _audit_jobs(self):
        jobs = self._listed("jobs")
        assert {job["id"]: job for job in jobs} == self._outcomes
        assert {job["kind"] for job in jobs} == set(get_args(JobKind))
        for job in jobs:
            # Only three kills in a row of the same task's process may fail a job.
            assert job["status"] == "succeeded" or "died 3 times" in job["error"], job
            if (job["kind"], job["status"]) == ("scoring", "succeeded"):
                assert len(self._table(f"/jobs/{job['id']}/result")) == len(_TABLE)
            self.counts[f"jobs {job['status']}: {self._kinds[job['id']]}"] += 1

    def _audit_models(self):
        models, answers = self._listed("models"), defaultdict(list)
        fits = [j for j in self._outcomes.values() if (j["kind"], j["error"]) == ("fit", None)]
        assert sorted((m["job"], m["ref"]) for m in models if m["job"]) == sorted(
            (job["id"], job["model"]) for job in fits
        )
        assert self._recalibrations <= {model["ref"] for model in models}
        for model in models:
            route = "check" if model["task"] == "transform" else "predict"
            answer = ok(self._api.http.post(f"/models/{model['ref']}/{route}", json=ROWS))
            answers[model["name"]].append(answer | {"model": None})
        del answers["refit-from-log"]  # The log grows. Any other request must give one model.
        for name, (first, *others) in answers.items():
            assert all(other == first for other in others), name
        self.counts["models read back"] = len(models)

    def _kill(self, victim):
        is_busy = ok(self._api.http.get("/jobs?status=running"))["total"] > 0
        self.counts.update({f"kills of {victim}": 1, "kills while a job ran": int(is_busy)})
        worker = self._random.choice(self._workers)
        if victim == "fit":
            with suppress(psutil.NoSuchProcess):
                self._random.choice(until(worker.slots)).kill()
            return
        commands = {"api": [self._api], "worker": [worker], "all": [*self._workers, self._api]}
        for command in commands[victim]:
            command.process.kill()
        for command in commands[victim]:
            command.stop(signal.SIGKILL)
        for command in commands[victim]:
            command.start()

    def _wait_for_jobs(self, count):
        """False if the run is over before so many more have ended."""
        goal = len(self._outcomes) + count
        until(lambda: self._is_over or len(self._outcomes) >= goal, PATIENCE * max(count, 1))
        return not self._is_over

    def _repeat(self, load, jobs_between):
        """A load that fails ends the run. On a clock, loads would starve a busy machine's fits."""
        try:
            for round in itertools.takewhile(lambda _: not self._is_over, itertools.count(1)):
                load(round)
                self._wait_for_jobs(jobs_between)
        finally:
            self._is_over = True

    def _call(self, method, path, **request):
        """As a careful client does, it tries again when the connection breaks."""

        def attempt():
            with suppress(httpx.TransportError):
                return self._http.request(method, self._api.url + path, **request)
            time.sleep(0.2)
            return None

        return until(attempt)

    def _upload(self, round):
        id = ok(self._call("POST", "/datasets", content=parts(60, round).to_csv(index=False)))["id"]
        both = ok(self._call("POST", f"/datasets/{id}/derive", json={"append": self._dataset}))
        assert self._call("DELETE", f"/datasets/{id}").status_code in (204, 404)  # 404 on a retry.
        self._rows |= {id: None, both["id"]: 120}
        self.counts["uploads, each with a derived data set and a delete"] += 1

    def _predict(self, _):
        reply = self._call("POST", f"/models/{_NAME}/predict", json={"rows": ROWS})
        assert ok(reply) == self._answer
        self.counts["predictions"] += 1
        time.sleep(0.2)

    def _label(self, round):
        """A kill may lose the last seconds of a log, but no row that a label has been joined to."""
        rows = parts(5, 1000 + round).to_dict("records")

        def is_joined():
            ok(self._call("POST", f"/models/{_NAME}/predict", json=rows))
            return ok(self._call("POST", f"/models/{_NAME}/labels", json=rows))["matched"] == 5

        until(is_joined)
        self._labels |= {row["tag"] for row in rows}
        path, body = f"/models/{_NAME}/recalibrate?name=recalibrated", {"dataset": self._dataset}
        self._recalibrations.add(ok(self._call("POST", path, json=body))["model"])
        self.counts.update({"labels": len(rows), "recalibrations": 1})

    def _run_job(self, _):
        kind, key = next(self._turns), {"idempotency-key": random.randbytes(8).hex()}
        route, body = self._requests[kind]
        id = ok(self._call("POST", route, json=body, headers=key))["id"]
        self._kinds[id] = kind

        def outcome():
            job = ok(self._call("GET", f"/jobs/{id}?wait=10"))
            return job["status"] not in ("queued", "running") and job

        self._outcomes[id] = until(outcome, 1200)

    def _listed(self, kind):
        found = []
        while page := ok(self._api.http.get(f"/{kind}", params={"offset": len(found)}))[kind]:
            found += page
        return found

    def _table(self, path):
        reply = self._api.http.get(path, params={"format": "parquet"}).raise_for_status()
        return pd.read_parquet(io.BytesIO(reply.content))
