"""Annotations for the types that refer to each other across modules."""

from typing import TYPE_CHECKING, Annotated, TypeAlias

import strawberry

if TYPE_CHECKING:
    from kernelgraph.graph.access.projects import Project
    from kernelgraph.graph.finding.elsewhere import Elsewhere
    from kernelgraph.graph.history.changes import Change
    from kernelgraph.graph.history.check import Check
    from kernelgraph.graph.history.commits import Commit
    from kernelgraph.graph.history.series import Series
    from kernelgraph.graph.publishing.imports import Import, Refusal
    from kernelgraph.graph.ranking.comparisons import Comparison
    from kernelgraph.graph.ranking.groups import ComparisonGroup
    from kernelgraph.graph.review.attestations import Attestation
    from kernelgraph.graph.runs.implementations import Implementation
    from kernelgraph.graph.runs.operations import Operation
    from kernelgraph.graph.runs.runs import Run
    from kernelgraph.graph.runs.workloads import Workload

LazyAttestation: TypeAlias = Annotated[
    "Attestation", strawberry.lazy("kernelgraph.graph.review.attestations")
]
LazyChange: TypeAlias = Annotated["Change", strawberry.lazy("kernelgraph.graph.history.changes")]
LazyCheck: TypeAlias = Annotated["Check", strawberry.lazy("kernelgraph.graph.history.check")]
LazyCommit: TypeAlias = Annotated["Commit", strawberry.lazy("kernelgraph.graph.history.commits")]
LazyComparison: TypeAlias = Annotated[
    "Comparison", strawberry.lazy("kernelgraph.graph.ranking.comparisons")
]
LazyElsewhere: TypeAlias = Annotated[
    "Elsewhere", strawberry.lazy("kernelgraph.graph.finding.elsewhere")
]
LazyGroup: TypeAlias = Annotated[
    "ComparisonGroup", strawberry.lazy("kernelgraph.graph.ranking.groups")
]
LazyImplementation: TypeAlias = Annotated[
    "Implementation", strawberry.lazy("kernelgraph.graph.runs.implementations")
]
LazyImport: TypeAlias = Annotated["Import", strawberry.lazy("kernelgraph.graph.publishing.imports")]
LazyOperation: TypeAlias = Annotated[
    "Operation", strawberry.lazy("kernelgraph.graph.runs.operations")
]
LazyProject: TypeAlias = Annotated["Project", strawberry.lazy("kernelgraph.graph.access.projects")]
LazyRefusal: TypeAlias = Annotated[
    "Refusal", strawberry.lazy("kernelgraph.graph.publishing.imports")
]
LazyRun: TypeAlias = Annotated["Run", strawberry.lazy("kernelgraph.graph.runs.runs")]
LazySeries: TypeAlias = Annotated["Series", strawberry.lazy("kernelgraph.graph.history.series")]
LazyWorkload: TypeAlias = Annotated["Workload", strawberry.lazy("kernelgraph.graph.runs.workloads")]
