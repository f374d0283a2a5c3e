"""People who have signed in, and the rights that they have by that."""

from dataclasses import replace
from functools import partial

from kernelgraph.catalog.access.people import Membership, Person
from kernelgraph.catalog.access.rights import SUSPENDED, Act
from kernelgraph.catalog.access.suspensions import Suspension
from kernelgraph.catalog.access.viewers import HIDDEN, Scope, Viewer
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.db.access import people
from kernelgraph.db.access.people import MEMBERSHIPS, PEOPLE, SUSPENSIONS
from kernelgraph.db.engine.write import Write
from kernelgraph.resolvers.cache.cache import Lookup, OneByOne
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private
from kernelgraph.resolvers.common.paging import Page, Paging

NOUN = Noun(
    table=PEOPLE,
    cache_share=0.005,
    node_prefix=None,
    privacy=Private(to=Scope.MODERATE),
    export=NotExported("Who has signed in is private."),
)
_MEMBERSHIPS = Lookup(
    fetch=OneByOne[str, list[Membership]](
        lambda cache, person: people.memberships_of(cache.reader, person)
    ),
    stale_by=people.BY_PERSON,
    cache_share=0.005,
    weigh=lambda found: 300 + 700 * len(found),
)


async def note(write: Write, viewer: Viewer) -> None:
    """Stores someone who signs in, under the name that they have now."""
    if (known := await write.one(PEOPLE, viewer.id)) is None:
        write.add(PEOPLE, Person(id=viewer.id, name=viewer.name, created_at=write.at))
    elif known.name != viewer.name:
        write.put(PEOPLE, replace(known, name=viewer.name))
        for each in await people.memberships_of(write, viewer.id):
            if not each.ended:
                write.put(MEMBERSHIPS, replace(each, name=viewer.name))


async def with_rights(context: Context, viewer: Viewer) -> Viewer:
    """Adds what the database says of a person to what their token or sign-in says.

    A public issuer gives any CI job a token, so only signing in makes a person.
    """
    cache = context.shared_cache
    if not viewer.id.startswith(HIDDEN) or not (person := await cache[PEOPLE].load(viewer.id)):
        return viewer
    if viewer.token:
        viewer = replace(viewer, name=person.name)
    if await suspension_of(context, person.id):
        scopes = tuple(scope for scope in viewer.scopes if scope is Scope.READ)
        return replace(viewer, scopes=scopes, suspended=True, is_person=not viewer.token)
    if viewer.token:
        return viewer
    is_open = context.options.open_sign_up
    return replace(
        viewer,
        scopes=tuple(dict.fromkeys((*viewer.scopes, *[Scope.ATTEST] * is_open))),
        is_person=True,
        member_of=await projects_of(context, person.id),
        signed_up=is_open,
    )


async def projects_of(context: Context, person: str) -> tuple[str, ...]:
    found: list[Membership] = await context.shared_cache[_MEMBERSHIPS].require(person)
    return tuple(sorted(each.project for each in found if not each.ended))


async def suspension_of(context: Context, id: str) -> Suspension | None:
    """`id` is a person's, or a project's slug."""
    found = await context.shared_cache[SUSPENSIONS].load(id)
    return found if found and found.active else None


async def check_unchanged(write: Write, viewer: Viewer) -> None:
    """Raises where a person has lost rights since their request began."""
    if not viewer.id.startswith(HIDDEN):
        return
    if await people.suspended_among(write, [viewer.id]):
        raise Forbidden(SUSPENDED)
    if viewer.member_of:
        now = {e.project for e in await people.memberships_of(write, viewer.id) if not e.ended}
        if lost := set(viewer.member_of) - now:
            raise Forbidden(f"You are no longer a member of {min(lost)}")


async def page(
    context: Context, name: str | None, paging: Paging, *, suspended: bool
) -> Page[Person]:
    context.require(Act.SUSPEND)
    window, reader = context.window("people", paging), context.store.reader
    among = await people.suspended_people(reader) if suspended else None
    query = people.going_by(name and name.strip(), among)
    return window.page(
        await people.page(reader, query, window.span),
        lambda each: [people.folded(each.name), each.id],
        partial(reader.count, PEOPLE, query),
    )
