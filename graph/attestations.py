"""Attestations and reports."""

from datetime import datetime
from typing import Self

import strawberry

import graph.runs
from catalog import community
from catalog.community import AttestationType, ReportReason, ReportState
from graph.lazy import LazyRun
from graph.scalars import Info, described
from graph.values import Measurement, Node
from resolvers import attestations

_EVIDENCE = "An https address of logs or other evidence."


@strawberry.type(description="What someone found on trying a run. It never changes a rank.")
class Attestation(Node):
    record: strawberry.Private[community.Attestation]
    type: AttestationType = described("Their verdict, or a note.")
    body: str = described("Their words, as plain text.")
    evidence_url: str | None = described(_EVIDENCE)
    observed: Measurement | None = described("What they measured.")
    environment_summary: str | None = described("Where they measured it.")
    author: str = described("The name of the token's holder.")
    created_at: datetime = described("When it was added.")

    @classmethod
    def of(cls, record: community.Attestation) -> Self:
        return cls(
            record=record,
            id=strawberry.ID(record.id),
            type=record.type,
            body=record.body,
            evidence_url=record.evidence_url,
            observed=Measurement.of(record.observed) if record.observed else None,
            environment_summary=record.environment_summary,
            author=record.author,
            created_at=record.created_at,
        )

    @strawberry.field(description="The run that it is about.")
    async def run(self, info: Info) -> LazyRun:
        return await graph.runs.Run.load(info, self.record.run)

    @strawberry.field(description="`observed` divided by the run's value, less 1.")
    async def deviation(self, info: Info) -> float | None:
        return await attestations.deviation(info.context, self.record)


@strawberry.input(description="A new attestation. Its author is the token's holder.")
class AttestationInput:
    run: strawberry.ID = described("Any id that `run(id:)` takes.")
    type: AttestationType = described("Your verdict, or a note.")
    body: str = described("1 to 4,000 characters.")
    evidence_url: str | None = described(_EVIDENCE, default=None)
    observed: str | None = described('A number and its unit: "14.9 us".', default=None)
    environment_summary: str | None = described("Where you measured it.", default=None)
    idempotency_key: str | None = described(
        "Sending one key again gives the first attestation back.", default=None
    )


@strawberry.type(description="A complaint about a run, which only moderators can read.")
class Report(Node):
    about: strawberry.Private[str]
    reason: ReportReason = described("What kind of problem it is.")
    detail: str = described("The reporter's words.")
    evidence_url: str | None = described(_EVIDENCE)
    contact: str | None = described("How to reach the reporter.")
    state: ReportState = described("Whether it has been dealt with.")
    note: str | None = described("The moderator's, on closing it.")
    created_at: datetime = described("When it was filed.")

    @classmethod
    def of(cls, record: community.Report) -> Self:
        return cls(
            about=record.run,
            id=strawberry.ID(record.id),
            reason=record.reason,
            detail=record.detail,
            evidence_url=record.evidence_url,
            contact=record.contact,
            state=record.state,
            note=record.note,
            created_at=record.created_at,
        )

    @strawberry.field(description="The run that it is about.")
    async def run(self, info: Info) -> LazyRun:
        return await graph.runs.Run.load(info, self.about)


@strawberry.input(description="A new report.")
class ReportInput:
    run: strawberry.ID = described("Any id that `run(id:)` takes.")
    reason: ReportReason = described("What kind of problem it is.")
    detail: str = described("1 to 4,000 characters.")
    evidence_url: str | None = described(_EVIDENCE, default=None)
    contact: str | None = described("How a moderator can reach you.", default=None)
