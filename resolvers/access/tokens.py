"""Issuing our own tokens, and finding out who holds one."""

import re
import secrets
from collections.abc import Iterable
from dataclasses import replace

from kernelgraph.catalog.access.projects import is_project_slug
from kernelgraph.catalog.access.tokens import Token, TokenCreated, TokenRevoked
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Conflict, Invalid, NotFound, Unauthenticated, quoted
from kernelgraph.catalog.common.times import now
from kernelgraph.db.access import tokens
from kernelgraph.db.access.tokens import TOKENS
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Write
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
OPERATOR = "command line"  # The log names this actor for a write that needed no token.


async def issue(
    store: Store, name: str, scopes: Iterable[Scope], projects: Iterable[str] = ()
) -> str:
    """Gives the new token's secret, which cannot be had again."""
    if not re.fullmatch(r"\S(.{0,98}\S)?", name) or not name.isprintable():
        raise Invalid(f"A token's name is 1 to 100 printable characters, not {quoted(name)}.")
    held = tuple(dict.fromkeys(projects))
    for slug in held:
        if not is_project_slug(slug):
            raise Invalid(f"{quoted(slug)} is not a project's slug, such as my-team.")
    secret = PREFIX + secrets.token_urlsafe(32)
    granted = tuple(scope for scope in Scope if scope in set(scopes))
    token = Token(
        id=digest_of_text(secret),
        name=name,
        scopes=granted,
        created_at=now(),
        projects=held or None,
    )

    async def work(write: Write) -> None:
        if await tokens.active(write, name):
            raise Conflict(f"A token named {quoted(name)} exists. Revoke it, or choose another.")
        write.add(TOKENS, token)
        write.log(TokenCreated(name=name))

    await store.write(work, OPERATOR)
    return secret


async def revoke(store: Store, name: str) -> None:
    async def work(write: Write) -> None:
        token = await tokens.active(write, name)
        if token is None:
            raise NotFound(f"No active token is named {quoted(name)}.")
        write.put(TOKENS, replace(token, revoked_at=write.at))
        write.log(TokenRevoked(name=name))

    await store.write(work, OPERATOR)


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
    if token.revoked_at:
        raise Unauthenticated("The token has been revoked")
    return token.holder
