"""What a run refers to: each a manifest, with the facts that are kept beside it."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from threading import Lock
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import orjson
from cachetools import LRUCache, cached

from catalog import manifests
from catalog.digests import digest_of
from catalog.manifests import Manifest, parse_manifest

M = TypeVar("M", bound=Manifest)
_PARSED_CHARACTERS = 3_000_000


class Heading(NamedTuple):
    name: str
    title: str | None

    def __str__(self) -> str:
        return self.title or self.name


@cached(LRUCache(_PARSED_CHARACTERS, itemgetter(1)), key=lambda document, _: document, lock=Lock())
def _parse(document: str, kinds: tuple[type[Manifest], ...]) -> tuple[Manifest, int]:
    """A parsed manifest is eight times the size of its text, so only the recent ones are kept."""
    return parse_manifest(orjson.loads(document), *kinds), len(document)


@dataclass(frozen=True, kw_only=True)
class Stored(Generic[M]):
    kinds: ClassVar[tuple[type[Manifest], ...]]

    id: str
    # JSON text, not a subdocument: BSON cannot hold every key that a manifest may have.
    document: str = field(repr=False)

    @classmethod
    def of(cls, manifest: M, **facts: Any) -> Self:
        digest, document = manifest.sealed()
        return cls(document=document, **{"id": digest, **cls.derive(manifest), **facts})

    @classmethod
    def parse(cls, data: object, **facts: Any) -> Self:
        return cls.of(cast(M, parse_manifest(data, *cls.kinds)), **facts)

    @classmethod
    def derive(cls, manifest: M) -> dict[str, Any]:
        """The fields that follow from the manifest alone."""
        return {}

    @property
    def manifest(self) -> M:
        return cast(M, _parse(self.document, self.kinds)[0])

    @cached_property
    def heading(self) -> Heading:
        """All that a list needs of the manifest, without the cost of parsing it."""
        metadata = self.json()["metadata"]
        return Heading(metadata["name"], metadata.get("title"))

    def json(self) -> Any:
        return orjson.loads(self.document)


@dataclass(frozen=True, kw_only=True)
class Protocol(Stored[manifests.BenchmarkProtocol]):
    kinds = (manifests.BenchmarkProtocol,)


@dataclass(frozen=True, kw_only=True)
class Environment(Stored[manifests.ExecutionEnvironment]):
    kinds = (manifests.ExecutionEnvironment,)

    gpu: str

    @classmethod
    def derive(cls, manifest: manifests.ExecutionEnvironment) -> dict[str, Any]:
        return {"gpu": manifest.spec.hardware.product}


AnyWorkload = manifests.WorkloadCase | manifests.WorkloadSuite


@dataclass(frozen=True, kw_only=True)
class Workload(Stored[AnyWorkload]):
    kinds = (manifests.WorkloadCase, manifests.WorkloadSuite)

    operation: str
    suite: bool

    @classmethod
    def derive(cls, manifest: AnyWorkload) -> dict[str, Any]:
        return {
            "operation": manifest.spec.operation_spec_digest,
            "suite": isinstance(manifest, manifests.WorkloadSuite),
        }

    @property
    def correctness_key(self) -> str:
        return digest_of({"correctness": self.manifest.spec.correctness.as_json()})

    @property
    def cases(self) -> list[tuple[str | None, dict[str, int]]]:
        """Each case's external id and axes."""
        if isinstance(self.manifest, manifests.WorkloadSuite):
            return [(case.external_id, case.axes) for case in self.manifest.spec.cases]
        return [(None, self.manifest.spec.axes)]

    @property
    def axis_values(self) -> dict[str, list[int]]:
        values: dict[str, set[int]] = {}
        for _, axes in self.cases:
            for name, value in axes.items():
                values.setdefault(name, set()).add(value)
        return {name: sorted(found) for name, found in values.items()}


@dataclass(frozen=True, kw_only=True)
class Operation(Stored[manifests.OperationSpec]):
    kinds = (manifests.OperationSpec,)

    slug: str
    family: str
    aliases: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    curated: bool = False  # named by an export, which a bare manifest never overrides
    arrival: int = 0  # rises with each one stored: of two with one slug, the older keeps it

    @classmethod
    def derive(cls, manifest: manifests.OperationSpec) -> dict[str, Any]:
        return {"slug": manifest.metadata.name, "family": manifest.spec.family}


@dataclass(frozen=True, kw_only=True)
class Implementation(Stored[manifests.ImplementationRevision]):
    kinds = (manifests.ImplementationRevision,)

    source_available: bool
    license: str | None = None
    project: str | None = None

    @classmethod
    def derive(cls, manifest: manifests.ImplementationRevision) -> dict[str, Any]:
        spec = manifest.spec
        return {
            "source_available": bool(spec.source or spec.project_revision.repository),
            "license": spec.licensing.concluded or spec.licensing.declared,
        }


@dataclass(frozen=True, kw_only=True)
class Project(Stored[manifests.SoftwareProject]):
    """Its id is its slug."""

    kinds = (manifests.SoftwareProject,)

    name: str
    curated: bool = False

    @classmethod
    def derive(cls, manifest: manifests.SoftwareProject) -> dict[str, Any]:
        return {"id": manifest.metadata.name, "name": manifest.spec.name}


@dataclass(frozen=True, kw_only=True)
class Source:
    """Who published a set of runs. Its id is its slug."""

    id: str
    name: str
    kind: str | None = None
    license: str | None = None
    attribution: str | None = None
    url: str | None = None
    terms: str | None = None
    curated: bool = False
