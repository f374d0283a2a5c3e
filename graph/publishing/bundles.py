"""Publishing runs."""

from typing import Annotated

import strawberry

from kernelgraph.catalog.publishing.batch import Outcome
from kernelgraph.graph.common.costs import WRITE, cost
from kernelgraph.graph.common.fields import Bundle, Info, about, described
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.publishing import bundles


@strawberry.type(description="A new run that looks like a correction of a stored one.")
class PossibleCorrection:
    run: strawberry.ID = described("The new run.")
    may_supersede: strawberry.ID = described("The stored run, which gives another value.")


@strawberry.type(description="A run that publishing took out of the ranking, or kept out of it.")
class WithdrawnRun:
    run: strawberry.ID = described("A run of the bundle, or one that was stored before.")
    reason: str = described("Why, as its retraction or its supersession now says.")


@strawberry.type(description="The result of publishing a bundle.")
class RunsPublishPayload:
    runs: list[Run] = described("The bundle's runs, in its order.", metadata=cost(items=25))
    created: int = described("How many of them are new.")
    unchanged: int = described("How many were stored already.")
    created_ids: list[strawberry.ID] = described("Which of them are new.", metadata=cost(items=25))
    possible_corrections: list[PossibleCorrection] = described(
        "Found only with `countOnce`.", metadata=cost(items=1)
    )
    withdrawn: list[WithdrawnRun] = described(
        "What a source took back, and new runs that repeat a withdrawn result.",
        metadata=cost(items=1),
    )
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class PublishingMutations:
    @strawberry.mutation(
        description="Stores a bundle of manifests. Needs PUBLISH.", metadata=cost(WRITE)
    )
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
        work = bundles.publish(info.context, bundle, dry_run=dry_run, count_once=count_once)
        done, errors = await attempt(info, work)
        outcome = done or Outcome()
        documents = await bundles.runs_of(info.context, outcome)
        return RunsPublishPayload(
            runs=[Run.of(document) for document in documents],
            created=len(outcome.created),
            unchanged=len(outcome.unchanged),
            created_ids=[strawberry.ID(run.id) for run in outcome.created],
            possible_corrections=[
                PossibleCorrection(run=strawberry.ID(new), may_supersede=strawberry.ID(stored))
                for new, stored in outcome.may_supersede.items()
            ],
            withdrawn=[
                WithdrawnRun(run=strawberry.ID(id), reason=reason)
                for id, reason in outcome.withdrawn.items()
            ],
            user_errors=errors,
        )
