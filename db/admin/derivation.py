"""Works out all that is derived, and finds where the stored documents differ from that.

`verify` prints the differences and the rebuild stores them, so the two cannot disagree.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.ranking.groups import NO_RECORD, Group
from kernelgraph.catalog.ranking.ranks import leader_of
from kernelgraph.catalog.ranking.records import Contender, record_spans_of
from kernelgraph.catalog.ranking.totals import COUNTS, Shares, from_scratch
from kernelgraph.catalog.review.evidence import evidence_level
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests import Manifest, parse_manifest
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import NO_SOURCE, Run
from kernelgraph.db.admin.findings import DAMAGE, Difference, Finding, differences_of
from kernelgraph.db.admin.history import History
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import Table, keys
from kernelgraph.db.history import legs
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.publishing import backfills
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, PROTOCOLS, WORKLOADS
from kernelgraph.db.runs.runs import NEWEST, RUNS


class Read(NamedTuple):
    document: Any  # It has gained the fields of `derived` that it lacked.
    found: Bson  # as it is stored. A default that it lacks is a difference, since no query finds it
    manifest: Manifest | None
    derived: Bson  # the fields that follow from the manifest alone


_Completed = tuple[Run, list[Difference]]


class Derivation:
    """One pass over a database: `documents` for each table of REFERENCES, and then `the_rest`."""

    def __init__(
        self, reader: Reader, inspect: Callable[[Read], Iterable[str]] = lambda _: ()
    ) -> None:
        """`inspect` looks for further damage in each document."""
        self._reader, self._inspect = reader, inspect
        self.checked: Counter[str] = Counter()
        self._backfilling: set[str] = set()
        self._groups_seen: set[str] = set()
        self._history = History(reader)
        self._shares = Shares()
        self._names: dict[str, str] = {}
        self._families: dict[str, str] = {}

    async def documents(self, table: Table[Any]) -> AsyncIterator[list[Finding]]:
        """For a table whose documents take nothing from others."""
        async for chunk in self._reader.stream_bson(table):
            read, findings = self._read_each(table, chunk)
            for document, found, *_ in read:
                with suppress(*DAMAGE):  # A manifest that cannot be read has been reported.
                    findings += differences_of(table, found, found | table.dump(document))
                if isinstance(document, Project):
                    self._names[document.id] = document.name
                elif isinstance(document, Operation):
                    self._families[document.id] = document.family
                if isinstance(document, Project | Implementation):
                    self._shares.add([document])
            yield findings

    async def history(self) -> AsyncIterator[list[Finding]]:
        """Legs and series, joined anew. They say which runs stand, so they come first."""
        async for chunk in self._reader.stream_bson(RUNS, {"commit.sha": {"$exists": True}}):
            # Joining reads the runs by their legs, so those must be stored first.
            completed = await self._completed(*self._read_each(RUNS, chunk))
            yield [each for _, differences in completed for each in differences]
        async for findings in self._history.findings(join_anew=True):
            yield findings

    async def the_rest(self) -> AsyncIterator[list[Finding]]:
        """The runs, and the groups, series and totals that sum them up."""
        self._backfilling = {backfill.id for backfill in await backfills.unfinished(self._reader)}
        for part in (self._runs, self._damaged_groups, self._history.findings, self._totals):
            async for findings in part():
                yield findings

    def _read_each(self, table: Table[Any], chunk: list[Bson]) -> tuple[list[Read], list[Finding]]:
        self.checked[table.name] += len(chunk)
        read, damage = list[Read](), list[Finding]()
        for bson in chunk:
            try:
                faults = list(self._inspect(whole := _read(table, bson)))
                read.append(whole)
            except DAMAGE as error:
                faults = [f"cannot be read ({' '.join(str(error).split())[:300]})"]
                with suppress(*DAMAGE):  # If only its manifest is damaged, it still counts.
                    read.append(Read(table.load(bson), bson, None, {}))
            damage += (f"{table.name} {bson['_id']}: {fault}" for fault in faults)
        return read, damage

    async def _runs(self) -> AsyncIterator[list[Finding]]:
        """A run's differences wait for its whole group, since storing them moves it in the sort."""
        held: list[list[_Completed]] = []
        async for chunk in self._reader.stream_bson(RUNS, sort=keys("group", *NEWEST)):
            read, damage = self._read_each(RUNS, chunk)
            for id, completed in groupby(
                await self._completed(read, damage), lambda each: each[0].group
            ):
                if not held or held[-1][0][0].group != id:
                    held.append([])
                held[-1] += completed
            yield damage + await self._groups(held[:-1])
            held = held[-1:]
        yield await self._groups(held)

    async def _completed(self, read: list[Read], damage: list[Finding]) -> list[_Completed]:
        """Each run with what it takes from the documents that it names."""
        runs: list[Run] = [each.document for each in read]
        protocols = await self._readable(PROTOCOLS, {run.protocol for run in runs})
        environments = await self._readable(ENVIRONMENTS, {run.environment for run in runs})
        workloads = await self._readable(WORKLOADS, {run.workload for run in runs})
        kernels = await self._readable(IMPLEMENTATIONS, {run.implementation for run in runs})
        reruns = await self._readable(RUNS, {each.run for run in runs for each in run.reruns})
        completed, standing = [], await legs.standing(self._readable, runs)
        for run, found, *_ in read:
            needed = {run.protocol, run.environment, *(each.run for each in run.reruns)}
            if missing := needed - protocols.keys() - environments.keys() - reruns.keys():
                lost = f"{min(missing)}, which is not stored or cannot be read"
                damage.append(f"runs {run.id}: it names {lost}")
            else:
                # A run whose backfill is unfinished may lack, for now, what that will give it.
                if run.implementation in kernels and run.implementation not in self._backfilling:
                    with suppress(*DAMAGE):
                        run = run.with_implementation(kernels[run.implementation])
                filled = run.operation or run.group not in self._backfilling
                workload = workloads.get(run.workload) if filled else None
                run = replace(
                    run,
                    gpu=environments[run.environment].gpu,
                    operation=workload.operation if workload else None,
                    evidence=evidence_level(run, reruns),
                )
            if run.legs.keys() <= standing.keys():  # Otherwise its leg or series is at fault.
                run = run.placed(standing)
            self._shares.add([run])
            completed.append((run, differences_of(RUNS, found, RUNS.dump(run))))
        self._history.count(run for run, _ in completed)
        # Without their manifests, the runs of a huge group fit in memory.
        return [(replace(run, manifest_json=""), differences) for run, differences in completed]

    async def _groups(self, groups: list[list[_Completed]]) -> list[Finding]:
        stored = await self._stored(GROUPS, {completed[0][0].group for completed in groups})
        workloads = await self._readable(
            WORKLOADS, {completed[0][0].workload for completed in groups}
        )
        projects = (run.project or "" for each in groups for run, _ in each if run.legs)
        mains = {
            id: each.name for id, each in (await self._readable(MAIN_BRANCHES, projects)).items()
        }
        findings: list[Finding] = []
        for completed in groups:
            runs = [run for run, _ in completed]
            group = Group.empty_for(runs[0]).counting(runs)
            spans = record_spans_of(Contender.of(run, mains.get(run.project or "")) for run in runs)
            found = stored.get(group.id)
            group = replace(
                group.with_leader(leader_of(runs, native=group.native)),
                contested=len({run.entrant for run in runs if run.eligible}) > 1,
                record_at=max(
                    (run.counts_from for run in runs if run.id in spans), default=NO_RECORD
                ),
            )
            if group.workload in workloads:
                with suppress(*DAMAGE):
                    group = group.with_workload(workloads[group.workload])
            self._groups_seen.add(group.id)
            self._shares.add([group])
            for run, differences in completed:
                findings += differences
                if (span := spans.get(run.id)) != run.record_span:
                    # The computed fields would need the manifest, which is no longer held.
                    right = RUNS.own_fields(replace(run, record_span=span))
                    findings += differences_of(RUNS, RUNS.own_fields(run), right)
            version = {"version": found.get("version", 0) if found else 0}
            findings += differences_of(GROUPS, found, GROUPS.dump(group) | version)
        return findings

    async def _damaged_groups(self) -> AsyncIterator[list[Finding]]:
        async for chunk in self._reader.stream_bson(GROUPS):
            empty = (each["_id"] for each in chunk if each["_id"] not in self._groups_seen)
            _, unreadable = self._read_each(GROUPS, chunk)
            yield [*unreadable, *(f"groups {id}: no run belongs to it" for id in empty)]

    async def _totals(self) -> AsyncIterator[list[Finding]]:
        totals = from_scratch(self._shares, self._names, self._families)
        expected = {total.id: TOTALS.dump(total) for total in totals}
        async for chunk in self._reader.stream_bson(TOTALS):
            findings: list[Finding] = []
            for bson in chunk:
                # A total stays, with counts of zero, once nothing has a share in it.
                wanted = expected.pop(bson["_id"], dict.fromkeys(COUNTS, 0))
                findings += differences_of(TOTALS, bson, bson | wanted)
            yield findings
        yield [Difference(TOTALS, id, None, total) for id, total in expected.items()]

    async def _stored(self, table: Table[Any], ids: set[str]) -> dict[str, Bson]:
        found = await self._reader.find_bson(table, {"_id": {"$in": list(ids)}}) if ids else []
        return {bson["_id"]: bson for bson in found}

    async def _readable(self, table: Table[Any], ids: Iterable[str]) -> dict[str, Any]:
        """Leaves out damaged documents, which are reported when their own table is read."""
        found = {}
        for id, bson in (await self._stored(table, set(ids))).items():
            with suppress(*DAMAGE):
                # A rebuild has completed the other tables by now, but not yet every run.
                found[id] = _read(RUNS, bson).document if table is RUNS else table.load(bson)
        return found


def _read(table: Table[Any], bson: Bson) -> Read:
    manifest, derived = None, {}
    if issubclass(kind := table.document, ManifestDocument):
        manifest = parse_manifest(orjson.loads(bson["document"]), *kind.kinds, limited=False)
        derived = kind.derive(manifest)
        if table is RUNS and bson.get("provisional"):
            derived |= NO_SOURCE
    return Read(table.load(derived | bson), bson, manifest, derived)
