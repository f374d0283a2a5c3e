"""The eight kinds of manifest in `kernelindex.dev/v1alpha1`."""

from collections.abc import Sequence

import orjson

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.limits import MANIFEST_BYTES, MOST_ENTRIES
from kernelgraph.catalog.common.validation import TooLong, validated
from kernelgraph.catalog.runs.manifests.base import API_VERSION, Manifest
from kernelgraph.catalog.runs.manifests.environment import ExecutionEnvironment
from kernelgraph.catalog.runs.manifests.implementation import (
    ImplementationRevision,
    SoftwareProject,
)
from kernelgraph.catalog.runs.manifests.limited import CutShort
from kernelgraph.catalog.runs.manifests.operation import OperationSpec
from kernelgraph.catalog.runs.manifests.protocol import BenchmarkProtocol
from kernelgraph.catalog.runs.manifests.run import BenchmarkRun, RunStatus
from kernelgraph.catalog.runs.manifests.workload import WorkloadCase, WorkloadSuite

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
    "parse_cut_short",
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


def parse_manifest(data: object, *kinds: type[Manifest], limited: bool = True) -> Manifest:
    """A manifest of one of `kinds`, or of any kind where none is given.

    One that was stored or exported may be older than the limits, so it is not `limited`.
    """
    model = _model_of(data, kinds)
    try:
        return validated(model, data)
    except TooLong:
        if limited:
            raise
    return validated(model, data, strict=False)


def parse_cut_short(data: object, *kinds: type[Manifest]) -> Manifest:
    """A stored manifest, with as much of each name and list as the limits have room for."""
    model = _model_of(data, kinds)
    # Lists that are each within their limit may still be too large together.
    for entries in (MOST_ENTRIES, 100, 10):
        manifest = validated(model, data, strict=False, context=CutShort(entries))
        if len(orjson.dumps(manifest.as_json())) <= MANIFEST_BYTES:
            break
    return manifest


def _model_of(data: object, kinds: Sequence[type[Manifest]]) -> type[Manifest]:
    if not isinstance(data, dict):
        raise Invalid(f"a manifest must be an object, not {quoted(data)}")
    allowed = [kind.__name__ for kind in kinds] or list(KINDS)
    if data.get("kind") not in allowed:
        raise Invalid(
            f"kind: expected {' or '.join(allowed)}, not {quoted(data.get('kind'))}",
            field=["kind"],
        )
    return KINDS[data["kind"]]
