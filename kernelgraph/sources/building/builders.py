"""Builds the documents that a run refers to. Whatever a file does not say becomes `unknown`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from threading import Lock
from typing import TypeVar

from cachetools import LRUCache, cached

from kernelgraph.catalog.access.projects import Project
from kernelgraph.catalog.common.slugs import project_slug, slugify
from kernelgraph.catalog.publishing.batch import Note
from kernelgraph.catalog.runs import manifests
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.manifests import API_VERSION, Manifest
from kernelgraph.catalog.runs.manifests.base import Author, Metadata
from kernelgraph.catalog.runs.manifests.environment import EnvironmentSpec, Hardware, Software
from kernelgraph.catalog.runs.manifests.implementation import (
    EntryPoint,
    ImplementationSpec,
    Licensing,
    OperationRef,
    ProjectRevision,
    ProjectSpec,
    SourceFile,
    Support,
)
from kernelgraph.catalog.runs.manifests.operation import Argument, Semantics, Signature
from kernelgraph.catalog.runs.manifests.protocol import Harness, Method, ProtocolSpec
from kernelgraph.catalog.runs.manifests.workload import (
    Aggregation,
    CaseSpec,
    SuiteCase,
    SuiteCorrectness,
    SuiteSpec,
    Tensor,
    Tolerance,
)
from kernelgraph.catalog.runs.operations import UNSPECIFIED, Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.sources.building import private
from kernelgraph.sources.building.parameters import Parameters
from kernelgraph.sources.reading import Reading

M = TypeVar("M", bound=Manifest)
R = TypeVar("R")

UNKNOWN = "unknown"
# The rows of a file repeat their operation, workload and implementation, so this many recent
# documents of each kind are kept. A history goes through all of its benchmarks at each commit.
_CACHED = 5000
_CACHED_OF_A_COMMIT = 1000


@dataclass(frozen=True, eq=False)
class Entrant:
    """An implementation, and the project that it competes for."""

    manifest: manifests.ImplementationRevision
    project: Project

    @cached_property
    def implementation(self) -> Implementation:
        """It is hashed only now, since a run may first give it a commit or its code."""
        return Implementation.of(self.manifest, project=self.project.id)


def metadata(
    title: str,
    *,
    name: str | None = None,
    description: str | None = None,
    labels: dict[str, str] | None = None,
    authors: list[Author] | None = None,
) -> Metadata:
    """Cuts a long title or description short, so that it does not cost the file a document.

    Descriptions and labels are published, and are in no digest, so they lose what is private.
    """
    description = private.without_folders_or_addresses(description) if description else ""
    return Metadata(
        name=name or slugify(title),
        title=title[:200],
        description=description[:2000] or None,
        labels={k: private.without_folders(v) for k, v in (labels or {}).items()} or None,
        authors=authors,
    )


def _once(make: Callable[[M], R]) -> Callable[[M], R]:
    """Wraps `make` so that manifests with the same content give the same document, hashed once."""

    def content(manifest: M) -> Hashable:
        return manifest.model_dump_json(exclude_none=True)

    return cached(LRUCache(_CACHED), key=content, lock=Lock())(make)


_suite = _once(Workload.of)
_protocol = _once(Protocol.of)
_environment = _once(Environment.of)
_project = _once(Project.of)


def operation_manifest(described: Metadata, signature: Signature) -> manifests.OperationSpec:
    return manifests.OperationSpec(
        api_version=API_VERSION, kind="OperationSpec", metadata=described, spec=signature
    )


@lru_cache(_CACHED)
def named_operation(name: str, slug: str | None = None, *, family: str = UNKNOWN) -> Operation:
    """An operation whose inputs and outputs the file does not describe."""
    unspecified = [Argument(name=UNSPECIFIED)]
    signature = Signature(
        family=family,
        axes={},
        inputs=unspecified,
        outputs=unspecified,
        semantics=Semantics(expression=name, mutation="none", determinism="unspecified"),
    )
    return Operation.of(operation_manifest(metadata(name, name=slug), signature))


def hinted_operation(reading: Reading, slug: str) -> Operation:
    """The operation that `--operation` names: the known one, or else a new one."""
    return reading.operation(slug, slugify(slug)) or named_operation(slugify(slug))


def catalog_operation(reading: Reading, alias: str, slug: str) -> tuple[Operation, list[Note]]:
    """The known operation with this alias or slug. Without one, a new operation and a warning."""
    if found := reading.operation(alias, slug):
        return found, []
    return named_operation(alias, slug), [not_in_catalog(alias)]


def not_in_catalog(name: str) -> Note:
    return Note(
        f"No stored operation is named {name}, so one was built from the file. If the catalog has "
        "it, importing the catalog first (`kernelgraph import kernelindex`) would let these runs "
        "rank beside its own."
    )


def _case_key(
    operation: Operation,
    parameters: Parameters,
    correctness: Tolerance | None = None,
    tensors: dict[str, Tensor] | None = None,
) -> Hashable:
    given = (tuple(each.items()) for each in vars(parameters).values())
    shapes = tuple((name, each.model_dump_json()) for name, each in (tensors or {}).items())
    return operation.id, operation.slug, *given, correctness, shapes


@cached(LRUCache(_CACHED), key=_case_key, lock=Lock())
def case(
    operation: Operation,
    parameters: Parameters,
    correctness: Tolerance | None = None,
    tensors: dict[str, Tensor] | None = None,
) -> Workload:
    """A workload of one case."""
    spec = CaseSpec(
        operation_spec_digest=operation.id,
        axes=parameters.axes,
        tensors=tensors or {},
        scalars=parameters.scalars or None,
        correctness=correctness or Tolerance(comparator=UNKNOWN),
    )
    shown = ", ".join(f"{k}={v}" for k, v in (parameters.axes | parameters.labels).items())
    title = " · ".join(filter(None, (operation.slug, private.without_folders(shown))))
    described = metadata(title, labels=parameters.labels)
    return Workload.of(
        manifests.WorkloadCase(
            api_version=API_VERSION, kind="WorkloadCase", metadata=described, spec=spec
        )
    )


def suite(
    reading: Reading, operation: Operation, metric: str, comparator: str
) -> tuple[Workload, str]:
    """The suite that a leaderboard ranks by, and the statistic that sums up its cases.

    It is the largest known suite that fits, or else a new one whose cases are unspecified.
    """
    fitting = [
        (workload, spec)
        for workload in reading.suites(operation)
        if isinstance(spec := workload.manifest.spec, SuiteSpec)
        and spec.aggregation.metric == metric
        and spec.correctness.comparator == comparator
    ]
    if fitting:
        largest, its_spec = max(fitting, key=lambda pair: (len(pair[1].cases), pair[0].id))
        return largest, its_spec.aggregation.statistic
    manifest = manifests.WorkloadSuite(
        api_version=API_VERSION,
        kind="WorkloadSuite",
        metadata=metadata(f"{operation.slug} suite"),
        spec=SuiteSpec(
            operation_spec_digest=operation.id,
            cases=[SuiteCase(external_id="unspecified", axes={})],
            correctness=SuiteCorrectness(comparator=comparator),
            aggregation=Aggregation(metric=metric, statistic=UNKNOWN),
        ),
    )
    return _suite(manifest), UNKNOWN


def protocol(title: str, spec: ProtocolSpec) -> Protocol:
    return _protocol(
        manifests.BenchmarkProtocol(
            api_version=API_VERSION, kind="BenchmarkProtocol", metadata=metadata(title), spec=spec
        )
    )


@lru_cache(_CACHED)
def unspecified_protocol(harness: str | None) -> Protocol:
    """Tables and plain lists both have this one, so that their runs rank together."""
    method = Method(timer=UNKNOWN, primary_statistic=UNKNOWN)
    spec = ProtocolSpec(harness=Harness(name=harness or UNKNOWN), measurement=method)
    return protocol(f"Results from {spec.harness.name} harness", spec)


def environment(hardware: Hardware, software: Software | None = None) -> Environment:
    return _environment(
        manifests.ExecutionEnvironment(
            api_version=API_VERSION,
            kind="ExecutionEnvironment",
            metadata=metadata(hardware.product),
            spec=EnvironmentSpec(hardware=hardware, software=software or Software()),
        )
    )


@lru_cache(_CACHED)
def project(name: str, slug: str | None = None) -> Project:
    return _project(
        manifests.SoftwareProject(
            api_version=API_VERSION,
            kind="SoftwareProject",
            metadata=metadata(name, name=slug or project_slug(name)),
            spec=ProjectSpec(name=name[:200]),
        )
    )


def entrant(owner: Project, described: Metadata, spec: ImplementationSpec) -> Entrant:
    manifest = manifests.ImplementationRevision(
        api_version=API_VERSION, kind="ImplementationRevision", metadata=described, spec=spec
    )
    return Entrant(manifest, owner)


@lru_cache(_CACHED)
def named_entrant(
    name: str,
    operation: Operation,
    project_name: str | None = None,
    *,
    symbol: str | None = None,
    version: str | None = None,
) -> Entrant:
    """An implementation that the file only names. By default its project has the same name."""
    owner = project(project_name or name)
    # Two projects may each have a kernel of one name, so the project goes into the digest.
    path = None if owner.id == project_slug(name) else owner.id
    spec = ImplementationSpec(
        project_revision=ProjectRevision(version=version),
        operation=OperationRef(spec_digest=operation.id),
        callable=EntryPoint(language=UNKNOWN, symbol=symbol or name, path=path),
        support=Support(hardware_architectures=[], dtypes=[]),
        licensing=Licensing(),
    )
    return entrant(owner, metadata(name), spec)


@lru_cache(_CACHED_OF_A_COMMIT)
def at_commit(named: Entrant, sha: str, repository: str | None) -> Entrant:
    """The same code, as it was at one commit."""
    manifest = named.manifest
    stated = manifest.spec.project_revision
    revision = ProjectRevision(
        **vars(stated) | {"commit": sha, "repository": repository or stated.repository}
    )
    spec = manifest.spec.model_copy(update={"project_revision": revision})
    return entrant(named.project, manifest.metadata, spec)


@lru_cache(_CACHED)
def with_code(named: Entrant, source: SourceFile) -> Entrant:
    """The same implementation, stating what its code is. One that states that already is kept."""
    manifest = named.manifest
    spec = manifest.spec.model_copy(update={"source": manifest.spec.source or source})
    return entrant(named.project, manifest.metadata, spec)


def submission_spec(
    operation: Operation,
    id: int,
    hardware: Hardware,
    language: str,
    source: SourceFile | None = None,
) -> ImplementationSpec:
    """Describes a leaderboard submission as the catalog does, so that the digests agree."""
    inputs = [argument.tensor or argument.scalar for argument in operation.manifest.spec.inputs]
    return ImplementationSpec(
        project_revision=ProjectRevision(version=f"submission-{id}"),
        operation=OperationRef(spec_digest=operation.id),
        callable=EntryPoint(language=language),
        support=Support(
            hardware_architectures=[hardware.architecture],
            products_tested=[hardware.product],
            dtypes=[each.dtype for each in inputs if each],
        ),
        source=source,
        licensing=Licensing(),
    )
