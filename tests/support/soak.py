"""Mixed load on an API and workers that keep being killed, and an audit of what is left."""

import io
import itertools
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pandas as pd
import psutil
import pytest

from tests.support.processes import ok, until
from tests.support.samples import INPUTS, ROWS, SIZE, parts

VICTIMS = ("api", "worker", "fit", "all")
_SWEEP = {"target": "size", "features": INPUTS, "reducers": ["pca"], "components": [2, 3, 4]}
_SWEEP |= {"networks": ["linear", "rbf"], "repeats": 2}
_JOBS_AT_ONCE = 4
_MOST_ROUNDS = 100_000


class Soak:
    def __init__(self, api, workers, seed=0):
        self.counts = Counter()
        self._api, self._workers = api, workers
        self._random = random.Random(seed)
        self._is_over = False
        self._outcomes = {}
        self._dataset = api.upload(parts())
        self._model = api.fit(name="first", dataset=self._dataset, **SIZE)
        self._answer = api.predict(self._model, ROWS)

    def run(self, victims, pause):
        """Each kill comes up to `pause` seconds after a job has ended, to hit real work."""
        loads = [self._upload, self._predict, *[self._run_job] * _JOBS_AT_ONCE]
        with (
            httpx.Client(timeout=60, trust_env=False) as self._http,
            ThreadPoolExecutor(len(loads)) as threads,
        ):
            running = [threads.submit(self._repeat, load) for load in loads]
            try:
                for victim in victims:
                    ended = len(self._outcomes)
                    until(lambda ended=ended: len(self._outcomes) > ended)
                    time.sleep(self._random.uniform(0, pause))
                    self._kill(victim)
            finally:
                self._is_over = True
            for load in running:
                load.result()

    def audit(self):
        """Raises unless every job ended once, and all that can be seen is whole."""
        jobs, models, datasets = map(self._listed, ("jobs", "models", "datasets"))
        first = next(model["job"] for model in models if model["ref"] == self._model)
        assert {job["id"]: job for job in jobs if job["id"] != first} == self._outcomes
        fits = [job for job in jobs if (job["kind"], job["status"]) == ("fit", "succeeded")]
        assert sorted((m["job"], m["ref"]) for m in models) == sorted(
            (job["id"], job["model"]) for job in fits
        )
        for model in models:
            predictions = self._api.predict(model["ref"], ROWS)["predictions"]
            assert predictions == pytest.approx(self._answer["predictions"])
        for dataset in datasets:
            page = ok(self._api.http.get(f"/datasets/{dataset['id']}/rows?limit=1000"))
            assert len(page["rows"]) == len(parts())
        for job in jobs:
            # Only three kills in a row of the same task's process may fail a job.
            assert job["status"] == "succeeded" or "died 3 times" in job["error"], job
            if (job["kind"], job["status"]) == ("scoring", "succeeded"):
                scores = self._api.http.get(f"/jobs/{job['id']}/result?format=parquet").content
                assert len(pd.read_parquet(io.BytesIO(scores))) == len(parts())
        self.counts.update(f"{job['kind']}s {job['status']}" for job in self._outcomes.values())
        self.counts.update({"models read back": len(models), "data sets read back": len(datasets)})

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

    def _repeat(self, load):
        for round in itertools.takewhile(lambda _: not self._is_over, range(_MOST_ROUNDS)):
            load(round)
            time.sleep(0.1)

    def _call(self, method, path, **request):
        """As a careful client does, it tries again when the connection breaks."""

        def attempt():
            with suppress(httpx.TransportError):
                return self._http.request(method, self._api.url + path, **request)

        return until(attempt)

    def _upload(self, round):
        csv = parts(seed=round).to_csv(index=False)
        id = ok(self._call("POST", "/datasets", content=csv))["id"]
        assert ok(self._call("GET", f"/datasets/{id}"))["rows"] == len(parts())
        if round % 2:  # A retry finds it gone.
            assert self._call("DELETE", f"/datasets/{id}").status_code in (204, 404)
        self.counts["uploads"] += 1
        time.sleep(0.5)

    def _predict(self, _):
        reply = self._call("POST", f"/models/{self._model}/predict", json={"rows": ROWS})
        assert ok(reply) == self._answer
        self.counts["predictions"] += 1

    def _run_job(self, _):
        fit = "/fits", {"name": "soak", **SIZE}
        route, body = random.choice(
            [fit, fit, ("/sweeps", _SWEEP), ("/scorings", {"model": self._model})]
        )
        body, key = (
            body | {"dataset": self._dataset},
            {"idempotency-key": random.randbytes(8).hex()},
        )
        id = ok(self._call("POST", route, json=body, headers=key))["id"]

        def outcome():
            job = ok(self._call("GET", f"/jobs/{id}?wait=10"))
            return job["status"] not in ("queued", "running") and job

        self._outcomes[id] = until(outcome)

    def _listed(self, kind):
        found = []
        while page := ok(self._api.http.get(f"/{kind}", params={"offset": len(found)}))[kind]:
            found += page
        return found
