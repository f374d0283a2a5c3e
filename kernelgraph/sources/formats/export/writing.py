"""Records as the lines of an export, in KernelIndex's tables and ours."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.documents import Stored
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.source_texts import SourceText
from kernelgraph.catalog.runs.sources import Source
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.building.commits import commit_json
from kernelgraph.sources.formats.export.rows import END, START, own_uuid


def _line(table: str, **row: object) -> bytes:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_PASSTHROUGH_DATETIME
    return orjson.dumps({"table": table, "row": row}, format_instant, options)


def _manifest(record: Stored[Any]) -> orjson.Fragment:
    return orjson.Fragment(record.document)


def _if_any(**columns: object) -> dict[str, object]:
    """For the columns that few rows have."""
    return {name: value for name, value in columns.items() if value}


def _source_id(slug: str | None) -> str | None:
    return own_uuid(f"source:{slug}") if slug else None


def _project_id(slug: str | None) -> str | None:
    return own_uuid(f"project:{slug}") if slug else None


def start() -> bytes:
    """Tells a reader to expect the line that `end` gives."""
    return _line(START)


def end(rows: int) -> bytes:
    return _line(END, rows=rows)


def source(record: Source) -> Iterator[bytes]:
    policy = {name: getattr(record, name) for name in ("license", "attribution", "url", "terms")}
    yield _line(
        "sources",
        id=_source_id(record.id),
        slug=record.id,
        name=record.name,
        kind=record.kind,
        policy=policy,
        curated=record.curated,
    )


def project(record: Project) -> Iterator[bytes]:
    id, name, curated = _project_id(record.id), record.name, record.curated
    yield _line(
        "projects",
        id=id,
        slug=record.id,
        name=name,
        manifest=_manifest(record),
        curated=curated,
        **_if_any(renamedAt=record.renamed_at),
    )
    if curated and name != record.shown.spec.name:
        yield _line("display_names", projectId=id, name=name)


def operation(record: Operation) -> Iterator[bytes]:
    yield _line(
        "operations",
        id=own_uuid(record.id),
        slug=record.slug,
        family=record.family,
        semanticDigest=record.id,
        tags=record.tags,
        manifest=_manifest(record),
        curated=record.curated,
        **_if_any(provisional=record.provisional, removedAliases=record.removed_aliases),
    )
    for alias in record.aliases:
        yield _line("operation_aliases", operationId=own_uuid(record.id), alias=alias)


def workload(record: Workload) -> Iterator[bytes]:
    yield _line(
        "workloads",
        id=own_uuid(record.id),
        operationId=own_uuid(record.operation),
        workloadDigest=record.id,
        manifest=_manifest(record),
        **_if_any(provisional=record.provisional),
    )


def implementation(record: Implementation) -> Iterator[bytes]:
    yield _line(
        "implementations",
        id=own_uuid(record.id),
        projectId=_project_id(record.project),
        projectSlug=record.project,
        implementationDigest=record.id,
        manifest=_manifest(record),
        **_if_any(
            provisional=record.provisional,
            addedLicense=None if record.manifest_license else record.license,
            licensedAt=record.licensed_at,
        ),
    )


def source_text(record: SourceText) -> Iterator[bytes]:
    yield _line("source_texts", digest=record.id, text=record.text)


def protocol(record: Protocol) -> Iterator[bytes]:
    rare = _if_any(provisional=record.provisional)
    yield _line("protocols", digest=record.id, manifest=_manifest(record), **rare)


def environment(record: Environment) -> Iterator[bytes]:
    yield _line(
        "environments",
        digest=record.id,
        manifest=_manifest(record),
        storedAt=record.stored_at,
        **_if_any(provisional=record.provisional),
    )


def run(record: Run, protocol: Protocol, environment: Environment) -> bytes:
    retraction = record.retraction
    return _line(
        "benchmark_runs",
        id=record.upstream_id or own_uuid(record.id),
        runDigest=record.id,
        sourceId=_source_id(record.source),
        implementationId=own_uuid(record.implementation),
        workloadId=own_uuid(record.workload),
        status=record.status,
        observedAt=record.observed_at,
        publishedAt=record.published_at,
        publishedBy=record.published_by,
        retractedAt=retraction and retraction.at,
        retractionReason=retraction and retraction.reason,
        retractedBy=retraction and retraction.actor,
        manifest={
            "run": _manifest(record),
            "protocol": _manifest(protocol),
            "environment": _manifest(environment),
        },
        **_if_any(
            publisherKey=record.publisher,
            retractedByOwner=retraction and retraction.by_owner,
            provisional=record.provisional,
            projectSlug=record.provisional and record.project,
            moderation=record.moderation,
            commit=record.commit and commit_json(replace(record.commit, quiet=False)),
        ),
    )


def follow_ups(record: Run) -> Iterator[bytes]:
    for made in record.withdrawals:
        yield _line(
            "corrections",
            runDigest=record.id,
            at=made.at,
            reason=made.reason,
            actor=made.actor,
            supersededBy=getattr(made, "by", None),
        )
    for rerun in record.reruns:
        yield _line(
            "reruns", runDigest=record.id, rerunDigest=rerun.run, holder=rerun.holder, at=rerun.at
        )


def attestation(record: Attestation) -> Iterator[bytes]:
    seen, parts = record.observed, ("metric", "statistic", "unit", "value")
    yield _line(
        "attestations",
        id=record.id,
        runDigest=record.run,
        type=record.type,
        body=record.body,
        author=record.author,
        holder=record.holder,
        createdAt=record.created_at,
        evidenceUrl=record.evidence_url,
        observed=seen and {name: getattr(seen, name) for name in parts},
        environmentSummary=record.environment_summary,
    )


def plain(table: str, row: bytes) -> bytes:
    """The line for a row that is JSON already."""
    line = {"table": table, "row": orjson.Fragment(row)}
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
