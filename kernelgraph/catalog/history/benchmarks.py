"""Says when two comparison groups hold one benchmark, so that its history goes on across them.

Its software may have been upgraded, or its owner may have renamed it. Its name may have passed to
another operation, as when the catalog was imported. Or a driver may have reserved more memory.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar

import orjson

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.series import name_key
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.environments import Environment, same_memory
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.workloads import Workload

K = TypeVar("K", bound=Hashable)
_SPOKEN = {"cudaToolkit": "CUDA", "operatingSystem": "OS", "pytorch": "PyTorch"}
_MOST_SHOWN = 3


def names_of(operation: Operation) -> set[str]:
    """The names by which a file may have meant it."""
    if name := operation.only_name:
        return {name}  # Its slug is no such name: `a+b` and `a-b` have the same one.
    return {
        spelling
        for name in (operation.slug, *operation.aliases)
        for spelling in (name, slugify(name))
    }


class _Machine(NamedTuple):
    """An environment, parted into what a series must keep and what may change."""

    fixed: bytes
    memory: int | None
    software: Mapping[str, str]


@lru_cache(256)
def _machine(environment: Environment) -> _Machine:
    spec, shown = environment.json()["spec"], environment.shown.spec
    memory = spec["hardware"].pop("memoryBytes", None)
    spec["hardware"]["product"] = gpus.identity(spec["hardware"]["product"])
    fixed = orjson.dumps([spec["hardware"], spec.get("settings")], option=orjson.OPT_SORT_KEYS)
    image = {"image": short(shown.image_digest)} if shown.image_digest else {}
    return _Machine(fixed, memory, names.software_versions(shown.software) | image)


@dataclass(frozen=True, kw_only=True, eq=False)
class Benchmark:
    """A kernel of a project, with the documents that say what its runs in one group measured."""

    project: str
    implementation: str  # its name
    operation: Operation
    workload: Workload
    environment: Environment
    protocol: str
    metric_key: str

    @cached_property
    def names(self) -> set[str]:
        return names_of(self.operation)

    @cached_property
    def code(self) -> str:
        return name_key(self.project, self.implementation)

    @cached_property
    def conditions(self) -> Hashable:
        """All that neither an upgrade nor a rename changes."""
        shape = frozenset(names.parameters(self.workload).items())
        return shape, self.protocol, self.metric_key, _machine(self.environment).fixed

    @property
    def software(self) -> Hashable:
        return frozenset(_machine(self.environment).software.items())

    @property
    def case_name(self) -> str:
        label = names.workload_label(self.workload)
        return names.case_name(self.operation, label, self.environment.gpu)

    def keys(self, renames: Renames) -> list[Hashable]:
        """Two benchmarks of which one may follow the other share one of these."""
        code = renames.of_code(self.code)
        return [(code, renames.of(name), self.conditions) for name in sorted(self.names)]

    def may_follow(self, other: "Benchmark") -> bool:
        """For two that share a key."""
        if not same_memory(*(_machine(each.environment).memory for each in (self, other))):
            return False
        ours, theirs = self.operation, other.operation
        if ours.id == theirs.id or self.workload.suite or other.workload.suite:
            return self.workload.id == other.workload.id
        if ours.only_name or theirs.only_name:
            return True
        return ours.inputs == theirs.inputs and _case(self.workload) == _case(other.workload)

    def changes_since(self, old: "Benchmark") -> list[str]:
        """What was upgraded or renamed. With none, the two are the same to a reader."""
        was, now = (_machine(each.environment).software for each in (old, self))
        found = [
            f"{_SPOKEN.get(name, name)} {was.get(name, 'none')} → {now.get(name, 'none')}"
            for name in now.keys() | was.keys()
            if was.get(name) != now.get(name)
        ]
        found.sort(key=lambda each: ("none" in each.split(), each))
        if self.names.isdisjoint(old.names):
            found.insert(0, f"renamed from {old.operation.heading}")
        elif self.code != old.code:
            found.insert(0, f"renamed from {old.implementation}")
        return found

    @cached_property
    def versions(self) -> list[int]:
        """Sorts the benchmarks of a matrix from that with the oldest software."""
        software = _machine(self.environment).software
        numbers = (re.findall(r"[0-9]{1,18}", software[name]) for name in sorted(software))
        return [int(number) for each in numbers for number in each]

    def transition_from(self, old: "Benchmark") -> str | None:
        found = self.changes_since(old)
        more = [f"and {len(found) - _MOST_SHOWN} more"] if found[_MOST_SHOWN:] else []
        return cut(", ".join(found[:_MOST_SHOWN] + more), LONGEST_LABEL) or None


def _case(workload: Workload) -> object:
    return workload.json()["spec"] | {"operationSpecDigest": None}


def successions(
    old: Mapping[K, Benchmark], new: Mapping[K, Benchmark], renames: Renames
) -> Iterator[tuple[K, K]]:
    """Each new one with each old one that it may follow."""
    by_key = defaultdict[Hashable, list[K]](list)
    for id, benchmark in old.items():
        for key in benchmark.keys(renames):
            by_key[key].append(id)
    for id, benchmark in new.items():
        for other in dict.fromkeys(each for key in benchmark.keys(renames) for each in by_key[key]):
            if benchmark.may_follow(old[other]):
                yield id, other


def nearest_pairs(
    old: Mapping[K, Benchmark], new: Mapping[K, Benchmark], possible: Iterable[tuple[K, K]]
) -> dict[K, K]:
    """Gives each new one its own old one, beginning with the two that differ least.

    Of several that differ alike, the newest software goes first, and replaces the newest below it.
    So where a matrix of environments is upgraded, it keeps its order.
    """
    ordered = sorted(possible, key=lambda p: (new[p[0]].versions, old[p[1]].versions), reverse=True)
    ordered.sort(key=lambda pair: _distance(new[pair[0]], old[pair[1]]))
    pairs: dict[K, K] = {}
    taken = set[K]()
    for id, other in ordered:
        if id not in pairs and other not in taken:
            pairs[id] = other
            taken.add(other)
    return pairs


def _distance(new: Benchmark, old: Benchmark) -> tuple[int, bool]:
    return len(new.changes_since(old)), new.versions < old.versions
