"""Retracting, superseding, reinstating and rerunning a run."""

from collections.abc import Awaitable
from typing import Annotated, TypeAlias

import strawberry

from kernelgraph.graph.common.costs import WRITE, cost
from kernelgraph.graph.common.fields import Bundle, Info, Reason, about, described
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.review import corrections

RunId: TypeAlias = Annotated[strawberry.ID, about("Any id that `run(id:)` takes.")]


@strawberry.type(description="The result of changing what is known of a run.")
class RunPayload:
    run: Run | None = described("As it now stands. Null where it was refused.")
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


async def _run_payload(info: Info, work: Awaitable[str]) -> RunPayload:
    id, errors = await attempt(info, work)
    return RunPayload(run=await Run.require(info, id) if id else None, user_errors=errors)


@strawberry.type
class CorrectionMutations:
    @strawberry.mutation(
        description="Takes a run out of every ranking. For moderators and its owner.",
        metadata=cost(WRITE),
    )
    async def run_retract(self, info: Info, id: RunId, reason: Reason) -> RunPayload:
        return await _run_payload(info, corrections.retract(info.context, id, reason))

    @strawberry.mutation(
        description="Replaces a run with a corrected one. For moderators and its owner.",
        metadata=cost(WRITE),
    )
    async def run_supersede(
        self,
        info: Info,
        id: RunId,
        by: Annotated[strawberry.ID, about("The run that replaces it.")],
        reason: Reason,
    ) -> RunPayload:
        return await _run_payload(info, corrections.supersede(info.context, id, by, reason))

    @strawberry.mutation(
        description="Undoes a retraction or a supersession. For moderators, and for its owner "
        "where no moderator withdrew it.",
        metadata=cost(WRITE),
    )
    async def run_reinstate(self, info: Info, id: RunId, reason: Reason) -> RunPayload:
        return await _run_payload(info, corrections.reinstate(info.context, id, reason))

    @strawberry.mutation(
        description="Stores the one run of a bundle as a controlled rerun, and answers with the "
        "original. Needs RERUN.",
        metadata=cost(WRITE),
    )
    async def rerun_record(self, info: Info, id: RunId, bundle: Bundle) -> RunPayload:
        return await _run_payload(info, corrections.record_rerun(info.context, id, bundle))
