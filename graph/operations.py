"""What is computed, and the inputs that it is measured on."""

from typing import Annotated, Self

import strawberry

import graph.groups
from catalog import manifests, names, records
from graph.connections import DEFAULT_PAGE, After, Connection, First
from graph.lazy import LazyGroup, LazyWorkload
from graph.manifests import Manifested
from graph.scalars import Info, SafeInt, WorkloadKind, about, described
from graph.values import KeyValue, key_values
from resolvers import runs


@strawberry.type(description="What a kernel computes.")
class Operation(Manifested):
    stored: strawberry.Private[records.Operation]
    slug: str = described("Its name in filters and addresses.")
    family: str = described("Its kind, such as `gemm`.")
    tags: list[str] = described("Labels from the catalog.")

    @classmethod
    def of(cls, record: records.Operation) -> Self:
        id, tags = strawberry.ID(record.id), list(record.tags)
        return cls(stored=record, id=id, slug=record.slug, family=record.family, tags=tags)

    @strawberry.field(description='For people: "MTP shifted embedding with dual RMS norm fusion".')
    def name(self) -> str:
        return names.operation_name(self.stored)

    @strawberry.field(description="The other names that `operation(id:)` finds it by.")
    def aliases(self) -> list[str]:
        return list(self.stored.aliases)

    @strawberry.field(description="Its groups that have a ranked run, those with the most first.")
    async def comparison_groups(
        self,
        info: Info,
        gpu: Annotated[str | None, about("Only those on this GPU.")] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Connection[LazyGroup]:
        page = await runs.groups_of(info.context, self.stored, gpu, first, after)
        return Connection(page=page, wrap=graph.groups.ComparisonGroup.of)

    @strawberry.field(description="Its workloads that are suites, whether or not they have runs.")
    async def suites(self, info: Info) -> list[LazyWorkload]:
        return [Workload.of(record) for record in await runs.suites_of(info.context, self.stored)]

    @strawberry.field(description="Its page.")
    async def url(self, info: Info) -> str:
        return await runs.operation_url(info.context, self.stored)


@strawberry.type(description="The size of one dimension.")
class Axis:
    name: str = described("Such as `batch_size`.")
    value: SafeInt = described("Its size.")


@strawberry.type(description="One shape of an operation's inputs.")
class WorkloadCase:
    external_id: str | None = described("The source's id for it, in a suite.")
    axes: list[Axis] = described("Its dimensions.")


@strawberry.type(description="The inputs that an operation is measured on, and what is correct.")
class Workload(Manifested):
    stored: strawberry.Private[records.Workload]

    @classmethod
    def of(cls, record: records.Workload) -> Self:
        return cls(stored=record, id=strawberry.ID(record.id))

    @strawberry.field(description="One case or a suite.")
    def kind(self) -> WorkloadKind:
        return WorkloadKind.SUITE if self.stored.suite else WorkloadKind.CASE

    @strawberry.field(description='For people: "suite of 16 cases · mean latency".')
    def label(self) -> str:
        return names.workload_label(self.stored)

    @strawberry.field(description="What is computed. Null until its manifest is imported.")
    async def operation(self, info: Info) -> Operation | None:
        record = await info.context.library.operations.load(self.stored.operation)
        return Operation.of(record) if record else None

    @strawberry.field(description="Its shapes: one for a single case.")
    def cases(self) -> list[WorkloadCase]:
        return [
            WorkloadCase(
                external_id=id, axes=[Axis(name=k, value=SafeInt(v)) for k, v in axes.items()]
            )
            for id, axes in self.stored.cases
        ]

    @strawberry.field(description="A single case's axes, scalars and words. Empty for a suite.")
    def parameters(self) -> list[KeyValue]:
        return key_values(names.parameters(self.stored).items())

    @strawberry.field(description="How outputs are compared with the reference's.")
    def comparator(self) -> str:
        return self.stored.manifest.spec.correctness.comparator

    @strawberry.field(description="A suite's own words on what counts as correct.")
    def correctness_description(self) -> str | None:
        manifest = self.stored.manifest
        if isinstance(manifest, manifests.WorkloadSuite):
            return manifest.spec.correctness.description
        return None
