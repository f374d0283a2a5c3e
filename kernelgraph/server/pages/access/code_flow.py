"""Signing in at the issuer: OpenID Connect's authorization code flow, with PKCE."""

import logging
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, Self

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client

from kernelgraph.catalog.common.errors import Unauthenticated, Unavailable
from kernelgraph.catalog.common.limits import cut
from kernelgraph.resolvers.access.oidc import Claims, Grant, Issuer
from kernelgraph.server.settings import Settings

logger = logging.getLogger("kernelgraph")
CALLBACK = "/sign-in/callback"


class Attempt(NamedTuple):
    """The secrets that tie the issuer's answer to the browser that asked for it."""

    state: str
    verifier: str
    nonce: str

    @classmethod
    def new(cls) -> Self:
        return cls(*(secrets.token_urlsafe(36) for _ in cls._fields))


class CodeFlow:
    def __init__(self, issuer: Issuer, settings: Settings) -> None:
        self._issuer, self._settings = issuer, settings

    async def address(self, attempt: Attempt) -> str:
        """Where the browser goes to sign in."""
        endpoint = await self._issuer.endpoint("authorization_endpoint")
        async with self._client() as client:
            address, _ = client.create_authorization_url(
                endpoint, attempt.state, attempt.verifier, nonce=attempt.nonce, scope=self._scopes
            )
        return address

    async def finish(self, attempt: Attempt, code: str) -> Grant:
        endpoint = await self._issuer.endpoint("token_endpoint")
        async with self._client() as client:
            answer = await client.fetch_token(
                endpoint, grant_type="authorization_code", code=code, code_verifier=attempt.verifier
            )
        claims = await self._claims(answer)
        if claims.get("nonce") != attempt.nonce:
            raise Unauthenticated("The issuer sent no ID token for this attempt to sign in")
        return Grant.of(claims, self._issuer.rules, answer.get("refresh_token"))

    async def renew(self, refresh_token: str) -> Grant:
        endpoint = await self._issuer.endpoint("token_endpoint")
        async with self._client() as client:
            answer = await client.refresh_token(endpoint, refresh_token)
        return Grant.of(await self._claims(answer), self._issuer.rules, answer.get("refresh_token"))

    @property
    def _scopes(self) -> str:
        rules = self._issuer.rules
        ours = rules.grants.values() if rules.scope_claim == "scope" else ()
        wanted = self._settings.oidc_sign_in_scopes or ["profile", *ours]
        return " ".join(dict.fromkeys(["openid", *wanted]))

    async def _claims(self, answer: Mapping[str, Any]) -> Claims:
        """Issuers put names in the ID token, and rights in either that or the access token."""
        claims: Claims = {}
        with suppress(Unauthenticated):  # An access token need not be for us, nor be a JWT.
            claims = await self._issuer.claims(answer.get("access_token", ""))
        if answer.get("id_token") or not claims:
            client_id = self._settings.oidc_client_id
            named = await self._issuer.claims(answer.get("id_token", ""), client_id)
            claims |= named | {"exp": min(named["exp"], (named | claims)["exp"])}
        return claims

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AsyncOAuth2Client]:
        secret = self._settings.oidc_client_secret
        try:
            async with AsyncOAuth2Client(
                self._settings.oidc_client_id,
                secret.get_secret_value() if secret else None,
                redirect_uri=self._settings.public_url.rstrip("/") + CALLBACK,
                code_challenge_method="S256",
                timeout=5,
            ) as client:
                yield client
        except AuthlibBaseError as error:
            raise Unauthenticated(f"The issuer refused: {cut(str(error))}") from None
        except (httpx2.HTTPError, ValueError) as error:
            logger.warning("Cannot get a token from %s: %r", self._settings.oidc_issuer, error)
            raise Unavailable("The issuer cannot be reached") from None
