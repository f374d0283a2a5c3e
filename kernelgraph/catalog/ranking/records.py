"""The one definition of a record: a run that was strictly better than all that stood before it.

A series stood by its newest commit so far. Its run is a record only if it took the lead from
another project, since noise alone gives unchanged code a new best time now and then.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self

from kernelgraph.catalog.common.times import END_OF_TIME, START_OF_TIME
from kernelgraph.catalog.history.commits import sha_at
from kernelgraph.catalog.runs.runs import RecordSpan, Run


class Contender(NamedTuple):
    """Of two, the lesser is the better, or else the earlier."""

    score: float
    time: datetime
    id: str
    entrant: str
    leg: str | None = None  # its leg on its project's main branch, if it is in a series
    position: str = ""

    @classmethod
    def of(cls, run: Run, main_branch: str | None = None) -> Self | None:
        leg = next((id for id, branch in run.legs.items() if branch == main_branch), None)
        if run.faults or (run.legs and not leg):
            return None
        return cls(run.score, run.counts_from, run.id, run.entrant, leg, run.position or "")


class _Board:
    """The best run that is in no series, and the best of each series' newest commit."""

    def __init__(self) -> None:
        self._best: dict[str | None, Contender] = {}
        self._newest: dict[str, str] = {}

    @property
    def leader(self) -> Contender | None:
        return min(self._best.values(), default=None)

    def add(self, run: Contender) -> None:
        rival = self._best.get(run.leg)
        if run.leg:
            newest = self._newest[run.leg] = max(self._newest.get(run.leg, ""), run.position)
            if sha_at(run.position) != sha_at(newest):
                return
            if rival and sha_at(rival.position) != sha_at(newest):
                rival = None
        self._best[run.leg] = min(run, rival or run)


def record_spans_of(
    runs: Iterable[Contender | None], since: datetime = START_OF_TIME
) -> dict[str, RecordSpan]:
    """Oldest first. Of the runs before `since`, it needs only those that stood then."""
    by_time = sorted(filter(None, runs), key=attrgetter("time"))
    return {run.id: span for run, span in records_among(by_time, since)}


def records_among(
    by_time: Iterable[Contender], since: datetime = START_OF_TIME
) -> Iterator[tuple[Contender, RecordSpan]]:
    """The same for runs that are sorted already, of which it holds only those that stand."""
    board, record, previous = _Board(), None, None
    for time, simultaneous in groupby(by_time, attrgetter("time")):
        beaten = board.leader
        for run in simultaneous:
            board.add(run)
        if time >= since and (best := board.leader) and _takes_the_lead(best, beaten):
            if record:
                yield record, RecordSpan(best.time, previous)
            record, previous = best, beaten.id if beaten else None
    if record:
        yield record, RecordSpan(END_OF_TIME, previous)


def _takes_the_lead(run: Contender, beaten: Contender | None) -> bool:
    if beaten is None:
        return run.leg is None
    return run.score < beaten.score and (run.leg is None or run.entrant != beaten.entrant)
