"""Says when two comparison groups hold one benchmark, so that its series goes on across them.

An operation's name may have passed to another operation between two commits, as when the catalog
was imported. Or a driver may have reserved more of a GPU's memory.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history.series import name_key
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.workloads import Workload


def names_of(operation: Operation) -> set[str]:
    """The names by which a file may have meant it."""
    if name := operation.only_name:
        return {name}  # Its slug is no such name: `a+b` and `a-b` have the same one.
    return {
        spelling
        for name in (operation.slug, *operation.aliases)
        for spelling in (name, slugify(name))
    }


@dataclass(frozen=True)
class Benchmark:
    """A group, with the documents that say what its runs measured."""

    group: Group
    operation: Operation
    workload: Workload
    environment: Environment

    @cached_property
    def keys(self) -> list[Hashable]:
        """Two benchmarks that are the same share one of these."""
        shape = frozenset(names.parameters(self.workload).items())
        how = self.group.protocol, self.group.metric_key
        return [(name, shape, how) for name in sorted(names_of(self.operation))]

    def is_same_as(self, other: "Benchmark") -> bool:
        """For two that share a key."""
        if not self.environment.same_but_for_reserve(other.environment):
            return False
        ours, theirs = self.operation, other.operation
        if ours.id == theirs.id or self.workload.suite or other.workload.suite:
            return self.workload.id == other.workload.id
        if ours.only_name or theirs.only_name:
            return True
        return ours.inputs == theirs.inputs and _case(self.workload) == _case(other.workload)


def _case(workload: Workload) -> object:
    return workload.json()["spec"] | {"operationSpecDigest": None}


class Origins:
    """The groups in which series began."""

    def __init__(self) -> None:
        self._begun = defaultdict[Hashable, list[Benchmark]](list)
        self._found: dict[Hashable, str] = {}

    def of(self, project: str, name: str, benchmark: Benchmark) -> str:
        """The first group that was given with this project, implementation and benchmark."""
        code, group = (project, name_key(project, name)), benchmark.group.id
        if (code, group) not in self._found:
            lists = [self._begun[code, key] for key in benchmark.keys]
            same = (each for begun in lists for each in begun if each.is_same_as(benchmark))
            self._found[code, group] = origin = next(same, benchmark).group.id
            for begun in lists if origin == group else ():
                begun.append(benchmark)
        return self._found[code, group]
