"""The rows of an export: the columns that we read from each table."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic.alias_generators import to_camel

from catalog.errors import Invalid
from catalog.manifests.base import Digest, Name, Slug
from catalog.times import parse_instant


def _instant(value: object) -> datetime:
    try:
        return parse_instant(str(value))
    except Invalid as error:
        raise ValueError(str(error)) from None


Instant = Annotated[datetime, BeforeValidator(_instant)]


class Row(BaseModel):
    """Other columns repeat the manifest, or belong to a later version, and are passed over."""

    model_config = ConfigDict(alias_generator=to_camel)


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


class ProjectRow(Row):
    id: str
    slug: Name
    name: str
    manifest: Any


class OperationRow(Row):
    id: str
    slug: Name
    semantic_digest: Digest | None = None
    tags: list[str] | None = None
    manifest: Any


class AliasRow(Row):
    operation_id: str
    alias: str


class WorkloadRow(Row):
    workload_digest: Digest | None = None
    manifest: Any


class ImplementationRow(Row):
    project_id: str | None = None
    implementation_digest: Digest | None = None
    manifest: Any


class RunRow(Row):
    id: str
    run_digest: Digest | None = None
    source_id: str | None = None
    published_at: Instant | None = None
    retracted_at: Instant | None = None
    retraction_reason: Any = None
    supersedes_id: str | None = None
    manifest: dict[str, Any]
