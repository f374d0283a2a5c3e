"""Keeps each group's records in step with a transaction.

It reads only what may be affected: the records since the oldest run that changed, and the runs that
came while a withdrawn record stood. In a group with series, it reads every run since then.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.times import END_OF_TIME, START_OF_TIME
from kernelgraph.catalog.ranking.groups import NO_RECORD, Group
from kernelgraph.catalog.ranking.records import Contender, record_spans_of
from kernelgraph.catalog.runs.runs import RecordSpan, Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.history import legs
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.ranking import records
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.history.upkeep import main_branches

_MANY = 100


@dataclass
class _Affected:
    """The runs of a group that changed in what records go by, as they were and as they are."""

    before: list[Run] = field(default_factory=list)
    after: list[Run] = field(default_factory=list)
    is_whole: bool = False  # A project in it has another main branch.

    @property
    def since(self) -> datetime:
        times = (run.counts_from for run in (*self.before, *self.after))
        return START_OF_TIME if self.is_whole else min(times)

    def has_series(self, group: Group) -> bool:
        return bool(group.series_by_project) or any(run.legs for run in self.after)


def _facts(run: Run | None) -> object:
    if run is None or run.faults:
        return None
    return run.counts_from, run.entrant, run.legs and (run.legs, run.position)


async def follow(transaction: Transaction) -> dict[str, Run]:
    """Gives the records that it read, as they are stored."""
    by_group = await _affected(transaction)
    groups = await transaction.get(GROUPS, by_group)
    with_series, plain = dict[str, _Affected](), dict[str, _Affected]()
    async for id, runs in time_share.over(by_group.items()):
        if not runs.has_series(group := groups[id]):
            # Here, losing a run that was no record changes none.
            if runs.after or any(run.record_span for run in runs.before):
                plain[id] = runs
        elif group.may_have_records or group.counting(runs.after, runs.before).may_have_records:
            with_series[id] = runs
    read: dict[str, Run] = {}
    for affected, find in ((plain, _replacements), (with_series, _all_since)):
        if affected:
            since = min(each.since for each in affected.values())
            stored = {id: affected[id] for id in affected.keys() - transaction.created[GROUPS]}
            standing, found = [], []
            if stored:
                standing = await records.standing_since(transaction.reader, stored, since)
                found = await find(transaction, stored, since)
            await _rewrite(transaction, affected, since, standing, found)
            read |= {run.id: run for run in standing}
    return read


async def _affected(transaction: Transaction) -> dict[str, _Affected]:
    written: dict[str, Run] = transaction.documents[RUNS]
    stored = await transaction.before(RUNS, written.keys() - transaction.created[RUNS])
    by_group = defaultdict[str, _Affected](_Affected)
    async for run in time_share.over(written.values()):
        old = stored.get(run.id)
        if _facts(old) != _facts(run):
            by_group[run.group].before += [old] if old and not old.faults else []
            by_group[run.group].after += [] if run.faults else [run]
    for project, branches in (await main_branches.changed(transaction)).items():
        for leg in await legs.of_project(transaction, project, branches):
            by_group[leg.group].is_whole = True
    return by_group


async def _replacements(
    transaction: Transaction, affected: Mapping[str, _Affected], since: datetime
) -> list[tuple[str, Contender | None]]:
    ended = [run for each in affected.values() for run in each.before if run.record_span]
    gone = {id: [run.id for run in each.before] for id, each in affected.items()}
    found = await records.candidates_to_replace(transaction.reader, ended, without=gone)
    return [(run.group, Contender.of(run)) for run in found]


async def _all_since(
    transaction: Transaction, affected: Mapping[str, _Affected], since: datetime
) -> list[tuple[str, Contender | None]]:
    found = await legs.in_groups(transaction.reader, affected)
    mains = await transaction.get(MAIN_BRANCHES, (leg.project for leg in found))
    on_main = {leg.id for leg in found if leg.branch == mains[leg.project].name}
    return [*await records.contenders_around(transaction.reader, affected, on_main, since)]


async def _rewrite(
    transaction: Transaction,
    affected: Mapping[str, _Affected],
    since: datetime,
    standing: Collection[Run],
    found: Iterable[tuple[str, Contender | None]],
) -> None:
    written: dict[str, Run] = transaction.documents[RUNS]
    known = {run.id: transaction.latest(RUNS, run) for run in standing}
    known |= {run.id: run for run in written.values() if run.group in affected}
    mains = await transaction.get(MAIN_BRANCHES, (r.project for r in known.values() if r.legs))
    contenders = defaultdict[str, dict[str, Contender | None]](dict)
    async for id, contender in time_share.over(found):
        contenders[id] |= {contender.id: contender} if contender else {}
    async for run in time_share.over(known.values()):
        main = mains[run.project].name if run.legs else None
        contenders[run.group][run.id] = Contender.of(run, main)

    earlier = {run.group: known[run.id] for run in standing if run.counts_from < since}
    spans, groups = dict[str, RecordSpan](), await transaction.get(GROUPS, affected)
    async for id, group in time_share.over(groups.items()):
        # A withdrawn record may have stood while any number of runs came.
        work = partial(record_spans_of, contenders[id].values(), since)
        later = await asyncio.to_thread(work) if len(contenders[id]) > _MANY else work()
        times = [run.time for run in map(contenders[id].get, later) if run]
        if (first := earlier.get(id)) and first.record_span:
            spans[first.id] = replace(first.record_span, until=min(times, default=END_OF_TIME))
            times.append(first.counts_from)
        spans |= later
        if (newest := max(times, default=NO_RECORD)) != group.record_at:
            transaction.put(GROUPS, replace(group, record_at=newest))
    known |= await transaction.get(RUNS, spans.keys() - known.keys())
    async for run in time_share.over(known.values()):
        if run.record_span != spans.get(run.id) and (run.id in spans or run.counts_from >= since):
            transaction.put(RUNS, replace(run, record_span=spans.get(run.id)))
