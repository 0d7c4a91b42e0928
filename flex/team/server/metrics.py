"""One replica's counters, for Prometheus. They name no person, workspace or record."""

import time
from collections.abc import Iterator

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

BUCKET_SECONDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)

# Otherwise each counter brings a second series, with the time of its first use.
prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics:
    content_type = "text/plain; version=0.0.4"

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        self._requests = Counter("flex_team_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "flex_team_request_seconds", "Time to answer.", ["route"], buckets=BUCKET_SECONDS, registry=registry
        )
        self._writes = Counter("flex_team_writes", "Writes pushed.", ["outcome"], registry=registry)
        self.listeners = Gauge("flex_team_listeners", "Open event streams.", registry=registry)
        registry.register(_CpuTime())

    def count_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_write(self, outcome: str) -> None:
        self._writes.labels(outcome).inc()

    def text(self) -> str:
        return prometheus_client.generate_latest(self._registry).decode()


class _CpuTime(Collector):
    """The library's own process collector works only on Linux."""

    def collect(self) -> Iterator[CounterMetricFamily]:
        yield CounterMetricFamily("process_cpu_seconds", "CPU time used.", value=time.process_time())
