"""`ranking-v1`: the one definition of rank and leader."""

import copy
import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple, Self

from kernelgraph.catalog.runs.runs import Run

POLICY = "ranking-v1"


class LadderEntry(NamedTuple):
    """Sums up the eligible runs of a group that have one value.

    `low` is the highest lower end of their 95% intervals, and `high` the lowest upper end. Those
    two ends are enough to tell whether every run of one entry overlaps every run of another. A run
    without an interval has the empty one, which overlaps nothing.
    """

    score: float
    runs: int
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, run: Run) -> "LadderEntry":
        interval = run.primary.confidence95 if run.primary else None
        return cls(run.score, 1, *(interval or ()))

    def merged(self, other: "LadderEntry") -> "LadderEntry":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return LadderEntry(self.score, self.runs + other.runs, low, high)


PlainEntry = tuple[float, int, float, float]  # the fields of a LadderEntry


def entries_of(runs: Iterable[Run]) -> list[LadderEntry]:
    entries: dict[float, LadderEntry] = {}
    for run in runs:
        if run.eligible:
            entry = LadderEntry.of(run)
            entries[run.score] = entries[run.score].merged(entry) if run.score in entries else entry
    return sorted(entries.values())


@dataclass(frozen=True)
class LadderChange:
    """What one write did to a group's ladder."""

    group: str
    since: int  # the group's version before the write
    version: int
    native: bool
    added: tuple[LadderEntry, ...] = ()
    replaced: tuple[LadderEntry, ...] = ()  # an entry with no runs leaves the ladder


class Ladder:
    """A group's distinct values, best first, and where each rank starts. Never changed in place."""

    def __init__(self, entries: Iterable[PlainEntry], *, native: bool, version: int = 0) -> None:
        ordered = sorted(entries, key=itemgetter(0))
        columns = (map(itemgetter(field), ordered) for field in range(4))
        self.native = native
        self.version = version
        # A change copies the ladder, and arrays copy 100,000 entries in microseconds.
        self._scores, self._runs, self._lows, self._highs = (array("d", each) for each in columns)
        self._starts = array("d", self._walk(0))
        self.size = int(sum(self._runs))

    @property
    def ranks(self) -> int:
        return len(self._starts)

    @property
    def entry_count(self) -> int:
        return len(self._scores)

    def entries(self) -> Iterator[LadderEntry]:
        return (self._entry(index) for index in range(len(self._scores)))

    def rank(self, score: float) -> int:
        """A score that is not on the ladder gets the rank of the nearest better one, or 0."""
        return bisect_right(self._starts, score)

    def best(self, rank: int) -> float:
        return float(self._starts[rank - 1])

    def worst(self, rank: int) -> float:
        return float(self._scores[self._first_entry(rank + 1) - 1])

    def runs_in(self, rank: int) -> int:
        return int(sum(self._runs[self._first_entry(rank) : self._first_entry(rank + 1)]))

    def histogram(self, bins: int) -> list[tuple[float, float, int, float]]:
        """Each step of the values' logarithm that has runs: its ends, runs and best score."""
        if not self._scores:
            return []
        first, last = self._scores[0], self._scores[-1]
        growth = (math.log(abs(last)) - math.log(abs(first))) / bins
        inner = [math.exp(math.log(abs(first)) + growth * step) for step in range(1, bins)]
        edges = [first, *(math.copysign(edge, first) for edge in inner if growth), last]
        cuts = [0, *(bisect_left(self._scores, edge) for edge in edges[1:-1]), len(self._scores)]
        return [
            (
                min(map(abs, ends)),
                max(map(abs, ends)),
                int(sum(self._runs[start:stop])),
                self._scores[start],
            )
            for ends, (start, stop) in zip(pairwise(edges), pairwise(cuts), strict=True)
            if start < stop
        ]

    def with_value(self, score: float) -> Self:
        """The ladder as it would be with one more run, which has no interval."""
        return self.changed(
            LadderChange("", 0, self.version, self.native, (LadderEntry(score, 1),))
        )

    def changed(self, change: LadderChange) -> Self:
        ladder = copy.copy(self)
        for name in ("_scores", "_runs", "_lows", "_highs", "_starts"):
            setattr(ladder, name, getattr(self, name)[:])
        ladder.version = change.version
        if change.native != self.native:
            ladder.native = change.native
            ladder._starts = array("d", ladder._walk(0))
        for entry in change.replaced:
            ladder._put(entry, merge=False)
        for entry in change.added:
            ladder._put(entry, merge=True)
        return ladder

    def _entry(self, index: int) -> LadderEntry:
        runs = int(self._runs[index])
        return LadderEntry(self._scores[index], runs, self._lows[index], self._highs[index])

    def _first_entry(self, rank: int) -> int:
        if rank > self.ranks:
            return len(self._scores)
        return bisect_left(self._scores, self._starts[rank - 1])

    def _walk(self, first: int) -> Iterator[float]:
        """Yields each score that starts a rank. The entry at `first` must start one."""
        low, high = math.inf, -math.inf
        for index in range(first, len(self._scores)):
            next_low, next_high = self._lows[index], self._highs[index]
            if not self.native and next_low <= high and low <= next_high:
                low, high = max(low, next_low), min(high, next_high)
            else:
                low, high = next_low, next_high
                yield self._scores[index]

    def _put(self, entry: LadderEntry, *, merge: bool) -> None:
        index = bisect_left(self._scores, entry.score)
        present = index < len(self._scores) and self._scores[index] == entry.score
        if present:
            self.size -= int(self._runs[index])
            entry = entry.merged(self._entry(index)) if merge else entry
        self.size += entry.runs
        columns = (self._scores, self._runs, self._lows, self._highs)
        for column, value in zip(columns, entry, strict=True):
            column[index : index + present] = array("d", [value] if entry.runs else [])
        self._retie(entry.score)

    def _retie(self, score: float) -> None:
        """Works out the ties again around a changed score, and stops once they are as before."""
        above = bisect_left(self._starts, score)
        stop, starts = len(self._starts), array("d")
        for start in self._walk(self._first_entry(above) if above else 0):
            index = bisect_left(self._starts, start)
            if start > score and index < len(self._starts) and self._starts[index] == start:
                stop = index
                break
            starts.append(start)
        self._starts[max(above - 1, 0) : stop] = starts


class BoardPlace(NamedTuple):
    """Where a run stands on a board. Without an order, it is just before the rank's first run."""

    rank: int
    order: str = ""


def ranks_between(after: BoardPlace, before: BoardPlace, *, backwards: bool) -> range:
    ranks = range(after.rank, before.rank + bool(before.order))
    return ranks[::-1] if backwards else ranks


def in_rank_order(runs: Iterable[Run], ladder: Ladder) -> list[Run]:
    return sorted(runs, key=lambda run: (ladder.rank(run.score), run.order))


def leader_of(runs: Iterable[Run], *, native: bool) -> Run | None:
    eligible = [run for run in runs if run.eligible]
    if len(eligible) == 1:
        return eligible[0]
    ladder = Ladder(entries_of(eligible), native=native)
    return next(iter(in_rank_order(eligible, ladder)), None)
