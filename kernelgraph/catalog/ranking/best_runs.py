"""The best run of each project in one group: the board that a contest shows."""

import heapq
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

from kernelgraph.catalog.ranking.ranks import (
    BoardPlace,
    Ladder,
    LadderChange,
    LadderEntry,
    ranks_between,
)
from kernelgraph.catalog.runs.runs import Run

_SCORE = attrgetter("score")


class BestRun(NamedTuple):
    """Of two, the lesser is the better."""

    score: float
    order: str
    id: str
    entrant: str
    low: float
    high: float

    @classmethod
    def of(cls, run: Run) -> Self:
        entry = LadderEntry.of(run)
        return cls(run.score, run.order, run.id, run.entrant, entry.low, entry.high)


@dataclass(frozen=True, eq=False)
class BestRuns:
    """Never changed in place."""

    by_entrant: Mapping[str, BestRun]
    by_score: Sequence[BestRun]
    ladder: Ladder

    @classmethod
    def of(cls, best: Iterable[BestRun], *, native: bool) -> Self:
        by_score = sorted(best, key=_SCORE)
        entries = (_entry(score, equal) for score, equal in groupby(by_score, _SCORE))
        return cls(
            {each.entrant: each for each in by_score}, by_score, Ladder(entries, native=native)
        )

    def standing_for(self, run: Run) -> BestRun | None:
        """The run as this board has it, if it is here. Only its score is sure to be the same."""
        equal = _between(self.by_score, run.score, run.score)
        return next((each for each in equal if each.id == run.id), None)

    def changed(self, best: Mapping[str, BestRun | None], *, native: bool) -> Self:
        """`best` has the new best of some entrants, or None for one that has left the board."""
        by_entrant, by_score, scores = dict(self.by_entrant), list(self.by_score), set()
        for entrant, new in best.items():
            if old := by_entrant.pop(entrant, None):
                del by_score[by_score.index(old, bisect_left(by_score, old.score, key=_SCORE))]
                scores.add(old.score)
            if new:
                by_entrant[entrant] = new
                insort(by_score, new, key=_SCORE)
                scores.add(new.score)
        replaced = tuple(_entry(score, _between(by_score, score, score)) for score in scores)
        ladder = self.ladder.changed(LadderChange("", 0, 0, native, replaced=replaced))
        return type(self)(by_entrant, by_score, ladder)

    def page(
        self, after: BoardPlace, before: BoardPlace, limit: int, *, backwards: bool
    ) -> list[str]:
        """The ids of the runs between two places, in the order of reading."""
        found: list[BestRun] = []
        nearest = heapq.nlargest if backwards else heapq.nsmallest
        for rank in ranks_between(after, before, backwards=backwards):
            if len(found) == limit:
                break
            tied = _between(self.by_score, self.ladder.best(rank), self.ladder.worst(rank))
            inside = (each for each in tied if after < (rank, each.order) < before)
            found += nearest(limit - len(found), inside, key=attrgetter("order"))
        return [each.id for each in found]


def _between(by_score: Sequence[BestRun], best: float, worst: float) -> Sequence[BestRun]:
    return by_score[
        bisect_left(by_score, best, key=_SCORE) : bisect_right(by_score, worst, key=_SCORE)
    ]


def _entry(score: float, equal: Iterable[BestRun]) -> LadderEntry:
    entries = [LadderEntry(score, 1, each.low, each.high) for each in equal]
    return reduce(LadderEntry.merged, entries) if entries else LadderEntry(score, 0)
