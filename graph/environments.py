"""Environments, and the GPUs that they name."""

from datetime import datetime
from typing import Self

import strawberry

import catalog.environments
from catalog import names
from catalog.digests import as_digest
from graph.common.connections import After, Before, Connection, First, Last
from graph.common.costs import AGGREGATE, LOOKUP, QUERY, cost
from graph.common.fields import ByDigest, Info, described
from graph.common.nodes import Manifested
from graph.common.scalars import SafeInt
from graph.common.values import KeyValue, key_values
from resolvers import environments, groups
from resolvers.common.paging import Paging


@strawberry.type(description="A GPU.")
class Hardware:
    vendor: str = described("Its maker, as a token.")
    product: str = described('Its name: "NVIDIA B200".')
    architecture: str = described("Such as `sm_100`, or `unknown`.")
    form_factor: str | None = described("Such as SXM or PCIe.")
    memory_bytes: SafeInt | None = described("Its memory.")
    display: str = described('For people: "NVIDIA B200 (sm_100)".')


@strawberry.type(description="The hardware and software under a measurement.")
class Environment(Manifested):
    noun = environments.NOUN
    stored: strawberry.Private[catalog.environments.Environment]

    @classmethod
    def of(cls, record: catalog.environments.Environment) -> Self:
        return cls(stored=record, id=strawberry.ID(record.id))

    @strawberry.field(description="Its manifest's name.")
    def name(self) -> str:
        return self.stored.shown.metadata.name

    @strawberry.field(description="Its manifest's title.")
    def title(self) -> str | None:
        return self.stored.shown.metadata.title

    @strawberry.field(description="When it was first stored. Null before storage format 3.")
    def stored_at(self) -> datetime | None:
        return self.stored.stored_at

    @strawberry.field(description="The GPU.")
    def hardware(self) -> Hardware:
        stated = self.stored.shown.spec.hardware
        return Hardware(
            vendor=stated.vendor,
            product=stated.product,
            architecture=stated.architecture,
            form_factor=stated.form_factor,
            memory_bytes=SafeInt(stated.memory_bytes) if stated.memory_bytes else None,
            display=names.hardware_label(stated),
        )

    @strawberry.field(
        description="Driver, toolkit, framework and libraries, with their versions.",
        metadata=cost(items=5),
    )
    def software(self) -> list[KeyValue]:
        return key_values(names.software_versions(self.stored.shown.spec.software).items())


@strawberry.type(description="What has been measured on one GPU.")
class GpuCoverage:
    product: str = described("The GPU.")
    run_count: int = described("Its runs that are neither retracted nor superseded.")
    operation_count: int = described("The operations of those runs.")


@strawberry.type
class EnvironmentQueries:
    @strawberry.field(description="One environment.", metadata=cost(LOOKUP))
    async def environment(self, info: Info, id: ByDigest) -> Environment | None:
        return await Environment.find(info, as_digest(id))

    @strawberry.field(description="Environments, by digest.", metadata=cost(QUERY))
    async def environments(
        self,
        info: Info,
        first: First = None,
        after: After = None,
        last: Last = None,
        before: Before = None,
    ) -> Connection[Environment]:
        paging = Paging(first, after, last, before)
        page = await environments.by_digest(info.context, paging)
        return Connection(page=page, wrap=Environment.of)

    @strawberry.field(
        description="The GPUs that have runs, those with the most first.",
        metadata=cost(AGGREGATE, items=25),
    )
    async def gpus(self, info: Info) -> list[GpuCoverage]:
        return [
            GpuCoverage(product=each.product, run_count=each.runs, operation_count=each.operations)
            for each in await info.context.cache.get(groups.COVERAGE)
        ]
