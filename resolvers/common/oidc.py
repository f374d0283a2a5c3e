"""Tokens from an OpenID Connect issuer."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping
from typing import Any

import httpx
import jwt

from catalog.access import Scope, Viewer
from catalog.errors import Unauthenticated

logger = logging.getLogger("kernelgraph")
# Only asymmetric algorithms are allowed, since with HS256 the public key would be enough to sign.
_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"]
_KEYS_LAST_SECONDS = 300
_RETRY_SECONDS = 1
_NAME_CLAIMS = ("preferred_username", "name", "sub")


class Issuer:
    def __init__(self, url: str, audience: str, claim: str, grants: Mapping[Scope, str]) -> None:
        """A token has a scope where its `claim` holds the value that `grants` gives for it."""
        self._url, self._audience, self._claim, self._grants = url, audience, claim, grants
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> Viewer:
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise jwt.InvalidAlgorithmError("its algorithm is not allowed")
            key = await self._key(header.get("kid"))
            claims = jwt.decode(
                token,
                jwt.PyJWK(key, key.get("alg") or header["alg"]),
                algorithms=_ALGORITHMS,
                issuer=self._url,
                audience=self._audience,
                options={"require": ["exp", "iss", "aud", "sub"]},
            )
        except (jwt.PyJWTError, ValueError, TypeError) as error:
            raise Unauthenticated(f"The token is not valid: {error}") from None
        held = self._held(claims)
        name = next(str(claims[each]) for each in _NAME_CLAIMS if claims.get(each) is not None)
        scopes = tuple(scope for scope, value in self._grants.items() if value in held)
        return Viewer(f"oidc:{claims['sub']}", name[:100], scopes)

    def _held(self, claims: dict[str, Any]) -> list[Any]:
        value: Any = claims.get(self._claim)
        if value is None:
            value = claims
            for part in self._claim.split("."):
                value = value.get(part) if isinstance(value, dict) else None
        return value.split() if isinstance(value, str) else value if isinstance(value, list) else []

    async def _key(self, id: str | None) -> dict[str, Any]:
        def known() -> list[dict[str, Any]]:
            return [key for key in self._keys if id in (None, key.get("kid"))]

        if not known() or time.monotonic() - self._fetched_at > _KEYS_LAST_SECONDS:
            async with self._fetching:
                # We fetch at most once a second, or tokens with made-up key ids could flood it.
                if time.monotonic() - self._tried_at > _RETRY_SECONDS:
                    await self._fetch_keys()
        if not known():
            reached = self._fetched_at == self._tried_at
            cause = "has no such signing key" if reached else "cannot be reached for its keys"
            raise Unauthenticated(f"The token cannot be checked: the issuer {cause}")
        return known()[0]

    async def _fetch_keys(self) -> None:
        try:
            async with httpx.AsyncClient(timeout=3) as client:
                discovery = f"{self._url.rstrip('/')}/.well-known/openid-configuration"
                address = (await client.get(discovery)).raise_for_status().json()["jwks_uri"]
                keys = (await client.get(address)).raise_for_status().json()["keys"]
            self._keys = [key for key in keys if key.get("use", "sig") == "sig"]
            self._fetched_at = self._tried_at = time.monotonic()
        except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            logger.warning("Cannot fetch the keys of %s: %r", self._url, error)
            self._tried_at = time.monotonic()
