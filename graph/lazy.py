"""Annotations for the types that refer to each other across modules."""

from typing import TYPE_CHECKING, Annotated, TypeAlias

import strawberry

if TYPE_CHECKING:
    from graph.attestations import Attestation
    from graph.comparisons import Comparison
    from graph.groups import ComparisonGroup
    from graph.operations import Workload
    from graph.runs import Run

LazyAttestation: TypeAlias = Annotated["Attestation", strawberry.lazy("graph.attestations")]
LazyComparison: TypeAlias = Annotated["Comparison", strawberry.lazy("graph.comparisons")]
LazyGroup: TypeAlias = Annotated["ComparisonGroup", strawberry.lazy("graph.groups")]
LazyRun: TypeAlias = Annotated["Run", strawberry.lazy("graph.runs")]
LazyWorkload: TypeAlias = Annotated["Workload", strawberry.lazy("graph.operations")]
