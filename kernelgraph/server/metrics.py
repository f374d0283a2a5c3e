"""Prometheus metrics, summed over the workers of one server."""

import os
import time
from collections.abc import Iterator
from datetime import datetime
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)
from strawberry.extensions import SchemaExtension
from strawberry.types.graphql import OperationType

from kernelgraph.catalog.common.times import now

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Histogram(
            "kernelgraph_request_seconds",
            "Time to the start of a reply.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._by_label: dict[tuple[str, int], Histogram] = {}
        self.cache_hits = Counter(
            "kernelgraph_response_cache_hits", "Replies from the cache.", registry=registry
        )
        self.cache_misses = Counter(
            "kernelgraph_response_cache_misses", "Anonymous reads not in it.", registry=registry
        )
        self.subscribers = Gauge(
            "kernelgraph_subscribers",
            "Open subscriptions.",
            multiprocess_mode="livesum",
            registry=registry,
        )
        operations = Histogram(
            "kernelgraph_operation_seconds",
            "Time to execute a query or a mutation, on any transport.",
            ["type"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.operations_of = cache(operations.labels)  # Finding a label is slow.
        self._event_lag = Histogram(
            "kernelgraph_event_lag_seconds",
            "From the start of a write until this server has seen it.",
            buckets=_SECONDS,
            registry=registry,
        )

    def time_request(self, route: str, status: int, seconds: float) -> None:
        if (route, status) not in self._by_label:
            self._by_label[route, status] = self._requests.labels(route, status)
        self._by_label[route, status].observe(seconds)

    def note_write(self, began_at: datetime) -> None:
        self._event_lag.observe(max((now() - began_at).total_seconds(), 0))

    def exposition(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry)


class MeasureOperations(SchemaExtension):
    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._subscribed = metrics, False

    def on_operation(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._subscribed:
                self._metrics.subscribers.dec()

    def on_execute(self) -> Iterator[None]:
        kind = self.execution_context.operation_type
        if kind is OperationType.SUBSCRIPTION:
            self._subscribed = True
            self._metrics.subscribers.inc()
            yield
        else:
            started = time.perf_counter()
            try:
                yield
            finally:
                self._metrics.operations_of(kind.value).observe(time.perf_counter() - started)


def forget_worker(pid: int) -> None:
    """Takes a dead worker's subscribers out of the sum."""
    multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]
