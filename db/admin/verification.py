"""Names all that is damaged in a database, or differs from what its manifests give."""

from collections.abc import AsyncIterator, Iterator

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.db.admin.derivation import Derivation, Read
from kernelgraph.db.admin.findings import Finding
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.runs.runs import REFERENCES, RUNS

# An export may give these other values than the manifest does.
_GIVEN_BY_EXPORTS = {"slug", "name", "source"}


class Verification:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._derivation = reader, Derivation(reader, _damage)
        self.checked = self._derivation.checked

    async def faults(self) -> AsyncIterator[str]:
        for part in (*map(self._derivation.documents, REFERENCES), self._derivation.the_rest()):
            async for findings in part:
                for fault in (line for finding in findings for line in _lines(finding)):
                    yield fault
        counters = await self._reader.counters()
        events = await self._reader.count(EVENTS, {})
        for name, count in (("runs", self.checked[RUNS.name]), ("events", events)):
            if counters.get(name) != count:
                yield f"{name}: {count:,} are stored, and {counters.get(name)} were written"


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
