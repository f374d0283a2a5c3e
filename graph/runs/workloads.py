"""Workloads: the inputs that an operation is measured on."""

from enum import Enum
from typing import Self

import strawberry

from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.runs import manifests, names
from kernelgraph.catalog.runs import workloads as catalog_workloads
from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.fields import ByDigest, Info, described
from kernelgraph.graph.common.lazy import LazyOperation
from kernelgraph.graph.common.nodes import Manifested
from kernelgraph.graph.common.scalars import SafeInt
from kernelgraph.graph.common.values import KeyValue, key_values
from kernelgraph.graph.runs import operations as graph_operations
from kernelgraph.resolvers.runs import workloads


@strawberry.enum(description="One case, or a suite of cases with one aggregate result.")
class WorkloadKind(Enum):
    CASE = "case"
    SUITE = "suite"


@strawberry.type(description="The size of one dimension.")
class Axis:
    name: str = described("Such as `batch_size`.")
    value: SafeInt = described("Its size.")


@strawberry.type(description="One shape of an operation's inputs.")
class WorkloadCase:
    external_id: str | None = described("The source's id for it, in a suite.")
    axes: list[Axis] = described("Its dimensions.", metadata=cost(items=4))


@strawberry.type(description="The inputs that an operation is measured on, and what is correct.")
class Workload(Manifested):
    noun = workloads.NOUN
    stored: strawberry.Private[catalog_workloads.Workload]

    @classmethod
    def of(cls, document: catalog_workloads.Workload) -> Self:
        return cls(stored=document, id=strawberry.ID(document.id))

    @strawberry.field(description="One case or a suite.")
    def kind(self) -> WorkloadKind:
        return WorkloadKind.SUITE if self.stored.suite else WorkloadKind.CASE

    @strawberry.field(description='For people: "suite of 16 cases · mean latency".')
    def label(self) -> str:
        return names.workload_label(self.stored)

    @strawberry.field(
        description="What is computed. Null until its manifest is imported.", metadata=cost(LOOKUP)
    )
    async def operation(self, info: Info) -> LazyOperation | None:
        return await graph_operations.Operation.find(info, self.stored.operation)

    @strawberry.field(description="Its shapes: one for a single case.", metadata=cost(items=16))
    def cases(self) -> list[WorkloadCase]:
        return [
            WorkloadCase(
                external_id=id, axes=[Axis(name=k, value=SafeInt(v)) for k, v in axes.items()]
            )
            for id, axes in self.stored.cases
        ]

    @strawberry.field(
        description="A single case's axes, scalars and words. Empty for a suite.",
        metadata=cost(items=5),
    )
    def parameters(self) -> list[KeyValue]:
        return key_values(names.parameters(self.stored).items())

    @strawberry.field(description="How outputs are compared with the reference's.")
    def comparator(self) -> str:
        return self.stored.shown.spec.correctness.comparator

    @strawberry.field(description="A suite's own words on what counts as correct.")
    def correctness_description(self) -> str | None:
        manifest = self.stored.shown
        if isinstance(manifest, manifests.WorkloadSuite):
            return manifest.spec.correctness.description
        return None


@strawberry.type
class WorkloadQueries:
    @strawberry.field(description="One workload.", metadata=cost(LOOKUP))
    async def workload(self, info: Info, id: ByDigest) -> Workload | None:
        return await Workload.find(info, as_digest(id))
