"""`ranking-v1`: the one definition of rank, leader and record."""

import copy
import math
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple, Self

from catalog.runs import Reign, Run
from catalog.times import END_OF_TIME

POLICY = "ranking-v1"


class Rung(NamedTuple):
    """The eligible runs of one value.

    `low` is the highest lower end of their intervals, and `high` the lowest upper end. Each run
    of one set overlaps every run of another exactly when these ends do. A run without an interval
    has the empty one, which overlaps nothing.
    """

    score: float
    runs: int
    low: float = math.inf
    high: float = -math.inf

    @classmethod
    def of(cls, run: Run) -> "Rung":
        interval = run.primary.confidence95 if run.primary else None
        return cls(run.score, 1, *(interval or ()))

    def merged(self, other: "Rung") -> "Rung":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Rung(self.score, self.runs + other.runs, low, high)


def rungs_of(runs: Iterable[Run]) -> list[Rung]:
    rungs: dict[float, Rung] = {}
    for run in runs:
        if run.eligible:
            rung = Rung.of(run)
            rungs[run.score] = rungs[run.score].merged(rung) if run.score in rungs else rung
    return sorted(rungs.values())


@dataclass(frozen=True)
class LadderChange:
    """What one write did to a group's ladder."""

    group: str
    since: int
    version: int
    native: bool
    added: tuple[Rung, ...] = ()
    replaced: tuple[Rung, ...] = ()  # one with no runs is gone


class Ladder:
    """A group's distinct values, best first, and where each rank starts. Never changed in place."""

    def __init__(self, rungs: Iterable[Rung], *, native: bool, version: int = 0) -> None:
        columns = list(zip(*sorted(rungs), strict=True)) or [(), (), (), ()]
        self.native = native
        self.version = version
        # Arrays, because copying 100,000 rungs for a change must take microseconds.
        self._scores, self._runs, self._lows, self._highs = (array("d", each) for each in columns)
        self._starts = array("d", self._walk(0))
        self.size = int(sum(self._runs))

    @property
    def ranks(self) -> int:
        return len(self._starts)

    @property
    def rung_count(self) -> int:
        return len(self._scores)

    def rungs(self) -> Iterator[Rung]:
        return (self._rung(index) for index in range(len(self._scores)))

    def rank(self, score: float) -> int:
        """Of a score on the ladder. For any other, of the nearest better one, or 0."""
        return bisect_right(self._starts, score)

    def best(self, rank: int) -> float:
        return float(self._starts[rank - 1])

    def worst(self, rank: int) -> float:
        return float(self._scores[self._first_rung(rank + 1) - 1])

    def runs_in(self, rank: int) -> int:
        return int(sum(self._runs[self._first_rung(rank) : self._first_rung(rank + 1)]))

    def runs_above(self, rank: int) -> int:
        return int(sum(self._runs[: self._first_rung(rank)]))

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
        """As it would be with one more run, which has no interval."""
        return self.changed(LadderChange("", 0, self.version, self.native, (Rung(score, 1),)))

    def changed(self, change: LadderChange) -> Self:
        ladder = copy.copy(self)
        for name in ("_scores", "_runs", "_lows", "_highs", "_starts"):
            setattr(ladder, name, getattr(self, name)[:])
        ladder.version = change.version
        if change.native != self.native:
            ladder.native = change.native
            ladder._starts = array("d", ladder._walk(0))
        for rung in change.replaced:
            ladder._put(rung, merge=False)
        for rung in change.added:
            ladder._put(rung, merge=True)
        return ladder

    def _rung(self, index: int) -> Rung:
        runs = int(self._runs[index])
        return Rung(self._scores[index], runs, self._lows[index], self._highs[index])

    def _first_rung(self, rank: int) -> int:
        if rank > self.ranks:
            return len(self._scores)
        return bisect_left(self._scores, self._starts[rank - 1])

    def _walk(self, first: int) -> Iterator[float]:
        """The scores that start a rank, from a rung that is known to start one."""
        low, high = math.inf, -math.inf
        for index in range(first, len(self._scores)):
            next_low, next_high = self._lows[index], self._highs[index]
            if not self.native and next_low <= high and low <= next_high:
                low, high = max(low, next_low), min(high, next_high)
            else:
                low, high = next_low, next_high
                yield self._scores[index]

    def _put(self, rung: Rung, *, merge: bool) -> None:
        index = bisect_left(self._scores, rung.score)
        present = index < len(self._scores) and self._scores[index] == rung.score
        if present:
            self.size -= int(self._runs[index])
            rung = rung.merged(self._rung(index)) if merge else rung
        self.size += rung.runs
        columns = (self._scores, self._runs, self._lows, self._highs)
        for column, value in zip(columns, rung, strict=True):
            column[index : index + present] = array("d", [value] if rung.runs else [])
        self._retie(rung.score)

    def _retie(self, score: float) -> None:
        """Walks again from the rank above a change, until the ranks start where they did."""
        above = bisect_left(self._starts, score)
        stop, starts = len(self._starts), array("d")
        for start in self._walk(self._first_rung(above) if above else 0):
            index = bisect_left(self._starts, start)
            if start > score and index < len(self._starts) and self._starts[index] == start:
                stop = index
                break
            starts.append(start)
        self._starts[max(above - 1, 0) : stop] = starts


def in_rank_order(runs: Iterable[Run], ladder: Ladder) -> list[Run]:
    return sorted(runs, key=lambda run: (ladder.rank(run.score), run.order))


def leader_of(runs: Iterable[Run], *, native: bool) -> Run | None:
    eligible = [run for run in runs if run.eligible]
    ladder = Ladder(rungs_of(eligible), native=native)
    return next(iter(in_rank_order(eligible, ladder)), None)


def reigns_of(runs: Iterable[Run]) -> dict[str, Reign]:
    """The runs that were strictly better than all observed before them, oldest first."""
    by_time = sorted(
        (run for run in runs if run.eligible), key=attrgetter("observed_at", "score", "id")
    )
    records: list[Run] = []
    for _, simultaneous in groupby(by_time, attrgetter("observed_at")):
        best = next(simultaneous)
        if not records or best.score < records[-1].score:
            records.append(best)
    return {
        run.id: Reign(
            until=records[index + 1].observed_at if index + 1 < len(records) else END_OF_TIME,
            previous=records[index - 1].id if index else None,
        )
        for index, run in enumerate(records)
    }
