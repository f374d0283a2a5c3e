"""A made-up project for the demo, with one regression to find."""

import hashlib
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.publishing.batch import Place
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, hardware
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Result, measured
from kernelgraph.sources.reading import Found, Reading

PROJECT = "made-up-kernels"
_COMMITS, _NOISE = 48, 0.015
_FIRST_DAY = datetime(2026, 6, 1, 9, tzinfo=UTC)
# Each benchmark's first time in microseconds, and the commits that multiply it from there on.
_BENCHMARKS = {"softmax": (18.4, {31: 1.12}), "transpose": (42.0, {14: 0.8}), "scan": (7.3, {})}
_SPIKE = ("scan", 22)  # One slow measurement, which is no change.


def made_up_history(protocol: Protocol) -> Iterator[Found]:
    reading, chance = Reading(), random.Random(1)
    for name, (level, steps) in _BENCHMARKS.items():
        operation = builders.named_operation(f"Made-up {name}")
        for number in range(_COMMITS):
            level *= steps.get(number, 1)
            time = level * chance.gauss(1, _NOISE) * (1.3 if (name, number) == _SPIKE else 1)
            at = _FIRST_DAY + timedelta(days=number)
            sha = hashlib.sha256(f"made-up {number}".encode()).hexdigest()[:40]
            yield from Result(
                operation=operation,
                workload=builders.case(operation, Parameters.of({"n": 4096})),
                protocol=protocol,
                environment=builders.environment(hardware.named("H100")),
                entrant=builders.named_entrant("made-up kernels", operation),
                observed_at=at,
                measured=measured(time, "us", "median"),
                commit=Commit(sha, ("main",), at, quiet=True),
                labels={"made_up": "true"},
            ).documents(Place("demo"), reading)
