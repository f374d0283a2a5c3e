"""Protocols."""

from typing import Self

import strawberry

import catalog.protocols
from catalog.digests import as_digest
from graph.common.costs import LOOKUP, cost
from graph.common.fields import ByDigest, Info, described
from graph.common.nodes import Manifested
from resolvers import protocols


@strawberry.type(description="The program that took a measurement.")
class Harness:
    name: str = described("Its name, or `unknown`.")
    version: str | None = described("Its version.")
    repository: str | None = described("Where its code is.")
    commit: str | None = described("The commit that was run.")


@strawberry.type(description="How a measurement was taken.")
class Protocol(Manifested):
    noun = protocols.NOUN
    name: str = described("Its manifest's name.")
    title: str | None = described("Its manifest's title.")
    harness: Harness = described("The program that took the measurement.")
    timer: str = described("The clock that it read, or `unknown`.")
    primary_statistic: str = described("The statistic that it ranks by.")
    correctness_reference: str | None = described("What outputs were compared with.")
    comparator: str | None = described("How outputs were compared.")
    comparability_family: str | None = described("The protocols that it resembles.")
    comparability_notes: str | None = described("What to know before comparing its results.")

    @classmethod
    def of(cls, record: catalog.protocols.Protocol) -> Self:
        metadata, spec = record.shown.metadata, record.shown.spec
        check, family = spec.correctness, spec.comparability
        return cls(
            stored=record,
            id=strawberry.ID(record.id),
            name=metadata.name,
            title=metadata.title,
            harness=Harness(**vars(spec.harness)),
            timer=spec.measurement.timer,
            primary_statistic=spec.measurement.primary_statistic,
            correctness_reference=check.reference if check else None,
            comparator=check.comparator if check else None,
            comparability_family=family.family if family else None,
            comparability_notes=family.notes if family else None,
        )


@strawberry.type
class ProtocolQueries:
    @strawberry.field(description="One protocol.", metadata=cost(LOOKUP))
    async def protocol(self, info: Info, id: ByDigest) -> Protocol | None:
        return await Protocol.find(info, as_digest(id))
