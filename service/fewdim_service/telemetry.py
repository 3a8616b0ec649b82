"""Prometheus metrics. With several API processes, any one of them reports the sum of all."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric, SummaryMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from fewdim.reports.logs import Status

_OWN = CollectorRegistry()
_SECONDS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)

_requests = Counter(
    "fewdim_requests", "Requests answered.", ["method", "route", "status"], registry=_OWN
)
_latency = Histogram(
    "fewdim_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=_OWN
)
_rows = Counter("fewdim_rows", "Rows given to a model.", ["model"], registry=_OWN)
_unusual = Counter("fewdim_unusual_rows", "Rows flagged as unusual.", ["model"], registry=_OWN)
_dropped = Counter("fewdim_log_dropped_rows", "Rows that a log lost.", ["model"], registry=_OWN)

# What each gauge of a log shows, by the figure's name in a status.
_LIVE = {
    "rows": "Logged rows.",
    "unusual_rate": "The share of logged rows that were unusual.",
    "drifted_columns": "Columns that have drifted.",
    "labelled_rows": "Logged rows that have a label.",
    "rmse": "Root mean squared error on labelled rows.",
    "mae": "Mean absolute error on labelled rows.",
    "bias": "Mean of prediction minus label.",
    "coverage": "The share of labels inside their intervals.",
    "accuracy": "The share of labels that were predicted.",
    "log_loss": "Log loss on labelled rows.",
}
# By period and name.
LiveFigures = dict[str, dict[str, float]]

# Finding a series by its labels costs more than counting in it.
_requests_of = cache(_requests.labels)
_latency_of = cache(_latency.labels)
_rows_of = cache(_rows.labels)
_unusual_of = cache(_unusual.labels)


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    _requests_of(method, route, status).inc()
    _latency_of(route).observe(seconds)


def count_rows(model: str, rows: int, unusual: int) -> None:
    _rows_of(model).inc(rows)
    series = _unusual_of(model)  # It exists from the first row on.
    if unusual:
        series.inc(unusual)


def count_dropped(model: str, rows: int) -> None:
    _dropped.labels(model).inc(rows)


def live_figures(status: Status) -> LiveFigures:
    """Over the whole log, and in its latest period. Scores are of the latest that has labels."""

    def figures(
        span: Mapping[str, Any], drifted: int, scores: Mapping[str, Any]
    ) -> dict[str, float]:
        counts = {"drifted_columns": drifted, "labelled_rows": scores["rows"]}
        found = {**scores, **span, **counts}
        return {name: found[name] for name in _LIVE if found.get(name) is not None}

    drifted = sum(column["drifted"] for column in status["drift"])
    live = {"all": figures(status, drifted, status["labelled"])}
    if periods := status["periods"]:
        scored = next((p for p in reversed(periods) if p["labelled"]["rows"]), periods[-1])
        live["latest"] = figures(periods[-1], len(periods[-1]["drifted"]), scored["labelled"])
    return live


@dataclass
class DeploymentFigures(Collector):
    """Taken from the database, so they cover every machine."""

    counts: Sequence[Sequence[Any]]
    totals: Sequence[Sequence[Any]]
    workers: int
    undeleted_files: int
    live: Mapping[str, LiveFigures]  # by model

    def collect(self) -> Iterator[Metric]:
        jobs = GaugeMetricFamily("fewdim_jobs", "Jobs on record.", labels=["kind", "status"])
        for kind, status, count in self.counts:
            jobs.add_metric([kind, status], count)
        time = SummaryMetricFamily(
            "fewdim_job_seconds", "Running time of jobs that ended.", labels=["kind", "status"]
        )
        for kind, status, count, seconds in self.totals:
            time.add_metric([kind, status], count, seconds)
        queued = sum(count for _, status, count in self.counts if status == "queued")
        yield from (jobs, time)
        yield GaugeMetricFamily("fewdim_queue_depth", "Jobs waiting to start.", queued)
        yield GaugeMetricFamily("fewdim_workers", "Workers heard from lately.", self.workers)
        yield GaugeMetricFamily(
            "fewdim_undeleted_files", "Files whose delete has not yet worked.", self.undeleted_files
        )
        for name, meaning in _LIVE.items():
            gauge = GaugeMetricFamily(f"fewdim_live_{name}", meaning, labels=["model", "period"])
            for model, periods in self.live.items():
                for period, figures in periods.items():
                    if name in figures:
                        gauge.add_metric([model, period], figures[name])
            yield gauge


def render(*others: Collector) -> bytes:
    shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
    own = MultiProcessCollector(None) if shared else _OWN  # type: ignore[no-untyped-call]
    return b"".join(generate_latest(collector) for collector in (own, *others))
