"""Works out each group's counts, leader and records from its runs, without holding the runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.ranks import Ladder, LadderEntry
from kernelgraph.catalog.ranking.records import Contender, records_among
from kernelgraph.catalog.runs.runs import RecordSpan, Run
from kernelgraph.db.engine.scratch import Sorted, Spilling


class _Ranked(NamedTuple):
    order: str
    id: str
    project: str | None
    entry: LadderEntry


def _better(one: _Ranked, other: _Ranked) -> _Ranked:
    """Of two runs with one score. Its entry sums up both."""
    return min(one, other)._replace(entry=one.entry.merged(other.entry))


class Boards:
    """Give it the runs group by group."""

    def __init__(self) -> None:
        self._group: Group | None = None
        self._entrants: set[str] = set()  # two at most
        self._ranked, self._contenders = Sorted[_Ranked](1, 1), Sorted[Contender](1, 1)
        # A run's span as it is stored, and as it should be.
        self._spans = Spilling[tuple[RecordSpan | None, RecordSpan | None]]()

    def add(self, runs: Sequence[Run], main_branches: Mapping[str, str]) -> list[Group]:
        """Gives the groups that these runs show to be complete, as they should be."""
        complete = []
        for id, of_group in groupby(runs, attrgetter("group")):
            some = list(of_group)
            if self._group and self._group.id != id:
                complete += self.finish()
            self._group = (self._group or Group.empty_for(some[0])).counting(some)
            for run in some:
                self._add(run, main_branches.get(run.project or ""))
        return complete

    def finish(self) -> list[Group]:
        """Gives the last group, if there is one."""
        if (group := self._group) is None:
            return []
        group = replace(group, contested=len(self._entrants) > 1)
        if leader := min(self._first_rank(native=group.native), default=None):
            group = replace(group, leader=leader.id, led_by=leader.project)
        for record, span in records_among(self._contenders.values()):
            stored, _ = self._spans.get(record.id) or (None, None)
            self._spans[record.id] = stored, span
            group = replace(group, record_at=record.time)
        self._group, self._entrants = None, set()
        self._ranked.clear()
        self._contenders.clear()
        return [group]

    def wrong_spans(self) -> Iterator[tuple[str, RecordSpan | None]]:
        """Each run that should have another span, with that span. For after the last group."""
        return ((id, right) for id, (stored, right) in self._spans.drain() if stored != right)

    def _add(self, run: Run, main_branch: str | None) -> None:
        if run.record_span:
            self._spans[run.id] = run.record_span, None
        if contender := Contender.of(run, main_branch):
            self._contenders.add((contender.time, run.id), contender)
        if run.eligible:
            ranked = _Ranked(run.order, run.id, run.project, LadderEntry.of(run))
            self._ranked.add((run.score, run.id), ranked)
            if len(self._entrants) < 2:
                self._entrants.add(run.entrant)

    def _first_rank(self, *, native: bool) -> Iterator[_Ranked]:
        """The best run of each of its scores. One entry stands for all that have tied so far."""
        tie: LadderEntry | None = None
        for _, runs in groupby(self._ranked.values(), attrgetter("entry.score")):
            entry = (best := reduce(_better, runs)).entry
            if tie and Ladder([tie, entry], native=native).ranks > 1:
                return
            tie = tie.merged(entry) if tie else entry
            yield best
