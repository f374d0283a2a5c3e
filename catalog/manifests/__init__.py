"""The eight kinds of manifest in `kernelindex.dev/v1alpha1`."""

from catalog.errors import Invalid, quoted
from catalog.manifests.base import API_VERSION, Manifest
from catalog.manifests.environment import ExecutionEnvironment
from catalog.manifests.implementation import ImplementationRevision, SoftwareProject
from catalog.manifests.operation import OperationSpec
from catalog.manifests.protocol import BenchmarkProtocol
from catalog.manifests.run import BenchmarkRun, RunStatus
from catalog.manifests.workload import WorkloadCase, WorkloadSuite
from catalog.validation import validated

__all__ = [
    "API_VERSION",
    "BenchmarkProtocol",
    "BenchmarkRun",
    "ExecutionEnvironment",
    "ImplementationRevision",
    "Manifest",
    "OperationSpec",
    "RunStatus",
    "SoftwareProject",
    "WorkloadCase",
    "WorkloadSuite",
    "parse_manifest",
]

KINDS: dict[str, type[Manifest]] = {
    model.__name__: model
    for model in (
        BenchmarkProtocol,
        BenchmarkRun,
        ExecutionEnvironment,
        ImplementationRevision,
        OperationSpec,
        SoftwareProject,
        WorkloadCase,
        WorkloadSuite,
    )
}


def parse_manifest(data: object, *kinds: type[Manifest]) -> Manifest:
    """A manifest of one of `kinds`, or of any kind where none is given."""
    if not isinstance(data, dict):
        raise Invalid(f"a manifest must be an object, not {quoted(data)}")
    allowed = [kind.__name__ for kind in kinds] or list(KINDS)
    if data.get("kind") not in allowed:
        raise Invalid(
            f"kind: expected {' or '.join(allowed)}, not {quoted(data.get('kind'))}",
            field=["kind"],
        )
    return validated(KINDS[data["kind"]], data)
