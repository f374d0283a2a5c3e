"""Documents as the lines of an export, in KernelIndex's tables and ours."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import orjson

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.review.attestations import Attestation
from kernelgraph.catalog.review.moderation import ModerationAct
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


def _manifest(document: ManifestDocument[Any]) -> orjson.Fragment:
    return orjson.Fragment(document.manifest_json)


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


def source(document: Source) -> Iterator[bytes]:
    policy = {name: getattr(document, name) for name in ("license", "attribution", "url", "terms")}
    yield _line(
        "sources",
        id=_source_id(document.id),
        slug=document.id,
        name=document.name,
        kind=document.kind,
        policy=policy,
        curated=document.curated,
    )


def project(document: Project) -> Iterator[bytes]:
    id, name, curated = _project_id(document.id), document.name, document.curated
    yield _line(
        "projects",
        id=id,
        slug=document.id,
        name=name,
        manifest=_manifest(document),
        curated=curated,
        **_if_any(renamedAt=document.renamed_at),
    )
    if curated and name != document.shown.spec.name:
        yield _line("display_names", projectId=id, name=name)


def operation(document: Operation) -> Iterator[bytes]:
    yield _line(
        "operations",
        id=own_uuid(document.id),
        slug=document.slug,
        family=document.family,
        semanticDigest=document.id,
        tags=document.tags,
        manifest=_manifest(document),
        curated=document.curated,
        **_if_any(provisional=document.provisional, removedAliases=document.removed_aliases),
    )
    for alias in document.aliases:
        yield _line("operation_aliases", operationId=own_uuid(document.id), alias=alias)


def workload(document: Workload) -> Iterator[bytes]:
    yield _line(
        "workloads",
        id=own_uuid(document.id),
        operationId=own_uuid(document.operation),
        workloadDigest=document.id,
        manifest=_manifest(document),
        **_if_any(provisional=document.provisional),
    )


def implementation(document: Implementation) -> Iterator[bytes]:
    yield _line(
        "implementations",
        id=own_uuid(document.id),
        projectId=_project_id(document.project),
        projectSlug=document.project,
        implementationDigest=document.id,
        manifest=_manifest(document),
        **_if_any(
            provisional=document.provisional,
            addedLicense=None if document.manifest_license else document.license,
            licensedAt=document.licensed_at,
        ),
    )


def source_text(document: SourceText) -> Iterator[bytes]:
    yield _line("source_texts", digest=document.id, text=document.text)


def protocol(document: Protocol) -> Iterator[bytes]:
    rare = _if_any(provisional=document.provisional)
    yield _line("protocols", digest=document.id, manifest=_manifest(document), **rare)


def environment(document: Environment) -> Iterator[bytes]:
    yield _line(
        "environments",
        digest=document.id,
        manifest=_manifest(document),
        storedAt=document.stored_at,
        **_if_any(provisional=document.provisional),
    )


def run(document: Run, protocol: Protocol, environment: Environment) -> bytes:
    retraction = document.retraction
    return _line(
        "benchmark_runs",
        id=document.upstream_id or own_uuid(document.id),
        runDigest=document.id,
        sourceId=_source_id(document.source),
        implementationId=own_uuid(document.implementation),
        workloadId=own_uuid(document.workload),
        status=document.status,
        observedAt=document.observed_at,
        publishedAt=document.published_at,
        publishedBy=document.published_by,
        retractedAt=retraction and retraction.at,
        retractionReason=retraction and retraction.reason,
        retractedBy=retraction and retraction.actor,
        manifest={
            "run": _manifest(document),
            "protocol": _manifest(protocol),
            "environment": _manifest(environment),
        },
        **_if_any(
            publisherKey=document.publisher,
            retractedByOwner=retraction and retraction.by_owner,
            provisional=document.provisional,
            projectSlug=document.provisional and document.project,
            moderation=list(map(_act, document.moderation)),
            commit=document.commit and commit_json(replace(document.commit, quiet=False)),
        ),
    )


def _act(act: ModerationAct) -> dict[str, object]:
    columns = {"action": act.action, "at": act.at, "reason": act.reason, "by": act.by}
    return columns | _if_any(byOwner=act.by_owner)


def follow_ups(document: Run) -> Iterator[bytes]:
    for made in document.withdrawals:
        yield _line(
            "corrections",
            runDigest=document.id,
            at=made.at,
            reason=made.reason,
            actor=made.actor,
            supersededBy=getattr(made, "by", None),
        )
    for rerun in document.reruns:
        yield _line(
            "reruns", runDigest=document.id, rerunDigest=rerun.run, holder=rerun.holder, at=rerun.at
        )


def attestation(document: Attestation) -> Iterator[bytes]:
    seen, parts = document.observed, ("metric", "statistic", "unit", "value")
    yield _line(
        "attestations",
        id=document.id,
        runDigest=document.run,
        type=document.type,
        body=document.body,
        author=document.author,
        holder=document.holder,
        createdAt=document.created_at,
        evidenceUrl=document.evidence_url,
        observed=seen and {name: getattr(seen, name) for name in parts},
        environmentSummary=document.environment_summary,
    )


def plain(table: str, row: bytes) -> bytes:
    """The line for a row that is JSON already."""
    line = {"table": table, "row": orjson.Fragment(row)}
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
