"""Recomputes all that is stored from the manifests, and names what differs."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.ranks import leader_of, record_spans_of
from kernelgraph.catalog.ranking.totals import COUNTS, Shares, from_scratch
from kernelgraph.catalog.review.evidence import evidence_level
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import NO_SOURCE, Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db import backfills
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, keys
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, PROTOCOLS, WORKLOADS
from kernelgraph.db.runs.runs import NEWEST, REFERENCES, RUNS

# An export may give these other values than the manifest does.
_GIVEN_BY_EXPORTS = {"slug", "name", "source"}
_DAMAGE = (ExpectedError, ValidationError, ValueError, KeyError, TypeError)


class Verification:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.checked: Counter[str] = Counter()
        self._visited: set[str] = set()
        self._backfilling: set[str] = set()
        self._runs_in_series: Counter[str] = Counter()
        self._shares = Shares()
        self._names: dict[str, str] = {}
        self._families: dict[str, str] = {}

    async def faults(self) -> AsyncIterator[str]:
        self._backfilling = {backfill.id for backfill in await backfills.unfinished(self._reader)}
        for table in REFERENCES:
            async for chunk in self._reader.stream_bson(table):
                for bson in chunk:
                    document, found = self._check(table, bson)
                    self._take_note_of(document)
                    for fault in found:
                        yield fault
        async for fault in self._runs():
            yield fault
        async for chunk in self._reader.stream_bson(GROUPS):
            self.checked[GROUPS.name] += len(chunk)
            for bson in chunk:
                if bson["_id"] not in self._visited:
                    yield f"groups {bson['_id']}: no run belongs to it"
        async for fault in self._series():
            yield fault
        async for fault in self._totals():
            yield fault
        counters = await self._reader.counters()
        events = await self._reader.count(EVENTS, {})
        for name, count in (("runs", self.checked[RUNS.name]), ("events", events)):
            if counters.get(name) != count:
                yield f"{name}: {count:,} are stored, and {counters.get(name)} were written"

    def _check(self, table: Table[Any], bson: Bson) -> tuple[Any, list[str]]:
        self.checked[table.name] += 1
        name = f"{table.name} {bson['_id']}"
        try:
            document = table.load(bson)
            if isinstance(document, SourceText) and document.id != digest_of_text(document.text):
                return document, [
                    f"{name}: its text has the digest {digest_of_text(document.text)}"
                ]
            if not isinstance(document, ManifestDocument):
                return document, []
            expected = {**document.derive(document.manifest), **table.computed(document)}
            if isinstance(document, Run) and document.provisional:
                expected |= NO_SOURCE
            if not isinstance(document, Project):
                expected["id"] = document.manifest.sealed()[0]
        except _DAMAGE as error:
            return None, [f"{name}: cannot be read ({' '.join(str(error).split())[:300]})"]
        found = {**vars(document), **{key: bson.get(key) for key in table.computed(document)}}
        for key in bson.keys() & {"board", "zero", "series", "marks"}:
            found[key] = bson[key]
            expected.setdefault(key, None)
        wanted = {key: v for key, v in expected.items() if key not in _GIVEN_BY_EXPORTS}
        return document, list(_differences(name, found, wanted))

    def _take_note_of(self, document: object) -> None:
        if isinstance(document, Project):
            self._names[document.id] = document.name
        elif isinstance(document, Operation):
            self._families[document.id] = document.family
        if isinstance(document, Project | Implementation):
            self._shares.add([document])

    async def _runs(self) -> AsyncIterator[str]:
        group: list[Run] = []
        async for chunk in self._reader.stream_bson(RUNS, sort=keys("group", *NEWEST)):
            read = [self._check(RUNS, bson) for bson in chunk]
            runs: list[Run] = [run for run, _ in read if run]
            self._runs_in_series.update(id for run in runs for id in run.series)
            self._shares.add(runs)
            finished = []
            for run in runs:
                if group and group[0].group != run.group:
                    finished.append(group)
                    group = []
                # Without their manifests, the runs of a huge group fit in memory.
                group.append(replace(run, manifest_json=""))
            faults = [fault for _, found in read for fault in found]
            for fault in (*faults, *await self._links(runs), *await self._groups(finished)):
                yield fault
        for fault in await self._groups([group] if group else []):
            yield fault

    async def _series(self) -> AsyncIterator[str]:
        async for chunk in self._reader.stream_bson(SERIES):
            for bson in chunk:
                expected = {"run_count": self._runs_in_series.pop(bson["_id"], 0)}
                for fault in _differences(f"series {bson['_id']}", bson, expected):
                    yield fault
        for id in self._runs_in_series:
            yield f"series {id}: is missing"

    async def _totals(self) -> AsyncIterator[str]:
        totals = from_scratch(self._shares, self._names, self._families)
        expected = {total.id: TOTALS.dump(total) for total in totals}
        async for chunk in self._reader.stream_bson(TOTALS):
            for bson in chunk:
                # A total stays, with counts of zero, once nothing has a share in it.
                wanted = expected.pop(bson["_id"], dict.fromkeys(COUNTS, 0))
                for fault in _differences(f"totals {bson['_id']}", bson, wanted):
                    yield fault
        for id in expected:
            yield f"totals {id}: is missing"

    async def _links(self, runs: list[Run]) -> list[str]:
        by_id = self._readable
        protocols = await by_id(PROTOCOLS, {run.protocol for run in runs})
        environments = await by_id(ENVIRONMENTS, {run.environment for run in runs})
        workloads = await by_id(WORKLOADS, {run.workload for run in runs})
        implementations = await by_id(IMPLEMENTATIONS, {run.implementation for run in runs})
        reruns = await by_id(RUNS, {each.run for run in runs for each in run.reruns})
        faults = []
        for run in runs:
            needed = {run.protocol, run.environment, *(each.run for each in run.reruns)}
            if missing := needed - protocols.keys() - environments.keys() - reruns.keys():
                faults.append(f"runs {run.id}: it names {min(missing)}, which is not stored")
                continue
            # A run whose backfill is unfinished may lack, for now, what the backfill will give it.
            expected = run
            if (
                run.implementation in implementations
                and run.implementation not in self._backfilling
            ):
                expected = run.with_implementation(implementations[run.implementation])
            filled = run.workload in workloads and (
                run.operation or run.group not in self._backfilling
            )
            expected = replace(
                expected,
                gpu=environments[run.environment].gpu,
                operation=workloads[run.workload].operation if filled else None,
                evidence=evidence_level(expected, reruns),
            )
            faults += _differences(f"runs {run.id}", vars(run), vars(expected))
        return faults

    async def _groups(self, groups: list[list[Run]]) -> list[str]:
        stored = await self._readable(GROUPS, {runs[0].group for runs in groups})
        workloads = await self._readable(WORKLOADS, {runs[0].workload for runs in groups})
        faults = []
        for runs in groups:
            expected = Group.empty_for(runs[0]).counting(runs)
            leader, spans = leader_of(runs, native=expected.native), record_spans_of(runs)
            expected = replace(
                expected.with_leader(leader),
                contested=len({run.entrant for run in runs if run.eligible}) > 1,
                record_at=max((run.counts_from for run in runs if run.id in spans), default=None),
            )
            self._visited.add(expected.id)
            if expected.id not in stored:
                faults.append(f"groups {expected.id}: is missing, or cannot be read")
                continue
            if expected.workload in workloads:
                expected = expected.with_workload(workloads[expected.workload])
            self._shares.add([expected])
            found = replace(stored[expected.id], version=0)
            faults += _differences(f"groups {expected.id}", vars(found), vars(expected))
            for run in runs:
                faults += _differences(
                    f"runs {run.id}", vars(run), {"record_span": spans.get(run.id)}
                )
        return faults

    async def _readable(self, table: Table[Any], ids: set[str]) -> dict[str, Any]:
        """Leaves out damaged documents, which are reported when their own table is checked."""
        found = {}
        async for chunk in self._reader.stream_bson(table, {"_id": {"$in": list(ids)}}):
            for bson in chunk:
                try:
                    document = table.load(bson)
                    if table is WORKLOADS:
                        document.manifest  # noqa: B018
                    found[document.id] = document
                except _DAMAGE:
                    continue
        return found


def _differences(name: str, found: Bson, expected: Bson) -> Iterator[str]:
    for key, value in expected.items():
        if found.get(key) != value:
            field = "digest" if key == "id" else key
            yield f"{name}: {field} is {found.get(key)}, and its manifests give {value}"
