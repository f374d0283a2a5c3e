"""Issuing our own tokens, and finding out who holds one."""

import re
import secrets
from collections.abc import Iterable

from catalog.access import Scope, Token, Viewer
from catalog.digests import digest_of_text
from catalog.errors import Invalid, Unauthenticated, quoted
from catalog.times import now
from db import tokens
from db.store import Store
from resolvers.library import Library
from resolvers.oidc import Issuer

PREFIX = "kg_"
OPERATOR = "command line"


async def issue(store: Store, name: str, scopes: Iterable[Scope]) -> str:
    if not re.fullmatch(r"\S(.{0,98}\S)?", name) or not name.isprintable():
        raise Invalid(f"A token's name is 1 to 100 printable characters, not {quoted(name)}.")
    secret = PREFIX + secrets.token_urlsafe(32)
    granted = tuple(scope for scope in Scope if scope in set(scopes))
    token = Token(id=digest_of_text(secret), name=name, scopes=granted, created_at=now())
    await store.write(lambda changes: tokens.add(changes, token), OPERATOR)
    return secret


async def revoke(store: Store, name: str) -> None:
    await store.write(lambda changes: tokens.revoke(changes, name), OPERATOR)


async def authenticate(secret: str, library: Library, issuer: Issuer | None) -> Viewer:
    if issuer and not secret.startswith(PREFIX):
        return await issuer.verify(secret)
    token = await library.tokens.load(digest_of_text(secret))
    if token is None:
        raise Unauthenticated("The token is not one of this server's")
    if token.revoked_at:
        raise Unauthenticated("The token has been revoked")
    return token.holder
