"""Finds the leader that a group will have, once some of its runs have changed, and says why."""

import asyncio
import math
from typing import NamedTuple

from kernelgraph.catalog.ranking.groups import Group, LeaderCause
from kernelgraph.catalog.ranking.ranks import Ladder, LadderEntry, entries_of, leader_of
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.ranking import boards, standings


class RunEdit(NamedTuple):
    """What one write did to one run."""

    before: Run | None
    after: Run

    @property
    def cause(self) -> LeaderCause:
        if self.before is None or self.before.publisher != self.after.publisher:
            return LeaderCause.NEW_RUN
        was_out, is_out = (bool(r.withdrawn or r.suspended) for r in (self.before, self.after))
        if was_out == is_out:
            is_moved = self.before.is_history != self.after.is_history
            return LeaderCause.SERIES if is_moved else LeaderCause.EVIDENCE
        return LeaderCause.WITHDRAWAL if is_out else LeaderCause.REINSTATEMENT


def cause_of_change(edits: list[RunEdit], leader: str | None, previous: str | None) -> LeaderCause:
    """A third run can move the lead too: by making or breaking a tie, or as a newer commit's."""
    first = sorted(edits, key=lambda edit: (edit.after.id != leader, edit.after.id != previous))
    causes = (edit.cause for edit in first)
    return next((each for each in causes if each is not LeaderCause.SERIES), LeaderCause.SERIES)


class TopOfBoard:
    """The best stored runs of a group, read only as far down as they are needed."""

    def __init__(self, reader: Reader, group: Group, leader: Run | None) -> None:
        self._reader, self._group, self._leader = reader, group, leader
        self._runs: list[Run] = []
        self._limit = 0  # Fewer runs than this means that is all.

    async def leader_with(self, changed: dict[str, Run], counted: Group) -> Run | None:
        """`counted` is the group with the changed runs counted in."""
        native = counted.native
        ranked = [run async for run in time_share.over(changed.values()) if run.eligible]
        stored = self._leader
        stays_native = native and self._group.native
        if len(ranked) == counted.ranked_count:  # No stored run is left to read.
            return leader_of(ranked, native=native)
        if stored and stored.id not in changed and _ties_with_none(stored, stays_native):
            # No other stored run can come ahead of it, whatever joins or leaves.
            return leader_of([stored, *ranked], native=native)
        while (head := await self._first_rank(changed, ranked, native)) is None:
            self._limit = 8 * self._limit or 2
            self._runs = await boards.best_runs(self._reader, self._group.id, self._limit)
        return await asyncio.to_thread(leader_of, head, native=native)

    async def has_rival(self, entrant: str, changed: dict[str, Run], altered: list[Run]) -> bool:
        """Whether another entrant will rank. `altered` has the changed runs that had a rank."""
        if any(run.eligible and run.entrant != entrant for run in changed.values()):
            return True
        if self._leader is None or (self._leader.entrant == entrant and not self._group.contested):
            return False  # No stored run that ranks is another entrant's.
        if not altered:
            return True  # Some are, and all of them stay as they are.
        without = [run.id for run in altered]
        return await standings.has_rival(self._reader, self._group.id, entrant, without=without)

    async def _first_rank(
        self, changed: dict[str, Run], ranked: list[Run], native: bool
    ) -> list[Run] | None:
        """Runs that include the leader, or None if it may be further down than we have read."""
        head = [run for run in self._runs if run.id not in changed]
        if len(self._runs) < self._limit:
            return head + ranked
        if not self._runs:
            return None
        last = (self._runs[-1].score, self._runs[-1].order)
        head += [run for run in ranked if (run.score, run.order) <= last]
        entries = await asyncio.to_thread(entries_of, head)
        nothing_ties = entries and (native or entries[0].low == math.inf)
        return head if nothing_ties or Ladder(entries, native=native).ranks > 1 else None


def _ties_with_none(run: Run, native: bool) -> bool:
    """Whether only a run of the very same value can share its rank."""
    return native or LadderEntry.of(run).low == math.inf
