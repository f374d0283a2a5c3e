"""Says which legs are one series: those that follow each other, and are not side by side.

Two legs are side by side if they measure the same commits. So a downgrade, a pool of unlike
runners, or one commit that was measured again does not cut a series.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from itertools import groupby, islice, takewhile
from operator import attrgetter

from kernelgraph.catalog.history.benchmarks import Benchmark, nearest_pairs, successions
from kernelgraph.catalog.history.commits import earlier
from kernelgraph.catalog.history.decisions import Renames
from kernelgraph.catalog.history.legs import OPEN, Leg

_SHARED_COMMITS = 3  # Fewer count only if they are all that one of the two legs has.
_LATE = timedelta(days=7)  # One job of an upgraded matrix may take this long to report.
_FIRST, _LAST = attrgetter("first"), attrgetter("last")


def affected_since(position: str) -> str:
    """The legs from there on may follow other series, once a leg begins at this position."""
    return position and earlier(position, _LATE)


class Joining:
    """For the legs of one branch. The caller may leave out those that had ended by `since`."""

    def __init__(
        self, legs: Collection[Leg], benchmarks: Mapping[str, Benchmark], renames: Renames
    ) -> None:
        self._benchmarks, self._renames = benchmarks, renames
        self._unknown = [leg for leg in legs if leg.id not in benchmarks]
        # Only legs that share a key can join. Most families have one leg.
        self._families = defaultdict[str, list[Leg]](list)
        family_of: dict[Hashable, str] = {}
        for leg in sorted((e for e in legs if e.id in benchmarks), key=attrgetter("first", "id")):
            keys = benchmarks[leg.id].keys(renames)
            family = next((family_of[key] for key in keys if key in family_of), leg.id)
            family_of |= dict.fromkeys(keys, family)
            self._families[family].append(leg)

    @property
    def overlapping(self) -> set[Leg]:
        """Those whose commits must be known."""
        found = set[Leg]()
        for first, *others in self._families.values():
            longest = first
            for leg in others:
                found |= {longest, leg} if leg.first <= longest.last else set()
                longest = max(longest, leg, key=_LAST)
        return found

    def joined(self, commits: Mapping[str, set[str]], since: str = "") -> Iterator[Leg]:
        """Each leg with its series. Those that began before `since` keep theirs.

        `commits` has, for each overlapping leg, which of one sample of commits it measured.
        """
        yield from (replace(leg, series=leg.id, until=OPEN) for leg in self._unknown)
        for legs in self._families.values():
            family = _Family(self._benchmarks, self._renames, commits)
            for first, begun in groupby(legs, _FIRST):
                later = (legs[n] for n in range(bisect_right(legs, first, key=_FIRST), len(legs)))
                family.add(list(begun), later, are_settled=first < since)
            yield from family.legs()


@dataclass
class _Series:
    legs: list[Leg] = field(default_factory=list)  # by their first commits
    recent: list[Leg] = field(default_factory=list)  # those that the next leg may overlap

    @property
    def newest(self) -> Leg:
        return max(self.recent, key=_LAST)

    def add(self, leg: Leg) -> None:
        self.legs.append(leg)
        self.recent = [*(each for each in self.recent if each.last >= leg.first), leg]


class _Family:
    def __init__(
        self, benchmarks: Mapping[str, Benchmark], renames: Renames, commits: Mapping[str, set[str]]
    ) -> None:
        self._benchmarks, self._renames, self._commits = benchmarks, renames, commits
        self._series = defaultdict[str, _Series](_Series)
        self._by_software = defaultdict[Hashable, list[tuple[Benchmark, str]]](list)
        self._unsure = set[str]()

    def add(self, begun: list[Leg], later: Iterable[Leg], *, are_settled: bool) -> None:
        """For legs that begin at one commit, which is before those of `later`."""
        followed = self._followed(begun) if self._series else {}
        if late := self._late(begun, later, followed.values()):
            followed = self._followed([*begun, *late])
        for leg in begun:
            own = self._benchmarks[leg.id]
            id = leg.series if are_settled else self._twins(own) or followed.get(leg.id) or leg.id
            self._series[id].add(leg)
            self._by_software[own.software].append((own, id))
            if len(recent := self._series[id].recent) > 1:
                self._unsure |= {each.id for each in recent}

    def _late(self, begun: list[Leg], later: Iterable[Leg], followed: Iterable[str]) -> list[Leg]:
        """Where more series end together than legs begin, those that soon begin beside these."""
        ends = [self._series[id].newest.last for id in followed]
        spare = sum(each.newest.last in ends for each in self._series.values()) - len(ends)
        soon = takewhile(lambda leg: affected_since(leg.first) < begun[0].first, later)
        return list(islice((leg for leg in soon if self._is_beside(leg, begun)), spare))

    def _twins(self, own: Benchmark) -> str | None:
        """The series of a leg that no reader could tell from this one, even if it is beside it."""
        alike = self._by_software[own.software]
        same = (id for other, id in alike if own.may_follow(other) and not own.changes_since(other))
        return next(same, None)

    def _followed(self, begun: list[Leg]) -> dict[str, str]:
        by_id = {leg.id: leg for leg in begun}
        ends = {id: series.newest for id, series in self._series.items()}
        new = {id: self._benchmarks[id] for id in by_id}
        old = {id: self._benchmarks[leg.id] for id, leg in ends.items()}
        possible = [
            (leg, series)
            for leg, series in successions(old, new, self._renames)
            if not self._is_beside(by_id[leg], self._series[series].recent)
        ]
        # An environment that was once tried and dropped must not take the place of the usual one.
        latest = sorted((ends[id].last for id in {id for _, id in possible}), reverse=True)
        recent = (pair for pair in possible if ends[pair[1]].last in latest[: len(begun)])
        return nearest_pairs(old, new, recent)

    def _is_beside(self, leg: Leg, others: Iterable[Leg]) -> bool:
        for other in (each for each in others if each.last >= leg.first):
            shared = self._commits[leg.id] & self._commits[other.id]
            if len(shared) >= _SHARED_COMMITS:
                return True
            if within := {each.id for each in (leg, other) if self._commits[each.id] == shared}:
                self._unsure |= within
                return True
        return False

    def legs(self) -> Iterator[Leg]:
        for id, series in self._series.items():
            firsts = [*map(_FIRST, series.legs), OPEN]
            for leg in series.legs:
                until = firsts[bisect_right(firsts, leg.last)]
                yield replace(leg, series=id, until=until, is_unsure=leg.id in self._unsure)
