"""Annotations for the types that refer to each other across modules."""

from typing import TYPE_CHECKING, Annotated, TypeAlias

import strawberry

if TYPE_CHECKING:
    from graph.attestations import Attestation
    from graph.comparisons import Comparison
    from graph.groups import ComparisonGroup
    from graph.operations import Operation
    from graph.runs import Run
    from graph.workloads import Workload

LazyAttestation: TypeAlias = Annotated["Attestation", strawberry.lazy("graph.attestations")]
LazyComparison: TypeAlias = Annotated["Comparison", strawberry.lazy("graph.comparisons")]
LazyGroup: TypeAlias = Annotated["ComparisonGroup", strawberry.lazy("graph.groups")]
LazyOperation: TypeAlias = Annotated["Operation", strawberry.lazy("graph.operations")]
LazyRun: TypeAlias = Annotated["Run", strawberry.lazy("graph.runs")]
LazyWorkload: TypeAlias = Annotated["Workload", strawberry.lazy("graph.workloads")]
