"""Attestations."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated, Self

import strawberry

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import HIDDEN
from kernelgraph.catalog.common.limits import LONGEST_TEXT, cut
from kernelgraph.catalog.review import attestations as catalog_attestations
from kernelgraph.catalog.review.attestations import AttestationType
from kernelgraph.graph.common.costs import LOOKUP, WRITE, cost
from kernelgraph.graph.common.events import LoggedEvent, Since
from kernelgraph.graph.common.fields import EVIDENCE_URL, Info, Reason, about, described
from kernelgraph.graph.common.lazy import LazyRun
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.runs import runs as graph_runs
from kernelgraph.graph.runs.measurements import Measurement
from kernelgraph.resolvers.review import attestations

strawberry.enum(
    AttestationType, description="What an attestation says. All but ENVIRONMENT_NOTE are verdicts."
)


@strawberry.type(description="What someone found on trying a run. It never changes a rank.")
class Attestation(Node):
    noun = attestations.NOUN
    document: strawberry.Private[catalog_attestations.Attestation]
    type: AttestationType = described("Their verdict, or a note.")
    body: str = described("Their words, as plain text.")
    evidence_url: str | None = described(EVIDENCE_URL)
    observed: Measurement | None = described("What they measured.")
    environment_summary: str | None = described("Where they measured it.")
    author: str = described("A person's login, or a token's name.")
    author_id: strawberry.ID | None = described("The person's id. Null for an operator's token.")
    created_at: datetime = described("When it was added.")

    @classmethod
    def of(cls, document: catalog_attestations.Attestation) -> Self:
        return cls(
            document=document,
            id=strawberry.ID(document.id),
            type=document.type,
            body=cut(document.body, LONGEST_TEXT),
            evidence_url=cut(document.evidence_url, LONGEST_TEXT),
            observed=Measurement.of(document.observed) if document.observed else None,
            environment_summary=cut(document.environment_summary, LONGEST_TEXT),
            author=cut(document.author),
            author_id=strawberry.ID(document.holder)
            if document.holder.startswith(HIDDEN)
            else None,
            created_at=document.created_at,
        )

    @strawberry.field(description="The run that it is about.", metadata=cost(LOOKUP))
    async def run(self, info: Info) -> LazyRun:
        return await graph_runs.Run.require(info, self.document.run)

    @strawberry.field(
        description="`observed` divided by the run's value, less 1.", metadata=cost(LOOKUP)
    )
    async def deviation(self, info: Info) -> float | None:
        return await attestations.deviation(info.context, self.document)

    @strawberry.field(description="Whether you may hide it, as its author or as a moderator.")
    def viewer_can_hide(self, info: Info) -> bool:
        return rights.allows(info.context.viewer, Act.HIDE_ATTESTATION, self.document)


@strawberry.input(description="A new attestation. Its author is the token's holder.")
class AttestationInput:
    run: strawberry.ID = described("Any id that `run(id:)` takes.")
    type: AttestationType = described("Your verdict, or a note.")
    body: str = described("1 to 4,000 characters.")
    evidence_url: str | None = described(EVIDENCE_URL, default=None)
    observed: str | None = described('A number and its unit: "14.9 us".', default=None)
    environment_summary: str | None = described("Where you measured it.", default=None)
    idempotency_key: str | None = described(
        "Sending one key again gives the first attestation back.", default=None
    )


@strawberry.type(description="The result of adding or hiding an attestation.")
class AttestationPayload:
    attestation: Attestation | None = described("Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type(description="Someone attested to a run.")
class AttestationEvent(LoggedEvent):
    attestation: Attestation = described("What they said.")


@strawberry.type
class AttestationMutations:
    @strawberry.mutation(
        description="Says what you found on trying a run. Needs ATTEST.", metadata=cost(WRITE)
    )
    async def attestation_create(
        self, info: Info, input: Annotated[AttestationInput, about("What you found.")]
    ) -> AttestationPayload:
        work = attestations.create(info.context, attestations.Draft(**vars(input)))
        made, errors = await attempt(info, work, "input")
        return AttestationPayload(attestation=Attestation.maybe(made), user_errors=errors)

    @strawberry.mutation(
        description="Takes an attestation out of view. Its author, or MODERATE.",
        metadata=cost(WRITE),
    )
    async def attestation_hide(
        self, info: Info, id: Annotated[strawberry.ID, about("The attestation.")], reason: Reason
    ) -> AttestationPayload:
        hidden, errors = await attempt(info, attestations.hide(info.context, id, reason))
        return AttestationPayload(attestation=Attestation.maybe(hidden), user_errors=errors)


@strawberry.type
class AttestationSubscriptions:
    @strawberry.subscription(description="Each new attestation, unless it has been hidden since.")
    async def attestation_created(
        self,
        info: Info,
        run: Annotated[strawberry.ID | None, about("Only those about this run.")] = None,
        after: Since = None,
    ) -> AsyncGenerator[AttestationEvent, None]:
        async for offset, document in attestations.created(info.context, run, after):
            yield AttestationEvent(offset=offset, attestation=Attestation.of(document))
