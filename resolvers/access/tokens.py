"""Issuing our own tokens, and finding out who holds one."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.projects import is_project_slug
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.tokens import Token, TokenCreated, TokenRevoked
from kernelgraph.catalog.access.viewers import OPERATOR, Scope, Viewer
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import (
    Conflict,
    Invalid,
    NotFound,
    RateLimited,
    Unauthenticated,
    quoted,
)
from kernelgraph.catalog.common.times import format_instant, now
from kernelgraph.db.access import tokens
from kernelgraph.db.access.tokens import TOKENS
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
from kernelgraph.resolvers.access import people
from kernelgraph.resolvers.access.oidc import Issuer
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private

NOUN = Noun(
    table=TOKENS,
    cache_share=0.01,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("Tokens are private."),
)
PREFIX = "kg_"
MOST_TOKENS = 1000  # Beyond this many active ones, the API makes only members' tokens.
MOST_SPONSORED = 100
_MOST_PROJECTS, _MOST_LISTED = 100, 5000


@dataclass(frozen=True)
class Draft:
    name: str
    scopes: Collection[Scope]
    projects: Collection[str] | None = None
    expires_at: datetime | None = None


async def issue(
    store: Store,
    name: str,
    scopes: Collection[Scope],
    projects: Collection[str] = (),
    expires_at: datetime | None = None,
) -> str:
    """Gives the secret of a new token of the operator's, which cannot be had again."""
    token, secret = _new(Draft(name, scopes, projects or None, expires_at))
    await store.write(partial(_add, token), OPERATOR)
    return secret


async def create(context: Context, draft: Draft) -> tuple[Token, str]:
    """A token that the viewer makes, and its secret."""
    viewer = context.require(Act.MAKE_TOKEN)
    token, secret = _new(draft)
    role = context.require(Act.MAKE_TOKEN, token)
    # An export brings what its tokens owned, but not the tokens, so their reach is unknown.
    is_an_owner = await tokens.owns_anything(context.store.reader, token)
    sponsor = None if role.projects is None else role.account
    is_personal = role.is_person and role.projects is not None
    token = replace(token, maker=role.id, sponsor=sponsor, personal=is_personal or None)

    async def work(write: Write) -> None:
        await check_still_active(write, viewer)
        await _check_room(write, token)
        earlier = await tokens.ever_named(write, token.name)
        may_reuse = all(rights.allows(viewer, Act.REUSE_TOKEN_NAME, each) for each in earlier)
        if not may_reuse or (is_an_owner and not earlier):
            cause = f"The name {quoted(token.name)} is another holder's. Choose another."
            raise Conflict(cause, field=["name"])
        await _add(token, write)

    await context.write(work)
    return token, secret


def _new(draft: Draft) -> tuple[Token, str]:
    name, at = draft.name, now()
    if not re.fullmatch(r"\S(.{0,98}\S)?", name) or not name.isprintable():
        cause = f"A token's name is 1 to 100 printable characters, not {quoted(name)}."
        raise Invalid(cause, field=["name"])
    if not draft.scopes:
        raise Invalid("A token needs at least one scope.", field=["scopes"])
    held = None if draft.projects is None else tuple(dict.fromkeys(draft.projects))
    if held is not None and not 1 <= len(held) <= _MOST_PROJECTS:
        cause = f"A token may be held to 1 to {_MOST_PROJECTS} projects, not {len(held):,}."
        raise Invalid(cause, field=["projects"])
    for slug in held or ():
        if not is_project_slug(slug):
            cause = f"{quoted(slug)} is not a project's slug, such as my-team."
            raise Invalid(cause, field=["projects"])
    if draft.expires_at and draft.expires_at <= at:
        cause = f"The token would expire at {format_instant(draft.expires_at)}, which has passed."
        raise Invalid(cause, field=["expiresAt"])
    secret = PREFIX + secrets.token_urlsafe(32)
    token = Token(
        id=digest_of_text(secret),
        name=name,
        scopes=tuple(scope for scope in Scope if scope in draft.scopes),
        created_at=at,
        projects=held,
        expires_at=draft.expires_at,
    )
    return token, secret


async def _add(token: Token, write: Write) -> None:
    if any(not each.why_ended(write.at) for each in await tokens.ever_named(write, token.name)):
        cause = f"A token named {quoted(token.name)} exists. Revoke it, or choose another."
        raise Conflict(cause, field=["name"])
    write.add(TOKENS, token)
    write.log(TokenCreated(name=token.name))


async def check_still_active(write: Write, viewer: Viewer) -> None:
    """For a write that must not happen once its rights have ended, whenever its request began."""
    own = await write.one(TOKENS, viewer.token) if viewer.token else None
    if own and (cause := own.why_ended(write.at)):
        raise Unauthenticated(cause)
    await people.check_unchanged(write, viewer)


async def _check_room(write: Write, token: Token) -> None:
    since, sponsor = write.at - timedelta(days=1), token.sponsor
    if sponsor and await tokens.count_sponsored(write, sponsor, since) >= MOST_SPONSORED:
        raise RateLimited(
            f"A held admin or a member may have made {MOST_SPONSORED} tokens that are active or "
            "under a day old. Revoke some, or wait a day."
        )
    # Members' tokens do not count, or a few strangers could use up the room.
    if not token.personal and await tokens.count_impersonal(write) >= MOST_TOKENS:
        raise Conflict(f"There are {MOST_TOKENS:,} active tokens already. Revoke one first.")


async def managed(context: Context) -> list[Token]:
    """The active tokens that the viewer may revoke."""
    viewer = context.require(Act.MANAGE_TOKENS)
    held = None if viewer.projects is None else (*viewer.projects, *viewer.member_of)
    found = await tokens.listed(context.store.reader, now(), held, _MOST_LISTED)
    return [each for each in found if rights.allows(viewer, Act.MANAGE_TOKENS, each)]


async def revoke(store: Store, name: str) -> list[Token]:
    """Gives that token, and then those that were revoked with it."""
    return await store.write(partial(_revoke, name, None), OPERATOR)


async def revoke_as_viewer(context: Context, name: str) -> Token:
    viewer = context.require(Act.MANAGE_TOKENS)
    # A quota that is used up must not keep a leaked token alive.
    return (await context.write(partial(_revoke, name, viewer), free=True))[0]


async def _revoke(name: str, viewer: Viewer | None, write: Write) -> list[Token]:
    """What a token made goes with it, or a thief could keep a way in by making one."""

    async def active(**one_of: list[str]) -> list[Token]:
        found = await tokens.active(write, **one_of)
        return [e for e in found if viewer is None or rights.allows(viewer, Act.MANAGE_TOKENS, e)]

    if viewer:
        await check_still_active(write, viewer)
    ended, generation = [], await active(name=[name])
    if not generation:
        raise NotFound(f"No active token is named {quoted(name)}.", field=["name"])
    while generation:
        ended += [_end(write, token) for token in generation]
        generation = await active(maker=[e.holder.id for e in generation if not e.personal])
    return ended


async def revoke_personal(write: Write, person: str, project: str) -> None:
    """Revokes the tokens that a person made as a member of a project."""
    for token in await tokens.active(write, sponsor=[person], projects=[project]):
        if token.personal:
            _end(write, token)


def _end(write: Write, token: Token) -> Token:
    write.put(TOKENS, token := replace(token, revoked_at=write.at))
    write.log(TokenRevoked(name=token.name))
    return token


def issuer_of(context: Context, secret: str) -> Issuer | None:
    """None where the token can only be one of our own."""
    return None if secret.startswith(PREFIX) else context.options.issuer


async def viewer_of(context: Context, secret: str) -> Viewer:
    """Raises `Unauthenticated` where the token is not valid."""
    if issuer := issuer_of(context, secret):
        return await context.hidden(await issuer.verify(secret))
    return await holder_of(context, digest_of_text(secret))


async def holder_of(context: Context, id: str) -> Viewer:
    token = await context.cache[TOKENS].load(id)
    if token is None:
        raise Unauthenticated("The token is not one of this server's")
    if cause := token.why_ended(now()):
        raise Unauthenticated(cause)
    return token.holder
