"""Works out commits, legs, series and main branches from the runs."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from kernelgraph.catalog.history.decisions import MainBranch, Renames
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.measured_commits import MeasuredCommit, commit_id_of
from kernelgraph.catalog.history.series import Series
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.admin.findings import DAMAGE, Finding, differences_of
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.scratch import Sorted, Spilling, in_chunks
from kernelgraph.db.engine.table import R, Table
from kernelgraph.db.engine.view import View
from kernelgraph.db.history import decisions
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history.commits import COMMITS
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES

T = TypeVar("T")


class _Counted(NamedTuple):
    """The runs of a leg."""

    one: Run
    runs: int
    first: str
    last: str


class History:
    """Commits and branches come without end, so what grows with them is kept on disk."""

    def __init__(self, view: View, project: str | None) -> None:
        self._view, self._project = view, project
        self._commits = Spilling[MeasuredCommit]()
        self._counted = Spilling[_Counted]()
        self._legs = Sorted[Leg](1, 1, 1)  # those that have runs, as they should be
        # Each project's branches, with what tells which it recorded first.
        self._branches = defaultdict[str, dict[str, tuple[datetime, str, int]]](dict)

    def count(self, runs: Iterable[Run]) -> None:
        for run in runs:
            if id := commit_id_of(run):
                commit = self._commits.get(id) or MeasuredCommit.begun_by(run)
                self._commits[id] = commit.counting([run])
            at = run.position or ""
            for place, (id, branch) in enumerate(run.legs.items()):
                one, count, first, last = self._counted.get(id) or (run, 0, at, at)
                self._counted[id] = _Counted(one, count + 1, min(first, at), max(last, at))
                known, when = self._branches[run.project or ""], (run.published_at, at, place)
                known[branch] = min(known.get(branch, when), when)

    async def findings(self, *, join_anew: bool = False) -> AsyncIterator[list[Finding]]:
        """For after the last run has been counted.

        Where several legs could follow one, the order of the writes may have decided. So each
        leg's series is taken as it is stored, unless `join_anew`.
        """
        by_series, branches = Spilling[list[Leg]](), Spilling[list[str]]()
        for project, firsts in self._branches.items():
            branches[project] = sorted(firsts, key=firsts.__getitem__)
        for part in (
            self._compared(COMMITS, self._commits, lambda _, counted: counted, _commit),
            self._compared(LEGS, self._counted, lambda id, c: Leg.begun_by(c.one, id), self._leg),
            self._sort_legs(by_series, join_anew=join_anew),
            self._compared(SERIES, by_series, lambda id, legs: Series.empty(id, legs[0]), _series),
            self._compared(MAIN_BRANCHES, branches, _first_branch, _main_branch),
        ):
            async for findings in part:
                yield findings

    async def _compared(
        self,
        table: Table[R],
        sums: Spilling[T],
        new: Callable[[str, T], R],
        right: Callable[[R, T | None], R],
    ) -> AsyncIterator[list[Finding]]:
        """`new` begins the document for a sum that has none, and `right` corrects one."""
        async for chunk in self._view.stream(table, self._query(table)):
            findings = list[Finding]()
            for bson in chunk:
                summed = sums.pop(bson["_id"])
                try:
                    expected = right(table.load(bson), summed)
                    findings += differences_of(table, bson, table.dump(expected))
                except DAMAGE:
                    findings.append(f"{table.name} {bson['_id']}: cannot be read")
            yield findings
        for missing in in_chunks(sums.drain(), table.streamed_at_once):
            findings = []
            for id, summed in missing:
                with suppress(*DAMAGE):  # A run that cannot be read has been reported.
                    expected = right(new(id, summed), summed)
                    findings += differences_of(table, None, table.dump(expected))
            yield findings

    def _query(self, table: Table[Any]) -> Bson | None:
        field = "_id" if table is MAIN_BRANCHES else "project"
        return {field: self._project} if self._project else None

    def _leg(self, stored: Leg, counted: _Counted | None) -> Leg:
        if counted is None:
            return replace(stored, run_count=0)
        leg = replace(stored, run_count=counted.runs, first=counted.first, last=counted.last)
        self._legs.add((leg.project, leg.branch, leg.id), leg)
        return leg

    async def _sort_legs(
        self, by_series: Spilling[list[Leg]], *, join_anew: bool
    ) -> AsyncIterator[list[Finding]]:
        for (project, _), of_branch in groupby(
            self._legs.values(), attrgetter("project", "branch")
        ):
            legs, findings = {leg.id: leg for leg in of_branch}, list[Finding]()
            for leg in await self._joined(project, list(legs.values())) if join_anew else ():
                findings += differences_of(LEGS, LEGS.dump(legs[leg.id]), LEGS.dump(leg))
                legs[leg.id] = leg
            for leg in legs.values():
                by_series[leg.series] = [*(by_series.get(leg.series) or ()), leg]
            yield findings

    async def _joined(self, project: str, legs: list[Leg]) -> list[Leg]:
        """Only a rebuild joins, and it has the database to itself."""
        reader = self._view.reader
        renames = Renames(await decisions.renames_of(reader, project))
        with suppress(*DAMAGE):  # The legs then stay as they are.
            found = await db_legs.benchmarks(reader.by_id, legs)
            named = [leg.measuring(found[leg.id]) if leg.id in found else leg for leg in legs]
            return await db_legs.joined(db_legs.Stored(reader), named, renames)
        return []


def _commit(stored: MeasuredCommit, counted: MeasuredCommit | None) -> MeasuredCommit:
    counted = counted or replace(stored, run_count=0, branch_counts=(), tag_counts=())
    return replace(
        stored,
        run_count=counted.run_count,
        branch_counts=counted.branch_counts,
        tag_counts=counted.tag_counts,
    )


def _series(stored: Series, legs: list[Leg] | None) -> Series:
    legs = sorted(legs or (), key=attrgetter("order"))
    count = sum(leg.run_count for leg in legs)
    return replace(stored, legs=tuple(leg.id for leg in legs), run_count=count).ending_in(legs)


def _first_branch(project: str, branches: list[str]) -> MainBranch:
    return MainBranch(id=project, name=branches[0])


def _main_branch(stored: MainBranch, branches: list[str] | None) -> MainBranch:
    return stored.having_recorded(branches or ())
