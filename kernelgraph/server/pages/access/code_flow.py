"""Signing in at the issuer: OpenID Connect's authorization code flow, with PKCE."""

import logging
import secrets
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any, NamedTuple, Self

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from pydantic import SecretStr

from kernelgraph.catalog.common.errors import Unauthenticated, Unavailable
from kernelgraph.catalog.common.limits import cut
from kernelgraph.resolvers.access.oidc import Claims, Grant, Issuer
from kernelgraph.server.settings import Settings

logger = logging.getLogger("kernelgraph")
CALLBACK = "/sign-in/callback"  # GitHub's ends in /github, so that neither gets the other's code.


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
        asked = {"nonce": attempt.nonce, "scope": self._scopes}
        if "offline_access" in self._scopes.split():
            asked["prompt"] = "consent"  # Without this, a strict issuer ignores that scope.
        async with self._client() as client:
            address, _ = client.create_authorization_url(
                endpoint, attempt.state, attempt.verifier, **asked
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

    def _client(self) -> AbstractAsyncContextManager[AsyncOAuth2Client]:
        settings = self._settings
        back = settings.public_url.rstrip("/") + CALLBACK
        return oauth_client(
            "The issuer", settings.oidc_client_id, settings.oidc_client_secret, back
        )


@asynccontextmanager
async def oauth_client(
    who: str, id: str | None, secret: SecretStr | None, redirect_uri: str, **options: Any
) -> AsyncIterator[AsyncOAuth2Client]:
    """`who` names the other side in errors."""
    try:
        async with AsyncOAuth2Client(
            id,
            secret.get_secret_value() if secret else None,
            redirect_uri=redirect_uri,
            code_challenge_method="S256",
            timeout=5,
            **options,
        ) as client:
            yield client
    except AuthlibBaseError as error:
        raise Unauthenticated(f"{who} refused: {cut(str(error))}") from None
    except (httpx2.HTTPError, ValueError) as error:
        logger.warning("%s cannot be reached for a sign-in: %r", who, error)
        raise Unavailable(f"{who} cannot be reached") from None
