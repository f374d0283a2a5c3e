"""Creating a project, inviting people to it, and removing them."""

import secrets
from dataclasses import replace
from datetime import timedelta

from kernelgraph.catalog.access.people import (
    Invitation,
    MemberJoined,
    MemberRemoved,
    Membership,
    membership_id,
)
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Conflict, NotFound, RateLimited, quoted
from kernelgraph.catalog.common.times import now
from kernelgraph.db.access import people
from kernelgraph.db.access.people import INVITATIONS, MEMBERSHIPS
from kernelgraph.db.access.tokens import TOKENS
from kernelgraph.db.engine.write import Write
from kernelgraph.resolvers.access import project_names, projects, tokens, viewers
from kernelgraph.resolvers.cache.cache import Lookup, OneByOne
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, PlainRows, Private, Public

NOUN = Noun(
    table=MEMBERSHIPS, cache_share=0, node_prefix=None, privacy=Public(), export=PlainRows()
)
INVITATION_NOUN = Noun(
    table=INVITATIONS,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("Invitations are private."),
)
MOST_CREATED = 3
MOST_MEMBERS = MOST_JOINED = _MOST_INVITATIONS = 100
_INVITATION_LASTS = timedelta(weeks=1)
_NO_INVITATION = "This invitation has been used, is over a week old, or is no longer valid"
_OF_PROJECT = Lookup(
    fetch=OneByOne[str, list[Membership]](
        lambda cache, slug: people.members_of(cache.reader, slug)
    ),
    stale_by=people.BY_PROJECT,
    cache_share=0.002,
    weigh=lambda found: 300 + 700 * len(found),
)


async def of_project(context: Context, slug: str) -> list[Membership]:
    found: list[Membership] = await context.cache[_OF_PROJECT].require(slug)
    return found


async def create_project(context: Context, slug: str, name: str) -> str:
    """A person becomes its first member. A moderator's token makes one for others to join."""
    viewer, checks = context.require(Act.CREATE_PROJECT), inputs.Checks()
    with checks:
        slug = inputs.slug(slug, "slug")
    with checks:
        name = inputs.line(name, "name")
    checks.finish()
    taken = await project_names.taken(context)

    async def work(write: Write) -> None:
        await tokens.check_still_active(write, viewer)
        created = sum(each.founder for each in await people.memberships_of(write, viewer.id))
        if created >= MOST_CREATED and not viewer.has(Scope.MODERATE):
            raise RateLimited(f"One person may create {MOST_CREATED} projects. Ask a moderator")
        (await taken.as_of(write)).check_new(slug, name)
        await projects.store_name(write, slug, name)
        if viewer.is_person:
            await _join(write, viewer, slug, founder=True)

    await context.write(work)
    await viewers.identify(context)
    return slug


async def invite(context: Context, slug: str) -> str:
    """Gives the invitation's secret, which cannot be had again."""
    viewer = context.require(Act.MANAGE_MEMBERS, OfProject("The project", slug), "project")
    await projects.existing(context, slug, "project")
    secret = secrets.token_urlsafe(24)

    async def work(write: Write) -> None:
        await tokens.check_still_active(write, viewer)
        by_member = not viewer.has(Scope.MODERATE)
        if by_member and len(await people.open_invitations(write, viewer.id)) >= _MOST_INVITATIONS:
            raise RateLimited(f"A member may have {_MOST_INVITATIONS} unused invitations")
        invitation = Invitation(
            id=digest_of_text(secret),
            project=slug,
            inviter=viewer.id,
            token=viewer.token,
            expires_at=write.at + _INVITATION_LASTS,
        )
        write.add(INVITATIONS, invitation)

    await context.write(work)
    return secret


async def invited_to(context: Context, secret: str) -> str | None:
    """The project's slug, unless the invitation has been used or has expired."""
    found = await context.store.reader.by_id(INVITATIONS, [digest_of_text(secret.strip())])
    return next((each.project for each in found.values() if each.is_open(now())), None)


async def accept(context: Context, secret: str) -> str:
    viewer = context.require(Act.JOIN_PROJECT)

    async def work(write: Write) -> str:
        await tokens.check_still_active(write, viewer)
        found = await write.one(INVITATIONS, digest_of_text(secret.strip()))
        if found and found.project in viewer.member_of:
            return found.project  # A double click sends it twice.
        if not (found and found.is_open(write.at) and await _is_vouched_for(write, found)):
            raise NotFound(_NO_INVITATION, field=["secret"])
        earlier = await write.one(MEMBERSHIPS, membership_id(found.project, viewer.id))
        if earlier and earlier.changed_at > found.expires_at - _INVITATION_LASTS:
            raise NotFound("This invitation is from before you left the project", field=["secret"])
        write.put(INVITATIONS, replace(found, ended=True))
        await _join(write, viewer, found.project)
        return found.project

    slug = await context.write(work)
    await viewers.identify(context)
    return slug


async def _is_vouched_for(write: Write, invitation: Invitation) -> bool:
    """Otherwise a suspended member, or the thief of a moderator's token, could keep a way in."""
    token = await write.one(TOKENS, invitation.token) if invitation.token else None
    is_revoked = token and token.revoked_at
    return not (is_revoked or await people.suspended_among(write, [invitation.inviter]))


async def _join(write: Write, viewer: Viewer, slug: str, *, founder: bool = False) -> None:
    if len(await people.members_of(write, slug)) >= MOST_MEMBERS:
        raise Conflict(f"A project may have {MOST_MEMBERS} members")
    own = {each.id: each for each in await people.memberships_of(write, viewer.id)}
    if sum(not each.ended for each in own.values()) >= MOST_JOINED:
        raise Conflict(f"One person may be a member of {MOST_JOINED} projects")
    id = membership_id(slug, viewer.id)
    membership = Membership(
        id=id,
        project=slug,
        person=viewer.id,
        name=viewer.name,
        changed_at=write.at,
        founder=founder or (id in own and own[id].founder),
    )
    write.save(MEMBERSHIPS, membership, own)
    write.log(MemberJoined(project=slug, person=viewer.id))


async def remove(context: Context, slug: str, person: str) -> str:
    """The tokens and the invitations that they made for the project end with it."""
    viewer = context.require(Act.MANAGE_MEMBERS, OfProject("The project", slug), "project")

    async def work(write: Write) -> None:
        await tokens.check_still_active(write, viewer)
        members = {each.person: each for each in await people.members_of(write, slug)}
        if person not in members:
            cause = f"No member of {quoted(slug)} has the id {quoted(person)}"
            raise NotFound(cause, field=["member"])
        if len(members) == 1 and not viewer.has(Scope.MODERATE):
            raise Conflict("You are its last member. Invite another first", field=["member"])
        write.put(MEMBERSHIPS, replace(members[person], ended=True, name="", changed_at=write.at))
        write.log(MemberRemoved(project=slug, person=person))
        await tokens.revoke_personal(write, person, slug)
        for each in await people.open_invitations(write, person):
            if each.project == slug:
                write.put(INVITATIONS, replace(each, ended=True))

    # A quota that is used up must not keep an intruder in.
    await context.write(work, free=True)
    await viewers.identify(context)
    return slug
