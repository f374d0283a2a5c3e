"""The rows of an export: the columns that we read from each table."""

import uuid
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from kernelgraph.catalog.review.attestations import AttestationType
from kernelgraph.catalog.review.moderation import ModerationAction
from kernelgraph.catalog.runs.manifests.base import Digest, Name, Number, Slug, Text200, Token
from kernelgraph.sources.building.commits import GivenCommit
from kernelgraph.sources.rows import Instant

# The tables of the first and the last line of our exports. The last counts the rows between them.
START, END = "export_start", "export_end"


def own_uuid(id: str) -> str:
    """Makes a UUID for a document that came without one. Every installation makes the same."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"kernelgraph:{id}"))


def is_own_uuid(text: str, id: str | None) -> bool:
    is_version_5 = text[14:15] == "5"
    return is_version_5 and text == own_uuid(id or "")


class Row(BaseModel):
    """Other columns are ignored: they repeat the manifest, or a later version added them."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class ManifestRow(Row):
    manifest: object
    provisional: bool = False


class Policy(Row):
    license: str | None = None
    attribution: str | None = None
    url: str | None = None
    terms: str | None = None


class SourceRow(Row):
    id: str
    slug: Slug
    name: str
    kind: str | None = None
    policy: Policy | None = None
    curated: bool = True


class ProjectRow(ManifestRow):
    id: str
    slug: Name
    name: str
    curated: bool = True
    renamed_at: Instant | None = None


class DisplayNameRow(Row):
    project_id: str
    name: str


class OperationRow(ManifestRow):
    id: str
    slug: Name
    semantic_digest: Digest | None = None
    tags: list[str] | None = None
    curated: bool = True
    removed_aliases: tuple[str, ...] = ()


class AliasRow(Row):
    operation_id: str
    alias: str


class WorkloadRow(ManifestRow):
    workload_digest: Digest | None = None


class ImplementationRow(ManifestRow):
    project_id: str | None = None
    project_slug: Name | None = None
    implementation_digest: Digest | None = None
    added_license: Text200 | None = None
    licensed_at: Instant | None = None


class SourceTextRow(Row):
    digest: Digest
    text: str


class ActRow(Row):
    action: ModerationAction
    at: Instant
    reason: str
    by: str | None = None
    by_owner: bool | None = None


class RunRow(ManifestRow):
    id: str
    run_digest: Digest | None = None
    source_id: str | None = None
    published_at: Instant | None = None
    published_by: str | None = None
    publisher_key: Digest | None = None
    project_slug: Name | None = None  # Only a provisional run has one of its own.
    moderation: tuple[ActRow, ...] = ()
    retracted_at: Instant | None = None
    retraction_reason: object = None
    retracted_by: str | None = None
    retracted_by_owner: bool = False
    supersedes_id: str | None = None
    commit: GivenCommit | None = None
    manifest: dict[str, object]


class ProtocolRow(ManifestRow):
    digest: Digest


class EnvironmentRow(ManifestRow):
    digest: Digest
    stored_at: Instant | None = None


class CorrectionRow(Row):
    run_digest: Digest
    at: Instant
    reason: str
    actor: str | None = None
    # A row without this is a retraction, which is read from the run's own row instead.
    superseded_by: Digest | None = None


class RerunRow(Row):
    run_digest: Digest
    rerun_digest: Digest
    holder: str
    at: Instant


class Observed(Row):
    metric: Token
    statistic: Token
    unit: Token
    value: Number


class AttestationRow(Row):
    id: Annotated[str, Field(pattern=r"^attestation:[0-9a-f]{27}$")]
    run_digest: Digest
    type: AttestationType
    body: str
    author: str
    holder: str
    created_at: Instant
    evidence_url: Annotated[str, Field(pattern=r"^(?i:https)://")] | None = None
    observed: Observed | None = None
    environment_summary: str | None = None
