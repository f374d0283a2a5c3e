"""Works out commits, legs, series and main branches from the runs."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any

from pymongo import ReplaceOne

from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history.decisions import MainBranch, Renames
from kernelgraph.catalog.history.legs import Leg, joined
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
from kernelgraph.db.runs.runs import RUNS


class History:
    """It takes each leg's series as stored, since a write decides that by the legs it has then."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._commits: dict[str, MeasuredCommit] = {}
        self._legs: dict[str, Leg] = {}
        self._series = defaultdict[str, list[Leg]](list)
        # Each project's branches, with what tells which it recorded first.
        self._branches = defaultdict[str, dict[str, Any]](dict)

    def count(self, runs: Iterable[Run]) -> None:
        for run in runs:
            if id := commit_id_of(run):
                commit = self._commits.get(id) or MeasuredCommit.begun_by(run)
                self._commits[id] = commit.counting([run])
            for place, (id, branch) in enumerate(run.legs.items()):
                leg = self._legs.get(id) or Leg.begun_by(run, id)
                self._legs[id] = leg.with_run_at(run.position or "")
                known, when = self._branches[leg.project], (run.published_at, place, run.position)
                known[branch] = min(known.get(branch, when), when)

    async def findings(self) -> AsyncIterator[list[Finding]]:
        """For after the last run has been counted."""
        yield await self._compared(COMMITS, self._commits, _commit)
        yield await self._compared(LEGS, self._legs, self._leg)
        series = {id: Series.empty(id, legs[0]) for id, legs in self._series.items()}
        yield await self._compared(SERIES, series, self._whole)
        firsts = {
            project: MainBranch(id=project, name=min(branches, key=branches.__getitem__))
            for project, branches in self._branches.items()
        }
        yield await self._compared(
            MAIN_BRANCHES, firsts, lambda main, _: main.having_recorded(self._branches[main.id])
        )

    async def _compared(
        self, table: Table[R], counted: Mapping[str, R], right: Callable[[R, R | None], R]
    ) -> list[Finding]:
        """`right` is given a document as it is stored, and as it was counted if it was."""
        findings, missing = list[Finding](), dict(counted)
        async for chunk in self._reader.stream_bson(table):
            for bson in chunk:
                fresh = missing.pop(bson["_id"], None)
                try:
                    findings += differences_of(
                        table, bson, table.dump(right(table.load(bson), fresh))
                    )
                except DAMAGE:
                    findings.append(f"{table.name} {bson['_id']}: cannot be read")
        for fresh in missing.values():
            findings += differences_of(table, None, table.dump(right(fresh, fresh)))
        return findings

    def _leg(self, stored: Leg, counted: Leg | None) -> Leg:
        if counted is None:
            return replace(stored, run_count=0)
        leg = replace(stored, run_count=counted.run_count, first=counted.first, last=counted.last)
        self._series[leg.series].append(leg)
        return leg

    def _whole(self, stored: Series, _: object) -> Series:
        return _made_of(stored, self._series.get(stored.id, []))


def _commit(stored: MeasuredCommit, counted: MeasuredCommit | None) -> MeasuredCommit:
    counted = counted or replace(stored, run_count=0, branch_counts=(), tag_counts=())
    counts = {name: getattr(counted, name) for name in ("run_count", "branch_counts", "tag_counts")}
    return replace(stored, **counts)


def _made_of(series: Series, legs: Sequence[Leg]) -> Series:
    ids = tuple(leg.id for leg in sorted(legs, key=attrgetter("first", "id")))
    return replace(series, legs=ids, run_count=sum(leg.run_count for leg in legs)).ending_in(legs)


async def recount(reader: Reader) -> AsyncIterator[list[Finding]]:
    """It reads no manifest, so it can come before the pass that needs to know which runs stand."""
    history = History(reader)
    async for chunk in reader.stream_bson(RUNS, {"commit.sha": {"$exists": True}}):
        for bson in chunk:
            with suppress(*DAMAGE):
                history.count([RUNS.load(bson)])
    async for findings in history.findings():
        yield findings


async def join_anew(reader: Reader) -> None:
    """Joins all legs by today's rule, and has each series searched again."""
    for project in await reader.distinct(SERIES, "project", {}):
        renames = Renames(await decisions.renames_of(reader, project))
        for branch in await reader.distinct(SERIES, "branch", {"project": project}):
            await _join_branch(reader, project, branch, renames)


async def _join_branch(reader: Reader, project: str, branch: str, renames: Renames) -> None:
    legs = await db_legs.of_project(reader, project, [branch])
    found = await db_legs.benchmarks(reader.by_id, legs)
    legs = [leg.measuring(found[leg.id]) if leg.id in found else leg for leg in legs]
    legs, by_series = joined(legs, found, renames), defaultdict[str, list[Leg]](list)
    for leg in legs:
        by_series[leg.series].append(leg)
    stored = {e.id: e for e in await reader.find(SERIES, {"project": project, "branch": branch})}
    series = [
        # None of what the search then finds is news.
        replace(_made_of(each, by_series[id]), version=each.version + 1).stale_from("", now())
        for id, each in (
            {id: Series.empty(id, its[0]) for id, its in by_series.items()} | stored
        ).items()
    ]
    await _replace(reader, LEGS, legs)
    await _replace(reader, SERIES, series)


async def _replace(reader: Reader, table: Table[R], documents: Sequence[R]) -> None:
    if writes := [
        ReplaceOne({"_id": each.id}, table.dump(each), upsert=True) for each in documents
    ]:
        await reader.database[table.name].bulk_write(writes, ordered=False)
