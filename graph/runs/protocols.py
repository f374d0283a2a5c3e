"""Protocols."""

from typing import Self

import strawberry

from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.runs import protocols as catalog_protocols
from kernelgraph.catalog.runs.manifests.protocol import Method
from kernelgraph.graph.common.costs import LOOKUP, cost
from kernelgraph.graph.common.fields import ByDigest, Info, described
from kernelgraph.graph.common.nodes import Manifested
from kernelgraph.graph.common.scalars import SafeInt, safe_int
from kernelgraph.graph.runs.devices import DevicePolicy
from kernelgraph.resolvers.runs import protocols


@strawberry.type(description="The program that took a measurement.")
class Harness:
    name: str = described("Its name, or `unknown`.")
    version: str | None = described("Its version.")
    repository: str | None = described("Where its code is.")
    commit: str | None = described("The commit that was run.")


@strawberry.type(description="How a measurement was taken.")
class Protocol(Manifested):
    noun = protocols.NOUN
    stored: strawberry.Private[catalog_protocols.Protocol]

    @classmethod
    def of(cls, document: catalog_protocols.Protocol) -> Self:
        return cls(stored=document, id=strawberry.ID(document.id))

    @property
    def _method(self) -> Method:
        return self.stored.shown.spec.measurement

    @strawberry.field(description="Its manifest's name.")
    def name(self) -> str:
        return self.stored.shown.metadata.name

    @strawberry.field(description="Its manifest's title.")
    def title(self) -> str | None:
        return self.stored.shown.metadata.title

    @strawberry.field(description="The program that took the measurement.")
    def harness(self) -> Harness:
        return Harness(**vars(self.stored.shown.spec.harness))

    @strawberry.field(description="The clock that it read, or `unknown`.")
    def timer(self) -> str:
        return self._method.timer

    @strawberry.field(description="Why `timer` may not be the clock that it really read.")
    def timer_caveat(self) -> str | None:
        return self.stored.timer_caveat

    @strawberry.field(description="The statistic that it ranks by.")
    def primary_statistic(self) -> str:
        return self._method.primary_statistic

    @strawberry.field(description="How it waited for the GPU before it read the clock.")
    def synchronization(self) -> str | None:
        return self._method.synchronization

    @strawberry.field(description="Whether the time includes compiling.")
    def compile_included(self) -> bool | None:
        return self._method.compile_included

    @strawberry.field(description="Whether the time includes setting up.")
    def setup_included(self) -> bool | None:
        return self._method.setup_included

    @strawberry.field(description="How many calls came before the timed ones.")
    def warmup_iterations(self) -> SafeInt | None:
        return safe_int(self._method.warmup_iterations)

    @strawberry.field(description="How long it warmed up.")
    def warmup_nanoseconds(self) -> SafeInt | None:
        return safe_int(self._method.warmup_duration)

    @strawberry.field(description="How many calls were timed.")
    def measured_iterations(self) -> SafeInt | None:
        return safe_int(self._method.measured_iterations)

    @strawberry.field(description="How many samples it took.")
    def samples(self) -> SafeInt | None:
        return safe_int(self._method.samples)

    @strawberry.field(description="When it made new inputs.")
    def input_regeneration(self) -> str | None:
        return self._method.input_regeneration

    @strawberry.field(description="What it did with outliers.")
    def outlier_policy(self) -> str | None:
        return self._method.outlier_policy

    @strawberry.field(description="How it wants the GPU set up.")
    def device_policy(self) -> DevicePolicy | None:
        stated = self.stored.shown.spec.device_policy
        return DevicePolicy.of(stated) if stated else None

    @strawberry.field(description="What outputs were compared with.")
    def correctness_reference(self) -> str | None:
        check = self.stored.shown.spec.correctness
        return check.reference if check else None

    @strawberry.field(description="How outputs were compared.")
    def comparator(self) -> str | None:
        check = self.stored.shown.spec.correctness
        return check.comparator if check else None

    @strawberry.field(description="The protocols that it resembles.")
    def comparability_family(self) -> str | None:
        stated = self.stored.shown.spec.comparability
        return stated.family if stated else None

    @strawberry.field(description="What to know before comparing its results.")
    def comparability_notes(self) -> str | None:
        stated = self.stored.shown.spec.comparability
        return stated.notes if stated else None


@strawberry.type
class ProtocolQueries:
    @strawberry.field(description="One protocol.", metadata=cost(LOOKUP))
    async def protocol(self, info: Info, id: ByDigest) -> Protocol | None:
        return await Protocol.find(info, as_digest(id))
