"""Reads an export from top to bottom, since each table comes after the tables that it refers to.

An export restores what a database held, which may be older than the limits. So no manifest in it is
refused for its length.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.validation import validated
from kernelgraph.catalog.publishing.batch import Item, Place, PlainRow, Refusal, Reran, Superseded
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.catalog.review.moderation import ModerationAct, Retraction, Supersession
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Rerun, Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.sources import Source
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.building.run_pages import read_run_page
from kernelgraph.sources.files.files import File
from kernelgraph.sources.formats.export import rows
from kernelgraph.sources.formats.export.superseded import with_supersessions
from kernelgraph.sources.formats.export.wholeness import survey
from kernelgraph.sources.reading import Format, Found, Needs, Reading
from kernelgraph.sources.refusals import all_or_refusal, in_field

T = TypeVar("T")
S = TypeVar("S", bound=ManifestDocument[Any])
# These tables are not read, because their content is computed again from the manifests.
_DERIVED = frozenset({"measurements", "record_events", "artifacts"})
_PASSED_OVER = _DERIVED | {rows.START, rows.END}


class _Tables:
    """Has a reader for each table, and keeps the rows that later rows refer to by UUID."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._sources: dict[str, str] = {}
        self._projects: dict[str, Project] = {}
        self._operations: dict[str, Operation] = {}
        self.readers: dict[str, Callable[[Place, object], Iterator[Item]]] = {
            "sources": self._source,
            "projects": self._project,
            "operations": self._operation,
            "operation_aliases": self._alias,
            "workloads": self._workload,
            "implementations": self._implementation,
            "benchmark_runs": self._run,
            "display_names": self._display_name,
            "source_texts": _source_text,
            "protocols": _protocol,
            "environments": _environment,
            "corrections": _correction,
            "reruns": _rerun,
            "attestations": _attestation,
        }

    def _source(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.SourceRow, data)
        self._sources[row.id] = row.slug
        policy = (row.policy or rows.Policy()).model_dump()
        yield Item(
            place, Source(id=row.slug, name=row.name, kind=row.kind, curated=row.curated, **policy)
        )

    def _project(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.ProjectRow, data)
        facts = {"id": row.slug, "name": row.name, "curated": row.curated}
        self._projects[row.id] = _document(Project, row, None, renamed_at=row.renamed_at, **facts)
        yield Item(place, self._projects[row.id])

    def _display_name(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.DisplayNameRow, data)
        project = _earlier(self._projects, row.project_id, "projectId")
        yield Item(place, replace(project, name=row.name, curated=True))

    def _operation(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.OperationRow, data)
        facts = {"slug": row.slug, "tags": tuple(row.tags or ()), "curated": row.curated}
        self._operations[row.id] = _document(
            Operation,
            row,
            row.semantic_digest,
            restored=True,
            removed_aliases=row.removed_aliases,
            **facts,
        )
        yield Item(place, self._operations[row.id])

    def _alias(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.AliasRow, data)
        operation = _earlier(self._operations, row.operation_id, "operationId")
        yield Item(place, replace(operation, aliases=(row.alias,)))

    def _workload(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.WorkloadRow, data)
        yield Item(place, _document(Workload, row, row.workload_digest))

    def _implementation(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.ImplementationRow, data)
        owner = self._projects.get(row.project_id or "")
        project = owner.id if owner else row.project_slug
        digest = row.implementation_digest
        code = _document(Implementation, row, digest, project=project)
        yield Item(place, code.with_license(row.added_license, row.licensed_at))

    def _run(self, place: Place, data: object) -> Iterator[Item]:
        row = validated(rows.RunRow, data)
        facts: dict[str, object] = {
            "upstream_id": None if rows.is_own_uuid(row.id, row.run_digest) else row.id.lower(),
            "published_at": row.published_at,
            "published_by": row.published_by,
            "publisher": row.publisher_key,
            "moderation": tuple(ModerationAct(**dict(act)) for act in row.moderation),
            "source": self._sources.get(row.source_id or ""),
            "commit": row.commit and replace(row.commit.as_commit(), quiet=True),
            "retraction": row.retracted_at
            and Retraction(
                row.retracted_at,
                _reason(row.retraction_reason),
                row.retracted_by,
                row.retracted_by_owner,
            ),
        }
        given = {name: value for name, value in facts.items() if value}
        *settings, last = read_run_page(place, row.manifest, self._reading, given, limited=False)
        run = last.document
        assert isinstance(run, Run)
        _check_digest(run.id, row.run_digest)
        yield from settings
        yield Item(
            place, run.as_provisional(row.project_slug) if row.provisional else run, restored=True
        )
        if row.supersedes_id:
            at = row.published_at or run.observed_at
            why = Supersession(at, "Superseded in KernelIndex", by=run.id)
            yield Item(place, Superseded(row.supersedes_id, why))


def _source_text(place: Place, data: object) -> Iterator[Item]:
    row = validated(rows.SourceTextRow, data)
    yield Item(place, SourceText.of(row.text, row.digest), restored=True)


def _protocol(place: Place, data: object) -> Iterator[Item]:
    row = validated(rows.ProtocolRow, data)
    yield Item(place, _document(Protocol, row, row.digest))


def _environment(place: Place, data: object) -> Iterator[Item]:
    row = validated(rows.EnvironmentRow, data)
    yield Item(
        place, _document(Environment, row, row.digest, stored_at=row.stored_at), restored=True
    )


def _correction(place: Place, data: object) -> Iterator[Item]:
    row = validated(rows.CorrectionRow, data)
    if row.superseded_by:
        supersession = Supersession(row.at, row.reason, row.superseded_by, row.actor)
        yield Item(place, Superseded(row.run_digest, supersession))


def _rerun(place: Place, data: object) -> Iterator[Item]:
    row = validated(rows.RerunRow, data)
    yield Item(place, Reran(row.run_digest, Rerun(row.rerun_digest, row.holder, row.at)))


def _attestation(place: Place, data: object) -> Iterator[Item]:
    row = validated(rows.AttestationRow, data)
    facts = row.model_dump(exclude={"run_digest", "observed"})
    observed = Measurement(**dict(row.observed)) if row.observed else None
    yield Item(place, Attestation(run=row.run_digest, observed=observed, **facts))


def _document(kind: type[S], row: rows.ManifestRow, digest: str | None, **facts: object) -> S:
    with in_field("manifest"):
        document = kind.parse(row.manifest, limited=False, provisional=row.provisional, **facts)
    _check_digest(document.id, digest)
    return document


def _check_digest(digest: str, stated: str | None) -> None:
    if stated and digest != stated:
        raise Invalid(f"the row states the digest {stated}, but its manifest's is {digest}")


def _earlier(known: dict[str, T], id: str, column: str) -> T:
    if id not in known:
        raise Invalid(f"{column}: no earlier row has the id {cut(id)}")
    return known[id]


def _reason(stated: object) -> str:
    if isinstance(stated, dict):
        stated = stated.get("reason") or orjson.dumps(stated).decode()
    return str(stated or "No reason was given")


def _read(file: File, reading: Reading) -> Iterator[Found]:
    superseded = survey(file)
    yield from with_supersessions(_rows(file, reading), superseded)


def _rows(file: File, reading: Reading) -> Iterator[Found]:
    tables = _Tables(reading)
    for found in file.values(tuple(f'{{"table":"{name}",' for name in _DERIVED)):
        match found:
            case Refusal():
                yield found
            case place, {"table": str(table), "row": row}:
                if table in tables.readers:
                    items = tables.readers[table](place, row)
                    yield from all_or_refusal(place, items, is_run=table == "benchmark_runs")
                elif table not in _PASSED_OVER:
                    yield Item(place, PlainRow(cut(table), row))
            case place, _:
                yield Refusal(place, 'expected an object with "table" and "row"')


FORMAT = Format(
    "export",
    "an export of KernelIndex or kernelgraph",
    lambda file: file.has_keys("table", "row"),
    _read,
    needs=Needs.NOTHING,
)
