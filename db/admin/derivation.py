"""Works out all that is derived, and finds where the stored documents differ from that.

`verify` prints the differences and the rebuild stores them, so the two cannot disagree.
"""

from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.totals import COUNTS, Kind, Shares, from_scratch
from kernelgraph.catalog.review.evidence import evidence_level
from kernelgraph.catalog.runs.filters import Selection
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests import Manifest, parse_manifest
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import NO_SOURCE, Run
from kernelgraph.db.access.people import SUSPENSIONS
from kernelgraph.db.admin.boards import Boards
from kernelgraph.db.admin.findings import DAMAGE, Difference, Finding, differences_of
from kernelgraph.db.admin.history import History
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.scratch import Spilling, in_chunks
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.view import Listing, View
from kernelgraph.db.history import legs
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.publishing.backfills import BACKFILLS
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.db.runs import listings
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, PROTOCOLS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS

# To check a group takes all of its runs. A small project must not pay for a large neighbour's.
MOST_RIVALS = 200
_OF_A_PROJECT = [Kind.PROJECT, Kind.LEADER]


class Read(NamedTuple):
    document: Any  # It has gained the fields of `derived` that it lacked.
    found: Bson  # as it is stored. A default that it lacks is a difference, since no query finds it
    manifest: Manifest | None
    derived: Bson  # the fields that follow from the manifest alone


class Derivation:
    """One pass over a database: `documents` for each table of REFERENCES, and then `the_rest`."""

    def __init__(
        self,
        view: View,
        inspect: Callable[[Read], Iterable[str]] = lambda _: (),
        project: str | None = None,
    ) -> None:
        """`inspect` looks for further damage in each document. `project` narrows `the_rest`."""
        self._view, self._inspect, self._project = view, inspect, project
        self.checked: Counter[str] = Counter()
        self.crowded: set[str] = set()  # the project's groups with over MOST_RIVALS other runs
        self._backfilling: set[str] = set()
        self._groups_seen = Spilling[bool]()
        self._boards = Boards()
        self._history = History(view, project)
        self._shares = Shares()
        self._names: dict[str, str] = {}
        self._families: dict[str, str] = {}

    async def documents(
        self, table: Table[Any], query: Bson | None = None
    ) -> AsyncIterator[list[Finding]]:
        """For a table whose documents take nothing from others."""
        async for chunk in self._view.stream(table, query):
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
        async for chunk in self._view.read(await listings.with_commit(self._view)):
            # Joining reads the runs by their legs, so those must be stored first.
            read, findings = self._read_each(RUNS, chunk)
            await self._completed(read, findings)
            yield findings
        async for findings in self._history.findings(join_anew=True):
            yield findings

    async def the_rest(self) -> AsyncIterator[list[Finding]]:
        """The runs, and the groups, series and totals that sum them up."""
        async for chunk in self._view.stream(BACKFILLS, {"done": False}):
            self._backfilling.update(each["_id"] for each in chunk)
        parts = (self._runs, self._records, self._other_groups, self._history.findings)
        for part in (*parts, self._totals):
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

    async def _listed(self) -> Listing[Run]:
        if self._project is None:
            return await listings.by_group(self._view, Selection())
        listing = await listings.by_group(self._view, Selection((("project", (self._project,)),)))
        for counts in [each async for each in listings.counts_by_group(listing)]:
            for group, own in counts.items():
                if await listings.has_more_than(self._view, group, own + MOST_RIVALS):
                    self.crowded.add(group)
            await listings.add_groups(self._view, listing, counts.keys() - self.crowded)
        return listing

    async def _runs(self) -> AsyncIterator[list[Finding]]:
        async for chunk in self._view.read(await self._listed()):
            read, findings = self._read_each(RUNS, chunk)
            runs = await self._completed(read, findings)
            mains = await self._readable(MAIN_BRANCHES, (r.project or "" for r in runs if r.legs))
            complete = self._boards.add(
                [run for run in runs if run.group not in self.crowded],
                {project: each.name for project, each in mains.items()},
            )
            yield findings + await self._groups(complete)
        yield await self._groups(self._boards.finish())

    async def _completed(self, read: list[Read], findings: list[Finding]) -> list[Run]:
        """Each run with what it takes from the documents that it names. It adds to `findings`."""
        runs: list[Run] = [each.document for each in read]
        protocols = await self._readable(PROTOCOLS, {run.protocol for run in runs})
        environments = await self._readable(ENVIRONMENTS, {run.environment for run in runs})
        workloads = await self._readable(WORKLOADS, {run.workload for run in runs})
        kernels = await self._readable(IMPLEMENTATIONS, {run.implementation for run in runs})
        reruns = await self._readable(RUNS, {each.run for run in runs for each in run.reruns})
        acts = await self._readable(SUSPENSIONS, {run.project for run in runs if run.project})
        completed, standing = [], await legs.standing(self._readable, runs)
        for run, found, *_ in read:
            needed = {run.protocol, run.environment, *(each.run for each in run.reruns)}
            if missing := needed - protocols.keys() - environments.keys() - reruns.keys():
                lost = f"{min(missing)}, which is not stored or cannot be read"
                findings.append(f"runs {run.id}: it names {lost}")
            else:
                # A run whose backfill is unfinished may lack, for now, what that will give it.
                if run.implementation in kernels and run.implementation not in self._backfilling:
                    with suppress(*DAMAGE):
                        run = run.with_implementation(kernels[run.implementation])
                filled = run.operation or run.group not in self._backfilling
                workload = workloads.get(run.workload) if filled else None
                gpu, evidence = environments[run.environment].gpu, evidence_level(run, reruns)
                operation = workload.operation if workload else None
                if (gpu, operation, evidence) != (run.gpu, run.operation, run.evidence):
                    run = replace(run, gpu=gpu, operation=operation, evidence=evidence)
            is_out = run.project in acts and acts[run.project].active
            if is_out != bool(run.suspended) and run.project not in self._backfilling:
                run = replace(run, suspended=is_out or None)
            if run.legs.keys() <= standing.keys():  # Otherwise its leg or series is at fault.
                run = run.placed(standing)
            self._shares.add([run])
            completed.append(run)
            findings += differences_of(RUNS, found, RUNS.dump(run))
        self._history.count(run for run in completed if self._project in (None, run.project))
        return completed

    async def _groups(self, groups: list[Group]) -> list[Finding]:
        stored = await self._view.stored(GROUPS, (group.id for group in groups))
        workloads = await self._readable(WORKLOADS, (group.workload for group in groups))
        findings = self._read_each(GROUPS, list(stored.values()))[1] if stored else []
        for group in groups:
            if group.workload in workloads:
                with suppress(*DAMAGE):
                    group = group.with_workload(workloads[group.workload])
            self._groups_seen[group.id] = True
            self._shares.add([group])
            found = stored.get(group.id)
            version = {"version": found.get("version", 0) if found else 0}
            findings += differences_of(GROUPS, found, GROUPS.dump(group) | version)
        return findings

    async def _records(self) -> AsyncIterator[list[Finding]]:
        for spans in map(dict, in_chunks(self._boards.wrong_spans(), RUNS.streamed_at_once)):
            findings: list[Finding] = []
            for bson in (await self._view.stored(RUNS, spans)).values():
                try:
                    run = _read(RUNS, bson).document
                except DAMAGE:
                    run = RUNS.load(bson)
                right = replace(run, record_span=spans[run.id])
                findings += differences_of(RUNS, RUNS.own_fields(run), RUNS.own_fields(right))
            yield findings

    async def _other_groups(self) -> AsyncIterator[list[Finding]]:
        """Those that have not been worked out from their runs."""
        if self._project:
            for ids in in_chunks(self.crowded, GROUPS.streamed_at_once):
                stored = await self._readable(GROUPS, ids)
                self._shares.add(stored.values())
                yield [f"groups {id}: is missing or cannot be read" for id in set(ids) - {*stored}]
            return
        async for chunk in self._view.stream(GROUPS):
            if empty := [each for each in chunk if not self._groups_seen.get(each["_id"])]:
                _, unreadable = self._read_each(GROUPS, empty)
                yield [*unreadable, *(f"groups {e['_id']}: no run belongs to it" for e in empty)]

    async def _totals(self) -> AsyncIterator[list[Finding]]:
        totals, query = from_scratch(self._shares, self._names, self._families), None
        if self._project:
            totals = [e for e in totals if e.key == self._project and e.kind in _OF_A_PROJECT]
            query = {"key": self._project, "kind": {"$in": _OF_A_PROJECT}}
        expected = {total.id: TOTALS.dump(total) for total in totals}
        async for chunk in self._view.stream(TOTALS, query):
            findings: list[Finding] = []
            for bson in chunk:
                # A total stays, with counts of zero, once nothing has a share in it.
                wanted = expected.pop(bson["_id"], dict.fromkeys(COUNTS, 0))
                findings += differences_of(TOTALS, bson, bson | wanted)
            yield findings
        yield [Difference(TOTALS, id, None, total) for id, total in expected.items()]

    async def _readable(self, table: Table[Any], ids: Iterable[str]) -> dict[str, Any]:
        """Leaves out damaged documents, which are reported when their own table is read."""
        found = {}
        for id, bson in (await self._view.stored(table, ids)).items():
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
