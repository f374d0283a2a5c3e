"""Tokens from an OpenID Connect issuer."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import httpx2
import jwt

from kernelgraph.catalog.access.projects import is_project_slug
from kernelgraph.catalog.access.sign_ins import LONGEST_SIGN_IN
from kernelgraph.catalog.access.viewers import Scope, Viewer, is_sub
from kernelgraph.catalog.common.errors import Unauthenticated, Unavailable
from kernelgraph.catalog.common.times import END_OF_TIME, to_instant

logger = logging.getLogger("kernelgraph")
Claims = dict[str, Any]
# Only asymmetric algorithms are allowed, since with HS256 the public key would be enough to sign.
_ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
_CLOCK_SKEW_SECONDS = 60
_KEYS_LAST_SECONDS = 300
_RETRY_SECONDS = 1
# Many issuers say `admin` of people who run something else, so only the operator grants that.
DEFAULT_GRANTS: dict[Scope, str] = {each: each.value for each in Scope if each is not Scope.ADMIN}


@dataclass(frozen=True)
class ClaimRules:
    """How a token's claims make a viewer."""

    # A token has a scope where `scope_claim` holds the value that `grants` gives for that scope.
    scope_claim: str = "scope"
    grants: Mapping[Scope, str] = field(default_factory=DEFAULT_GRANTS.copy)
    name_claims: Sequence[str] = ("preferred_username", "name")
    # Its values are slugs, unless `projects` gives the slug for each value.
    project_claim: str | None = None
    projects: Mapping[str, str] = field(default_factory=dict)

    def viewer(self, claims: Claims) -> Viewer:
        """Its id holds the `sub`, so it must go through `subjects.Mask` before it is used."""
        granted = _values(claims, self.scope_claim)
        scopes = [scope for scope, value in self.grants.items() if self._is_among(value, granted)]
        projects = None
        if self.project_claim and (values := _values(claims, self.project_claim)):
            slugs = [self.projects.get(each, "") for each in values] if self.projects else values
            projects = tuple(dict.fromkeys(filter(is_project_slug, slugs)))
        elif self.project_claim:
            # A token must not become a trusted importer's by lacking a claim.
            scopes = [scope for scope in scopes if scope is not Scope.PUBLISH]
        names = (str(name) for each in self.name_claims if (name := _claim(claims, each)))
        shown = next((name for name in names if not is_sub(name, claims["sub"])), None)
        viewer = Viewer.of_subject(claims["sub"], shown, tuple(scopes), projects)
        return replace(viewer, expires_at=_expiry(claims))

    def _is_among(self, value: str, claimed: list[str]) -> bool:
        """In a `sub`, `*` is any text without a colon, since GitHub names a repository two ways."""
        if self.scope_claim != "sub":
            return value in claimed
        pattern = "[^:]+".join(map(re.escape, value.split("*")))
        return any(re.fullmatch(pattern, each) for each in claimed)


def _expiry(claims: Claims) -> datetime | None:
    seconds = float(claims.get("exp", math.inf))
    is_a_time = seconds < END_OF_TIME.timestamp()
    return to_instant(datetime.fromtimestamp(seconds, UTC)) if is_a_time else None


def _claim(claims: Claims, name: str) -> Any:
    """A name with dots may be a path, as in `realm_access.roles`."""
    value: Any = claims.get(name)
    if value is None:
        value = claims
        for part in name.split("."):
            value = value.get(part) if isinstance(value, dict) else None
    return value


def _values(claims: Claims, name: str) -> list[str]:
    value = _claim(claims, name)
    if isinstance(value, list):
        return [each for each in value if isinstance(each, str)]
    return value.split() if isinstance(value, str) else []


@dataclass(frozen=True)
class Grant:
    """What the issuer has said of a person who signed in, and until when that holds."""

    viewer: Viewer
    until: datetime
    refresh_token: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, claims: Claims, rules: ClaimRules, refresh_token: str | None = None) -> "Grant":
        seconds = min(float(claims["exp"]), time.time() + LONGEST_SIGN_IN.total_seconds())
        return cls(rules.viewer(claims), datetime.fromtimestamp(seconds, UTC), refresh_token)


class Issuer:
    def __init__(self, url: str, audience: str, rules: ClaimRules) -> None:
        self._url, self._audience, self.rules = url, audience, rules
        self._discovery: dict[str, Any] = {}
        self._keys: list[dict[str, Any]] = []
        self._fetched_at = self._tried_at = -math.inf
        self._fetching = asyncio.Lock()

    async def verify(self, token: str) -> Viewer:
        return self.rules.viewer(await self.claims(token))

    async def claims(self, token: str, audience: str | None = None) -> Claims:
        """Raises unless the token is valid. It is for the API, unless `audience` says otherwise."""
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in _ALGORITHMS:
                raise jwt.InvalidAlgorithmError("its algorithm is not allowed")
            key = await self._key(header.get("kid"))
            return jwt.decode(
                token,
                jwt.PyJWK(key, key.get("alg") or header["alg"]),
                algorithms=_ALGORITHMS,
                issuer=self._url,
                audience=audience or self._audience,
                leeway=_CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud", "sub"]},
            )
        except (jwt.PyJWTError, ValueError, TypeError) as error:
            raise Unauthenticated(f"The token is not valid: {error}") from None

    async def endpoint(self, name: str) -> str:
        """An address from the issuer's discovery document, which is fetched with its keys."""
        with suppress(Unauthenticated):
            await self._key(None)
        if not isinstance(address := self._discovery.get(name), str):
            cause = f"has no {name}" if self._discovery else "cannot be reached. The log says why"
            raise Unavailable(f"The issuer {cause}")
        return address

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
            async with httpx2.AsyncClient(timeout=3) as client:
                address = f"{self._url.rstrip('/')}/.well-known/openid-configuration"
                discovery = (await client.get(address)).raise_for_status().json()
                keys = (await client.get(discovery["jwks_uri"])).raise_for_status().json()["keys"]
            self._discovery = discovery
            self._keys = [key for key in keys if key.get("use", "sig") == "sig"]
            self._fetched_at = self._tried_at = time.monotonic()
        except (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError) as error:
            logger.warning("Cannot fetch the keys of %s: %r", self._url, error)
            self._tried_at = time.monotonic()
