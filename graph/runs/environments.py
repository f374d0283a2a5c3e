"""Environments."""

from datetime import datetime
from typing import Self

import strawberry

from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.common.limits import ending
from kernelgraph.catalog.runs import environments as catalog_environments
from kernelgraph.catalog.runs import names
from kernelgraph.graph.common.connections import After, Before, Connection, First, Last
from kernelgraph.graph.common.costs import LOOKUP, QUERY, cost
from kernelgraph.graph.common.fields import ByDigest, Info, described
from kernelgraph.graph.common.nodes import Manifested
from kernelgraph.graph.common.scalars import Digest, SafeInt, safe_int
from kernelgraph.graph.common.values import KeyValue, key_values
from kernelgraph.graph.runs.devices import DeviceSettings
from kernelgraph.resolvers.common.paging import Paging
from kernelgraph.resolvers.runs import environments


@strawberry.type(description="A GPU.")
class Hardware:
    vendor: str = described("Its maker, as a token.")
    product: str = described('Its name: "NVIDIA B200".')
    architecture: str = described("Such as `sm_100`, or `unknown`.")
    form_factor: str | None = described("Such as SXM or PCIe.")
    memory_bytes: SafeInt | None = described("Its memory.")
    count: SafeInt | None = described("How many of them the run used.")
    interconnect: str | None = described("What joins them, such as NVLink.")
    display: str = described('For people: "NVIDIA B200 (sm_100)".')


@strawberry.type(description="The hardware and software under a measurement.")
class Environment(Manifested):
    noun = environments.NOUN
    stored: strawberry.Private[catalog_environments.Environment]

    @classmethod
    def of(cls, document: catalog_environments.Environment) -> Self:
        return cls(stored=document, id=strawberry.ID(document.id))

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
            memory_bytes=safe_int(stated.memory_bytes),
            count=safe_int(stated.count),
            interconnect=stated.interconnect,
            display=names.hardware_label(stated),
        )

    @strawberry.field(
        description="Driver, toolkit, framework and libraries, with their versions.",
        metadata=cost(items=5),
    )
    def software(self) -> list[KeyValue]:
        return key_values(names.software_versions(self.stored.shown.spec.software).items())

    @strawberry.field(description="Its name and version.")
    def operating_system(self) -> str | None:
        return self.stored.shown.spec.software.operating_system

    @strawberry.field(description="The version of the operating system's kernel.")
    def kernel(self) -> str | None:
        return self.stored.shown.spec.software.kernel

    @strawberry.field(description="The version of the GPU's driver.")
    def driver(self) -> str | None:
        return self.stored.shown.spec.software.driver

    @strawberry.field(description="The version of the CUDA toolkit.")
    def cuda_toolkit(self) -> str | None:
        return self.stored.shown.spec.software.cuda_toolkit

    @strawberry.field(description="Its name and version.")
    def compiler(self) -> str | None:
        return self.stored.shown.spec.software.compiler

    @strawberry.field(description="Its name and version.")
    def framework(self) -> KeyValue | None:
        stated = self.stored.shown.spec.software.framework
        return KeyValue(key=stated.name, value=stated.version) if stated else None

    @strawberry.field(description="Each with its version.", metadata=cost(items=5))
    def libraries(self) -> list[KeyValue]:
        stated = self.stored.shown.spec.software.libraries
        return key_values(((stated or {}) | ending(stated)).items())

    @strawberry.field(description="How the GPU was set up.")
    def settings(self) -> DeviceSettings | None:
        stated = self.stored.shown.spec.settings
        return DeviceSettings.stated_by(stated) if stated else None

    @strawberry.field(description="The container image that it ran in.")
    def image_digest(self) -> Digest | None:
        stated = self.stored.shown.spec.image_digest
        return Digest(stated) if stated else None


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
