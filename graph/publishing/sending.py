"""Sending an import, and undoing one."""

from typing import Annotated, Self

import strawberry
from pydantic.alias_generators import to_camel

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.publishing import imports as catalog_imports
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.graph.common.costs import FILES, LOOKUP, cost
from kernelgraph.graph.common.fields import Info, Reason, about, described
from kernelgraph.graph.common.payloads import UserError, attempt
from kernelgraph.graph.publishing.imports import Import, ImportId, Refusal
from kernelgraph.graph.publishing.results import Question, Results, as_upload
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.jobs.intake import Intake
from kernelgraph.resolvers.publishing.imports import imports, undoing

_PATIENCE_SECONDS = 5
_Sent = tuple[ImportReply | None, catalog_imports.Import | None]


@strawberry.type(description="The result of sending, undoing or reinstating an import.")
class ImportPayload:
    stored_ids: strawberry.Private[list[str]]
    import_: Import | None = described(
        "Null where nothing was stored, as when there are questions.", name="import"
    )
    refusals: list[Refusal] = described(
        "The first 1,000. While the import is RUNNING, wait for `Import.refusals`.",
        metadata=cost(items=25),
    )
    questions: list[Question] = described(
        "Those of one file. Nothing is stored until the input answers them.", metadata=cost(items=5)
    )
    warnings: list[str] = described("What may not be as you meant.", metadata=cost(items=25))
    user_errors: list[UserError] = described(
        "Why it was refused or stopped. The batches that it had stored by then are kept.",
        metadata=cost(items=1),
    )

    @classmethod
    def of(cls, sent: _Sent | None, errors: list[UserError]) -> Self:
        reply, record = sent or (None, None)
        return cls(
            import_=Import.maybe(record),
            stored_ids=reply["alreadyStored"] if reply else [],
            refusals=list(map(Refusal.of, reply["refusals"])) if reply else [],
            questions=list(map(Question.of, reply["questions"])) if reply else [],
            warnings=reply["warnings"] if reply else [],
            user_errors=errors,
        )

    @strawberry.field(
        description="The first 20 of its runs that were stored already.",
        metadata=cost(LOOKUP, items=20),
    )
    async def already_stored(self, info: Info) -> list[Run]:
        return list(map(Run.of, await info.context.cache[RUNS].require_many(self.stored_ids)))


async def _send(context: Context, given: Results, *, dry_run: bool) -> _Sent:
    with Intake(context, stores=None if dry_run else Act.PUBLISH) as intake:
        upload = await as_upload(intake, given, dry_run=dry_run)
        if dry_run:
            return await intake.rehearse(upload)
        reply = await intake.import_files(upload, _PATIENCE_SECONDS)
    return reply, await imports.named(context, reply["id"]) if reply["id"] else None


async def _moderate(context: Context, change: undoing.Change, id: str, reason: str) -> _Sent:
    id, reason = await undoing.check(context, change, id, reason)
    with Intake(context, stores=change.act) as intake:
        await intake.moderate(change, id, reason)
    return None, await imports.named(context, id)


@strawberry.type
class ImportMutations:
    @strawberry.mutation(
        description="Reads results and stores their runs, a batch at a time. A small import is "
        "DONE in the reply, and a large one goes on. Needs PUBLISH, unless it is a dry run.",
        metadata=cost(FILES, waits=True),
    )
    async def import_create(
        self,
        info: Info,
        input: Results,
        dry_run: Annotated[
            bool, about("Answers as if it were stored, and stores nothing.")
        ] = False,
    ) -> ImportPayload:
        sent, errors = await attempt(info, _send(info.context, input, dry_run=dry_run), "input")
        for error in errors:
            error.field = error.field and [to_camel(part) for part in error.field]
        return ImportPayload.of(sent, errors)

    @strawberry.mutation(
        description="Retracts all the runs that an import created, and stops it if it is running. "
        "For its sender and moderators.",
        metadata=cost(FILES, waits=True),
    )
    async def import_retract(self, info: Info, id: ImportId, reason: Reason) -> ImportPayload:
        work = _moderate(info.context, undoing.RETRACT, id, reason)
        return ImportPayload.of(*await attempt(info, work))

    @strawberry.mutation(
        description="Undoes `importRetract`. For moderators, and for the sender who undid it.",
        metadata=cost(FILES, waits=True),
    )
    async def import_reinstate(self, info: Info, id: ImportId, reason: Reason) -> ImportPayload:
        work = _moderate(info.context, undoing.REINSTATE, id, reason)
        return ImportPayload.of(*await attempt(info, work))
