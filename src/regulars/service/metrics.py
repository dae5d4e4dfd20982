"""Prometheus metrics. With several workers they are shared through files, so any worker reports them all."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.05, 0.25, 1, 5)


class Metrics:
    """No label holds anything that a caller wrote."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"regulars_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"regulars_{name}", meaning, registry=registry, multiprocess_mode="mostrecent")

        seconds = Histogram(
            "regulars_request_seconds", "Time to answer", ["route", "status"], registry=registry, buckets=_BUCKETS
        )
        self.requests = cache(seconds.labels)
        self.replies = cache(counter("replies", "Replies, by the model that answered", "model").labels)
        self.events = counter("events", "New events committed")
        self.impressions = counter("impressions", "Impressions written")
        self.dropped = counter("impressions_dropped", "Impressions lost while the ledger was down")
        self.ledger_up = gauge("ledger_up", "Whether the ledger can be read and written")
        self.build = gauge("build", "The number of the build being served")
        self.update_refused = gauge("update_refused", "Whether a newer build or settings file was refused")

    def text(self) -> bytes:
        """Prometheus's text format."""
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        MultiProcessCollector(everyone := CollectorRegistry())
        return generate_latest(everyone)
