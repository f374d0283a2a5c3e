"""Names all that is damaged in a database, or differs from what its manifests give."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import Any

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.access.projects import PROJECTS
from kernelgraph.db.admin.derivation import Derivation, Read
from kernelgraph.db.admin.findings import Finding
from kernelgraph.db.engine.scratch import Sorted, in_chunks
from kernelgraph.db.engine.table import Table
from kernelgraph.db.engine.view import View
from kernelgraph.db.runs import listings
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, SOURCES, WORKLOADS
from kernelgraph.db.runs.runs import REFERENCES, RUNS
from kernelgraph.db.runs.source_texts import SOURCE_TEXTS

# An export may give these other values than the manifest does.
_GIVEN_BY_EXPORTS = {"slug", "name", "source"}
_Part = AsyncIterator[list[Finding]]


class Verification:
    def __init__(self, view: View, project: str | None = None) -> None:
        self._view, self._project = view, project
        self._derivation = Derivation(view, self._inspect, project)
        self.checked, self.crowded = self._derivation.checked, self._derivation.crowded
        # The ids that the project's documents name, by table.
        self._named = defaultdict[Table[Any], Sorted[None]](lambda: Sorted(1))

    async def faults(self) -> AsyncIterator[str]:
        async for part in self._whole() if self._project is None else self._one(self._project):
            async for findings in part:
                for fault in (line for finding in findings for line in _lines(finding)):
                    yield fault

    async def _whole(self) -> AsyncIterator[_Part]:
        for table in REFERENCES:
            yield self._derivation.documents(table)
        yield self._derivation.the_rest()
        yield self._counters()

    async def _counters(self) -> _Part:
        counters = await self._view.counters()
        counts = {"runs": self.checked[RUNS.name], "events": await self._view.count_events()}
        yield [
            f"{name}: {count:,} are stored, and {counters.get(name)} were written"
            for name, count in counts.items()
            if counters.get(name) != count
        ]

    async def _one(self, project: str) -> AsyncIterator[_Part]:
        if not (
            await self._view.stored(PROJECTS, [project])
            or await self._view.reader.find_bson(IMPLEMENTATIONS, {"project": project}, limit=1)
            or await listings.has_any(self._view, project)
        ):
            raise NotFound(f"No project has the slug {quoted(project)}")
        yield self._derivation.documents(PROJECTS, {"_id": project})
        yield self._derivation.documents(IMPLEMENTATIONS, {"project": project})
        yield self._derivation.the_rest()
        for table in (SOURCES, WORKLOADS, OPERATIONS, PROTOCOLS, ENVIRONMENTS, SOURCE_TEXTS):
            for ids in in_chunks((id for [id] in self._named[table]), 1000):
                yield self._derivation.documents(table, {"_id": {"$in": ids}})

    def _inspect(self, read: Read) -> Iterator[str]:
        for table, id in _named_by(read.document) if self._project else ():
            if id:
                self._named[table].add([id], None)
        return _damage(read)


def _named_by(document: object) -> Iterator[tuple[Table[Any], str | None]]:
    if isinstance(document, Run):
        yield from ((SOURCES, document.source), (WORKLOADS, document.workload))
        yield from ((PROTOCOLS, document.protocol), (ENVIRONMENTS, document.environment))
    elif isinstance(document, Workload):
        yield OPERATIONS, document.operation
    elif isinstance(document, Implementation):
        yield SOURCE_TEXTS, document.content_digest


def _damage(read: Read) -> Iterator[str]:
    """No rebuild mends these, since the manifest may be what is wrong."""
    document, expected = read.document, dict(read.derived)
    if isinstance(document, SourceText) and document.id != digest_of_text(document.text):
        yield f"its text has the digest {digest_of_text(document.text)}"
    if read.manifest and not isinstance(document, Project):
        expected["id"] = read.manifest.sealed()[0]
    for key, value in expected.items():
        if key not in _GIVEN_BY_EXPORTS and (found := getattr(document, key)) != value:
            yield _differs("digest" if key == "id" else key, found, value)


def _lines(finding: Finding) -> Iterator[str]:
    if isinstance(finding, str):
        yield finding
    elif finding.found is None:
        yield f"{finding.table.name} {finding.id}: is missing"
    else:
        for key, value in finding.expected.items():
            yield f"{finding.table.name} {finding.id}: {_differs(key, finding.found[key], value)}"


def _differs(field: str, found: object, expected: object) -> str:
    return f"{field} is {found}, and its manifests give {expected}"
