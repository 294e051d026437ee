"""Prometheus metrics. With several API processes, `cara serve` gives them a folder in which to add up."""

import os
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from app.db.tables import jobs, models, now, service

_OWN = CollectorRegistry()
LATENCY = Histogram(
    "cara_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=_OWN,
)
_CACHE = Counter("cara_state_cache", "States found in the cache, or replayed.", ["result"], registry=_OWN)
CACHE_HITS = _CACHE.labels("hit")
CACHE_MISSES = _CACHE.labels("miss")
_ANSWERS = Counter("cara_recommendations", "Recommendations, by what ranked them.", ["source"], registry=_OWN)
ANSWERS = {source: _ANSWERS.labels(source) for source in ("model", "fallback")}
UNLOGGED = Counter("cara_answers_unlogged", "Answers left out of the log because its buffer was full.", registry=_OWN)
BACKGROUND_FAILURES = Counter(
    "cara_background_failures", "Failures of work that no request waits for.", ["task"], registry=_OWN
)


class _Fixed(Collector):
    def __init__(self, gauges: list[GaugeMetricFamily]) -> None:
        self.gauges = gauges

    def collect(self) -> Iterator[GaugeMetricFamily]:
        return iter(self.gauges)


def stored_gauges(connection: Connection) -> list[GaugeMetricFamily]:
    age = GaugeMetricFamily(
        "cara_model_age_seconds", "Time since the active version's weights were trained.", labels=["version"]
    )
    active = select(models.c.version, func.coalesce(models.c.trained, models.c.created)).join_from(models, service)
    for version, trained in connection.execute(active):
        age.add_metric([version], (now() - trained) / 1e6)
    by_status = GaugeMetricFamily("cara_jobs", "Training jobs.", labels=["status"])
    counts = dict(connection.execute(select(jobs.c.status, func.count()).group_by(jobs.c.status)).all())
    for status in ("queued", "running", "succeeded", "failed", "cancelled"):
        by_status.add_metric([status], counts.get(status, 0))
    return [age, by_status]


def exposition(gauges: list[GaugeMetricFamily]) -> bytes:
    registry = _OWN
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry) + generate_latest(_Fixed(gauges))
