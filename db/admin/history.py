"""Works out commits, legs, series and main branches from the runs."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from kernelgraph.catalog.history.decisions import MainBranch, Renames
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.measured_commits import MeasuredCommit, commit_id_of
from kernelgraph.catalog.history.series import Series
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.admin.findings import DAMAGE, Finding, differences_of
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import R, Table
from kernelgraph.db.history import decisions
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history.commits import COMMITS
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES


class _Counted(NamedTuple):
    """The runs of a leg."""

    one: Run
    runs: int
    first: str
    last: str


class History:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._commits: dict[str, MeasuredCommit] = {}
        self._counted: dict[str, _Counted] = {}
        self._legs: dict[str, Leg] = {}  # those that have runs, as they should be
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
        yield await self._compared(COMMITS, self._commits, self._commits.__getitem__, self._commit)
        yield await self._compared(LEGS, self._counted, self._new_leg, self._leg)
        if join_anew:
            yield await self._joined()
        by_series = defaultdict[str, list[Leg]](list)
        for leg in sorted(self._legs.values(), key=attrgetter("order")):
            by_series[leg.series].append(leg)
        yield await self._compared(
            SERIES,
            by_series,
            lambda id: Series.empty(id, by_series[id][0]),
            partial(_made_of, by_series),
        )
        yield await self._compared(MAIN_BRANCHES, self._branches, self._first_branch, self._main)

    async def _compared(
        self, table: Table[R], ids: Iterable[str], new: Callable[[str], R], right: Callable[[R], R]
    ) -> list[Finding]:
        """`new` begins the document for one of `ids` that has none, and `right` corrects one."""
        findings, missing = list[Finding](), set(ids)
        async for chunk in self._reader.stream_bson(table):
            for bson in chunk:
                missing.discard(bson["_id"])
                try:
                    findings += differences_of(table, bson, table.dump(right(table.load(bson))))
                except DAMAGE:
                    findings.append(f"{table.name} {bson['_id']}: cannot be read")
        for id in sorted(missing):
            with suppress(*DAMAGE):  # A run that cannot be read has been reported.
                findings += differences_of(table, None, table.dump(right(new(id))))
        return findings

    def _commit(self, stored: MeasuredCommit) -> MeasuredCommit:
        empty = replace(stored, run_count=0, branch_counts=(), tag_counts=())
        counted = self._commits.get(stored.id, empty)
        return replace(
            stored,
            run_count=counted.run_count,
            branch_counts=counted.branch_counts,
            tag_counts=counted.tag_counts,
        )

    def _new_leg(self, id: str) -> Leg:
        return Leg.begun_by(self._counted[id].one, id)

    def _leg(self, stored: Leg) -> Leg:
        if stored.id not in self._counted:
            return replace(stored, run_count=0)
        _, count, first, last = self._counted[stored.id]
        self._legs[stored.id] = replace(stored, run_count=count, first=first, last=last)
        return self._legs[stored.id]

    async def _joined(self) -> list[Finding]:
        by_branch, findings = defaultdict[tuple[str, str], list[Leg]](list), list[Finding]()
        for leg in self._legs.values():
            by_branch[leg.project, leg.branch].append(leg)
        for (project, _), legs in by_branch.items():
            renames = Renames(await decisions.renames_of(self._reader, project))
            with suppress(*DAMAGE):  # The legs then stay as they are.
                found = await db_legs.benchmarks(self._reader.by_id, legs)
                named = [leg.measuring(found[leg.id]) if leg.id in found else leg for leg in legs]
                for leg in await db_legs.joined(db_legs.Stored(self._reader), named, renames):
                    findings += differences_of(LEGS, LEGS.dump(self._legs[leg.id]), LEGS.dump(leg))
                    self._legs[leg.id] = leg
        return findings

    def _first_branch(self, project: str) -> MainBranch:
        branches = self._branches[project]
        return MainBranch(id=project, name=min(branches, key=branches.__getitem__))

    def _main(self, stored: MainBranch) -> MainBranch:
        return stored.having_recorded(self._branches.get(stored.id, ()))


def _made_of(by_series: Mapping[str, list[Leg]], stored: Series) -> Series:
    legs = by_series.get(stored.id, [])
    count = sum(leg.run_count for leg in legs)
    return replace(stored, legs=tuple(leg.id for leg in legs), run_count=count).ending_in(legs)
