"""Suspending a project or a person, and undoing that. Backfills carry it to what they own."""

import asyncio
from contextlib import suppress

from kernelgraph.catalog.access.people import Person
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.suspensions import Suspension, SuspensionChanged
from kernelgraph.catalog.common.errors import Conflict, NotFound, quoted
from kernelgraph.db.access.people import SUSPENSIONS
from kernelgraph.db.engine.write import Write
from kernelgraph.db.publishing import backfills as db_backfills
from kernelgraph.resolvers.access import people, projects
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, PlainRows, Private
from kernelgraph.resolvers.publishing import backfills

NOUN = Noun(
    table=SUSPENSIONS,
    cache_share=0.005,
    node_prefix=None,
    privacy=Private(to=None, when=lambda suspension: suspension.of_person),
    export=PlainRows(),
)
_PATIENCE_SECONDS = 5  # After this the moderator is answered, and the work goes on.


async def set_for_project(context: Context, slug: str, reason: str, *, active: bool) -> str:
    context.require(Act.SUSPEND)
    await projects.existing(context, slug, "slug")
    await _set(context, slug, reason, of_person=False, active=active)
    return slug


async def set_for_person(context: Context, id: str, reason: str, *, active: bool) -> Person:
    viewer = context.require(Act.SUSPEND)
    if (person := await context.find(people.NOUN, id)) is None:
        raise NotFound(f"Nobody who has signed in has the id {quoted(id)}", field=["id"])
    if id == viewer.id:
        raise Conflict("You could not undo your own suspension", field=["id"])
    await _set(context, id, reason, of_person=True, active=active)
    return person


async def _set(context: Context, id: str, reason: str, *, of_person: bool, active: bool) -> None:
    reason = inputs.text(reason, "reason")

    async def work(write: Write) -> list[str]:
        stored = await write.get(SUSPENSIONS, [id])
        if active == (id in stored and stored[id].active):
            who = "They are" if of_person else "It is"
            raise Conflict(f"{who} {'suspended already' if active else 'not suspended'}")
        made = Suspension(id=id, of_person=of_person, active=active, at=write.at, reason=reason)
        write.save(SUSPENSIONS, made, stored)
        write.log(SuspensionChanged(subject=id, active=active, reason=reason))
        await backfills.begin(write)
        return [each.id for each in await db_backfills.unfinished(write, [id])]

    unfinished = await context.write(work, large=True)
    with suppress(TimeoutError):
        # A command has no server behind it that would finish the work.
        async with asyncio.timeout(_PATIENCE_SECONDS if context.options.workshop else None):
            await backfills.finish(context.store, unfinished)
    await context.follower.catch_up()
