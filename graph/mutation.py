"""The root of every write."""

from collections.abc import Awaitable
from typing import Annotated, TypeAlias, TypeVar

import strawberry

from catalog.batch import Outcome
from catalog.community import ReportState
from catalog.errors import ExpectedError
from graph.attestations import Attestation, AttestationInput, Report, ReportInput
from graph.runs import Run
from graph.scalars import JSON, Info, UserErrorCode, about, described
from resolvers import attestations, publishing, reports

T = TypeVar("T")
RunId: TypeAlias = Annotated[strawberry.ID, about("Any id that `run(id:)` takes.")]
Reason: TypeAlias = Annotated[str, about("Why, in 1 to 4,000 characters.")]
Bundle: TypeAlias = Annotated[JSON, about("Manifests, in any form that `import` takes.")]
_USER_ERRORS = "Why it was refused, in which case nothing was written. Empty on success."


@strawberry.type(description="An expected failure of a mutation.")
class UserError:
    code: UserErrorCode = described("Its kind.")
    field: list[str] | None = described("The path of the argument at fault, if one is.")
    message: str = described("Its cause, for people.")


@strawberry.type(description="The result of adding or hiding an attestation.")
class AttestationPayload:
    attestation: Attestation | None = described("Null where it was refused.")
    user_errors: list[UserError] = described(_USER_ERRORS)


@strawberry.type(description="The result of filing or closing a report.")
class ReportPayload:
    report: Report | None = described("Null where it was refused.")
    user_errors: list[UserError] = described(_USER_ERRORS)


@strawberry.type(description="The result of changing what is known of a run.")
class RunPayload:
    run: Run | None = described("As it now stands. Null where it was refused.")
    user_errors: list[UserError] = described(_USER_ERRORS)


@strawberry.type(description="A new run that looks like a correction of a stored one.")
class PossibleCorrection:
    run: strawberry.ID = described("The new run.")
    may_supersede: strawberry.ID = described("The stored run, which gives another value.")


@strawberry.type(description="The result of publishing a bundle.")
class RunsPublishPayload:
    runs: list[Run] = described("The bundle's runs, in its order.")
    created: int = described("How many of them are new.")
    unchanged: int = described("How many were stored already.")
    created_ids: list[strawberry.ID] = described("Which of them are new.")
    possible_corrections: list[PossibleCorrection] = described("Found only with `countOnce`.")
    user_errors: list[UserError] = described(_USER_ERRORS)


async def _attempt(info: Info, work: Awaitable[T], *under: str) -> tuple[T | None, list[UserError]]:
    """`under` is the argument that holds the fields which an error may name."""
    info.context.read_shared()
    try:
        return await work, []
    except ExpectedError as error:
        if error.code not in UserErrorCode.__members__:
            raise
        causes = error.causes if isinstance(error, publishing.Refused) else [error]
        return None, [
            UserError(
                code=UserErrorCode(cause.code),
                field=[*under, *cause.field] if cause.field else None,
                message=str(cause),
            )
            for cause in causes
        ]


async def _run_payload(info: Info, work: Awaitable[str]) -> RunPayload:
    id, errors = await _attempt(info, work)
    return RunPayload(run=await Run.load(info, id) if id else None, user_errors=errors)


@strawberry.type(description="Writes. Each is all or nothing.")
class Mutation:
    @strawberry.mutation(description="Says what you found on trying a run. Needs ATTEST.")
    async def attestation_create(
        self, info: Info, input: Annotated[AttestationInput, about("What you found.")]
    ) -> AttestationPayload:
        work = attestations.create(info.context, attestations.Draft(**vars(input)))
        made, errors = await _attempt(info, work, "input")
        return AttestationPayload(
            attestation=Attestation.of(made) if made else None, user_errors=errors
        )

    @strawberry.mutation(description="Takes an attestation out of view. Its author, or MODERATE.")
    async def attestation_hide(
        self, info: Info, id: Annotated[strawberry.ID, about("The attestation.")], reason: Reason
    ) -> AttestationPayload:
        hidden, errors = await _attempt(info, attestations.hide(info.context, id, reason))
        return AttestationPayload(
            attestation=Attestation.of(hidden) if hidden else None, user_errors=errors
        )

    @strawberry.mutation(description="Tells the moderators of a problem. Needs no token.")
    async def report_create(
        self, info: Info, input: Annotated[ReportInput, about("The problem.")]
    ) -> ReportPayload:
        work = reports.create(info.context, reports.Draft(**vars(input)))
        filed, errors = await _attempt(info, work, "input")
        return ReportPayload(report=Report.of(filed) if filed else None, user_errors=errors)

    @strawberry.mutation(description="Closes a report. Needs MODERATE.")
    async def report_close(
        self,
        info: Info,
        id: Annotated[strawberry.ID, about("The report.")],
        state: Annotated[ReportState, about("RESOLVED or DISMISSED.")],
        note: Annotated[str | None, about("What was done.")] = None,
    ) -> ReportPayload:
        closed, errors = await _attempt(info, reports.close(info.context, id, state, note))
        return ReportPayload(report=Report.of(closed) if closed else None, user_errors=errors)

    @strawberry.mutation(description="Stores a bundle of manifests. Needs PUBLISH.")
    async def runs_publish(
        self,
        info: Info,
        bundle: Bundle,
        dry_run: Annotated[
            bool, about("Answers as if it were stored, and stores nothing.")
        ] = False,
        count_once: Annotated[
            bool, about("Takes a measurement that is stored under another digest as unchanged.")
        ] = False,
    ) -> RunsPublishPayload:
        work = publishing.publish(info.context, bundle, dry_run=dry_run, count_once=count_once)
        done, errors = await _attempt(info, work)
        outcome = done or Outcome()
        records = await info.context.library.runs.require_many(outcome.in_order)
        return RunsPublishPayload(
            runs=[Run.of(record) for record in records],
            created=len(outcome.created),
            unchanged=len(outcome.unchanged),
            created_ids=[strawberry.ID(run.id) for run in outcome.created],
            possible_corrections=[
                PossibleCorrection(run=strawberry.ID(new), may_supersede=strawberry.ID(stored))
                for new, stored in outcome.may_supersede.items()
            ],
            user_errors=errors,
        )

    @strawberry.mutation(description="Takes a run out of every ranking for good. Needs MODERATE.")
    async def run_retract(self, info: Info, id: RunId, reason: Reason) -> RunPayload:
        return await _run_payload(info, publishing.retract(info.context, id, reason))

    @strawberry.mutation(description="Replaces a run with a corrected one. Needs MODERATE.")
    async def run_supersede(
        self,
        info: Info,
        id: RunId,
        by: Annotated[strawberry.ID, about("The run that replaces it.")],
        reason: Reason,
    ) -> RunPayload:
        return await _run_payload(info, publishing.supersede(info.context, id, by, reason))

    @strawberry.mutation(
        description="Stores the one run of a bundle as a controlled rerun, and answers with the "
        "original. Needs RERUN."
    )
    async def rerun_record(self, info: Info, id: RunId, bundle: Bundle) -> RunPayload:
        return await _run_payload(info, publishing.record_rerun(info.context, id, bundle))
