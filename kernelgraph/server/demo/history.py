"""A made-up project for the demo, with one regression to find, an upgrade and a branch."""

import hashlib
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.publishing.batch import Place
from kernelgraph.catalog.runs.manifests.environment import Software
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.sources.building import builders, hardware
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.building.results import Result, measured
from kernelgraph.sources.reading import Found, Reading

PROJECT = "made-up-kernels"
_COMMITS, _NOISE = 48, 0.015
_FIRST_DAY = datetime(2026, 6, 1, 9, tzinfo=UTC)
# Each benchmark's first time in microseconds, and the commits that multiply it from there on.
_BENCHMARKS = {
    "softmax": (18.4, {31: 1.12, _COMMITS: 0.87}),
    "transpose": (42.0, {14: 0.8}),
    "scan": (7.3, {}),
}
_SPIKE = ("scan", 22)  # One slow measurement, which is no change.
_UPGRADE, _TAGS = 14, {10: ("v1.0",), 40: ("v1.1",)}
_BRANCH = "faster-softmax"  # Its one commit comes last, and takes that regression back.


def made_up_history(protocol: Protocol) -> Iterator[Found]:
    reading, chance = Reading(), random.Random(1)
    for name, (level, steps) in _BENCHMARKS.items():
        operation = builders.named_operation(f"Made-up {name}")
        for number in range(_COMMITS + 1):
            level *= steps.get(number, 1)
            branch = "main" if number < _COMMITS else _BRANCH
            software = Software(cuda_toolkit="12.8" if number < _UPGRADE else "13.0")
            time = level * chance.gauss(1, _NOISE) * (1.3 if (name, number) == _SPIKE else 1)
            at = _FIRST_DAY + timedelta(days=number)
            sha = hashlib.sha256(f"made-up {number}".encode()).hexdigest()[:40]
            yield from Result(
                operation=operation,
                workload=builders.case(operation, Parameters.of({"n": 4096})),
                protocol=protocol,
                environment=builders.environment(hardware.named("H100"), software),
                entrant=builders.named_entrant("made-up kernels", operation),
                observed_at=at,
                measured=measured(time, "us", "median"),
                commit=Commit(sha, (branch,), at, quiet=True, tags=_TAGS.get(number, ())),
                labels={"made_up": "true"},
            ).documents(Place("demo"), reading)
