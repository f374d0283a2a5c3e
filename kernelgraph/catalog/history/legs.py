"""A leg: the runs of a series in one comparison group, under one name. A run names its legs.

Legs that follow each other are one series, and legs that overlap were measured side by side.
Joining or parting two therefore changes no run, however long they are.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, Self

from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.history.benchmarks import Benchmark, nearest_pairs, successions
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.series import Described
from kernelgraph.catalog.runs.measurements import NO_METRIC
from kernelgraph.catalog.runs.runs import Run

OPEN = "~"  # It follows every position.


def described(run: Run) -> Described:
    """What a run with a commit measures, under that run's id."""
    assert run.project and run.series_name and run.gpu is not None
    label = cut(str(run.heading)).casefold()
    return Described(
        id=run.id,
        project=run.project,
        name=run.series_name,
        branch="",
        group=run.group,
        workload=run.workload,
        environment=run.environment,
        protocol=run.protocol,
        metric_key=run.primary.key if run.primary else NO_METRIC,
        gpu=run.gpu,
        operation=run.operation,
        label=label,
        title=label,
    )


@dataclass(frozen=True, kw_only=True)
class Leg(Described):
    series: str  # the id of its series' first leg
    names: tuple[str, ...] = ()  # those of its operation, once that is stored
    # The positions of its oldest and newest commits, and of the first of the leg that follows it.
    first: str
    last: str
    until: str = OPEN

    @classmethod
    def begun_by(cls, run: Run, id: str) -> Self:
        assert run.position
        facts: dict[str, Any] = vars(described(run)) | {"id": id, "branch": run.legs[id]}
        return cls(series=id, first=run.position, last=run.position, **facts)

    def with_run_at(self, position: str) -> Self:
        if not self.run_count:
            return replace(
                self, series=self.id, run_count=1, first=position, last=position, until=OPEN
            )
        ends = (position, self.first, self.last)
        return replace(self, run_count=self.run_count + 1, first=min(ends), last=max(ends))

    def measuring(self, benchmark: Benchmark) -> Self:
        return replace(
            self,
            operation=benchmark.operation.id,
            names=tuple(sorted(benchmark.names)),
            title=f"{cut(benchmark.case_name, LONGEST_LABEL)} · {cut(self.name)}".casefold(),
        )

    def unsettled_from(self, old: Self | None) -> str | None:
        """The position from which legs may join otherwise, now that this one is no longer `old`."""
        if old is None or not old.run_count:
            return self.first if self.run_count else None
        if not self.run_count or (self.first, self.names) != (old.first, old.names):
            return min(self.first, old.first)
        return min(self.last, old.last) if self.last < old.last or self.last >= old.until else None


@dataclass
class _Block:
    """Legs that no reader could tell apart, which are therefore joined even where they overlap."""

    legs: list[Leg]
    benchmark: Benchmark
    series: str
    until: str = OPEN

    @property
    def first(self) -> str:
        return self.legs[0].first

    @property
    def last(self) -> str:
        return max(leg.last for leg in self.legs)


def joined(
    legs: Collection[Leg], benchmarks: Mapping[str, Benchmark], renames: Renames, since: str = ""
) -> list[Leg]:
    """The legs of one branch, each with its series. Those that began before `since` keep theirs.

    The caller may leave out a leg that another had followed by then.
    """
    known = sorted((leg for leg in legs if leg.id in benchmarks), key=attrgetter("first", "id"))
    result = [replace(leg, series=leg.id, until=OPEN) for leg in legs if leg.id not in benchmarks]
    for family in _families(known, benchmarks, renames):
        blocks = _blocks(family, benchmarks)
        _chain(blocks, renames, since)
        for block in blocks:
            result += (replace(leg, series=block.series, until=block.until) for leg in block.legs)
    return result


def _families(
    legs: list[Leg], benchmarks: Mapping[str, Benchmark], renames: Renames
) -> Iterable[list[Leg]]:
    """Only legs that share a key can join. Most families have one leg."""
    family_of: dict[Hashable, str] = {}
    families = defaultdict[str, list[Leg]](list)
    for leg in legs:
        keys = benchmarks[leg.id].keys(renames)
        family = next((family_of[key] for key in keys if key in family_of), leg.id)
        family_of |= dict.fromkeys(keys, family)
        families[family].append(leg)
    return families.values()


def _blocks(family: list[Leg], benchmarks: Mapping[str, Benchmark]) -> list[_Block]:
    blocks: list[_Block] = []
    by_software = defaultdict[Hashable, list[_Block]](list)
    for leg in family:
        own = benchmarks[leg.id]
        alike = by_software[own.software]
        same = (
            b for b in alike if own.may_follow(b.benchmark) and not own.changes_since(b.benchmark)
        )
        if block := next(same, None):
            block.legs.append(leg)
        else:
            alike.append(_Block([leg], own, leg.series))
            blocks.append(alike[-1])
    return blocks


def _chain(blocks: list[_Block], renames: Renames, since: str) -> None:
    ends = {at: block for at, block in enumerate(blocks) if block.first < since}
    later = [(at, block) for at, block in enumerate(blocks) if at not in ends]
    for first, together in groupby(later, lambda pair: pair[1].first):
        begun = dict(together)
        new = {at: block.benchmark for at, block in begun.items()}
        old = {at: block.benchmark for at, block in ends.items() if block.last < first}
        possible = list(successions(old, new, renames))
        # An environment that was once tried and dropped must not take the place of the usual one.
        latest = sorted((ends[at].last for at in {at for _, at in possible}), reverse=True)
        recent = (pair for pair in possible if ends[pair[1]].last in latest[: len(begun)])
        pairs = nearest_pairs(old, new, recent)
        for at, block in begun.items():
            block.series = block.legs[0].id
            if at in pairs:
                followed = ends.pop(pairs[at])
                followed.until, block.series = first, followed.series
        ends |= begun
