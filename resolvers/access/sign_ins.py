"""Signing in and out. A sign-in lasts no longer than the token that it was made with."""

import asyncio
import base64
import hmac
import secrets
from dataclasses import replace
from datetime import timedelta
from weakref import WeakValueDictionary

from cryptography.fernet import Fernet

from kernelgraph.catalog.access.sign_ins import LONGEST_SIGN_IN, SignIn
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import RateLimited, Unauthenticated, Unavailable
from kernelgraph.catalog.common.times import now, to_instant
from kernelgraph.db.access import sign_ins
from kernelgraph.db.access.sign_ins import SIGN_INS
from kernelgraph.db.engine.write import Write
from kernelgraph.resolvers.access import people, tokens
from kernelgraph.resolvers.access.oidc import Grant
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private

NOUN = Noun(
    table=SIGN_INS,
    cache_share=0.005,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("Sign-ins are private."),
)
MOST_IN_AN_HOUR = 100
_ENDED = "Your sign-in has ended. Sign in again"
# An issuer may accept a refresh token only once, so the requests of one sign-in renew in turn.
_renewing: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


async def with_token(context: Context, token: str) -> str:
    """Gives the secret for the cookie."""
    if issuer := tokens.issuer_of(context, token):
        grant = Grant.of(await issuer.claims(token), issuer.rules)
        return await with_grant(context, grant, in_person=False)
    secret, id = secrets.token_urlsafe(32), digest_of_text(token)
    await _add(context, replace(_new(secret, await tokens.holder_of(context, id)), token=id))
    return secret


async def with_grant(context: Context, grant: Grant, *, in_person: bool = True) -> str:
    """A token that was pasted may be a CI job's, so it is not `in_person`."""
    secret, grant = secrets.token_urlsafe(32), await _hidden(context, grant)
    await _add(context, _granted(_new(secret, grant.viewer), grant, secret), in_person=in_person)
    return secret


async def _hidden(context: Context, grant: Grant) -> Grant:
    return replace(grant, viewer=await context.hidden(grant.viewer))


def _new(secret: str, viewer: Viewer) -> SignIn:
    at = now()
    return SignIn(
        id=digest_of_text(secret), viewer=viewer, created_at=at, expires_at=at + LONGEST_SIGN_IN
    )


def _granted(sign_in: SignIn, grant: Grant, secret: str) -> SignIn:
    sealed = grant.refresh_token and _cipher(secret).encrypt(grant.refresh_token.encode()).decode()
    until = to_instant(grant.until)
    return replace(sign_in, viewer=grant.viewer, renew_at=until, sealed_refresh_token=sealed)


def _cipher(secret: str) -> Fernet:
    """Only the cookie has this key, so a copy of the database gives away no refresh token."""
    return Fernet(base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"refresh", "sha256")))


async def _add(context: Context, new: SignIn, *, in_person: bool = False) -> None:
    async def work(write: Write) -> None:
        since = write.at - timedelta(hours=1)
        if await sign_ins.count_since(write, new.viewer.id, since) >= MOST_IN_AN_HOUR:
            raise RateLimited(f"One holder may sign in {MOST_IN_AN_HOUR} times in an hour")
        write.add(SIGN_INS, new)
        if in_person:
            await people.note(write, new.viewer)

    context.viewer = new.viewer
    await context.write(work, free=True)


async def end(context: Context, secret: str) -> None:
    async def work(write: Write) -> None:
        if (found := await write.one(SIGN_INS, digest_of_text(secret))) and not found.ended:
            write.put(SIGN_INS, replace(found, ended=True, sealed_refresh_token=None))

    await context.write(work, free=True)


async def viewer_of(context: Context, secret: str) -> Viewer:
    """Raises `Unauthenticated` where the sign-in has ended."""
    sign_in = await _current(context, secret)
    if sign_in.token:
        return await tokens.holder_of(context, sign_in.token)
    if _is_due(sign_in):
        async with _renewing.setdefault(sign_in.id, asyncio.Lock()):
            await context.follower.catch_up()
            if _is_due(sign_in := await _current(context, secret)):
                return await _renew(context, sign_in, secret)
    return sign_in.viewer


async def _current(context: Context, secret: str) -> SignIn:
    found = await context.shared_cache[SIGN_INS].load(digest_of_text(secret))
    if found is None or found.ended or found.expires_at <= now():
        raise Unauthenticated(_ENDED)
    return found


def _is_due(sign_in: SignIn) -> bool:
    return sign_in.renew_at is not None and sign_in.renew_at <= now()


async def _renew(context: Context, due: SignIn, secret: str) -> Viewer:
    """This is how we learn that the issuer has revoked a sign-in, or changed its rights."""
    if not (context.options.renew and due.sealed_refresh_token):
        raise Unauthenticated(_ENDED)
    refresh_token = _cipher(secret).decrypt(due.sealed_refresh_token).decode()
    try:
        grant = await _hidden(context, await context.options.renew(refresh_token))
        renewed = _granted(due, grant, secret) if grant.viewer.id == due.viewer.id else None
    except Unauthenticated:
        renewed = None
    except Unavailable as error:
        raise Unauthenticated(f"Your sign-in cannot be renewed for now. {error}") from None

    async def work(write: Write) -> None:
        stored = await write.one(SIGN_INS, due.id)
        # Another server may have renewed it meanwhile, and so have used up the refresh token.
        if stored and not stored.ended and (renewed or stored == due):
            write.put(SIGN_INS, renewed or replace(due, sealed_refresh_token=None))

    await context.write(work, free=True)
    current = await _current(context, secret)
    if current.sealed_refresh_token is None and _is_due(current):
        raise Unauthenticated(_ENDED)
    return current.viewer
