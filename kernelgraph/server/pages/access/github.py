"""Signing in with GitHub, which speaks plain OAuth 2. Its token is used once, and not kept."""

from contextlib import AbstractAsyncContextManager
from urllib.parse import urlsplit

from authlib.integrations.httpx_client import AsyncOAuth2Client
from pydantic import BaseModel

from kernelgraph.catalog.access.sign_ins import LONGEST_SIGN_IN
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.times import now
from kernelgraph.resolvers.access.oidc import Grant
from kernelgraph.server.pages.access.code_flow import CALLBACK, Attempt, oauth_client
from kernelgraph.server.settings import Settings

GITHUB_CALLBACK = f"{CALLBACK}/github"


class _User(BaseModel, defer_build=True):
    id: int
    login: str


def api_of(url: str) -> str:
    """GitHub's own hosts have their API on a subdomain, and an Enterprise Server under a path."""
    host = urlsplit(url).hostname or ""
    is_hosted = host == "github.com" or host.endswith(".ghe.com")
    return f"https://api.{host}" if is_hosted else f"{url}/api/v3"


class GitHubFlow:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._url = settings, settings.github_url.rstrip("/")

    async def address(self, attempt: Attempt) -> str:
        """It asks for no scope, so the token can read only what is public."""
        async with self._client() as client:
            address, _ = client.create_authorization_url(
                f"{self._url}/login/oauth/authorize", attempt.state, attempt.verifier
            )
        return address

    async def finish(self, attempt: Attempt, code: str) -> Grant:
        async with self._client() as client:
            await client.fetch_token(
                f"{self._url}/login/oauth/access_token",
                grant_type="authorization_code",
                code=code,
                code_verifier=attempt.verifier,
            )
            reply = await client.get(f"{api_of(self._url)}/user")
            user = _User.model_validate_json(reply.raise_for_status().content)
        viewer = Viewer.of_github(urlsplit(self._url).hostname or "", user.id, user.login)
        return Grant(viewer, now() + LONGEST_SIGN_IN)

    def _client(self) -> AbstractAsyncContextManager[AsyncOAuth2Client]:
        settings = self._settings
        return oauth_client(
            "GitHub",
            settings.github_client_id,
            settings.github_client_secret,
            settings.public_url.rstrip("/") + GITHUB_CALLBACK,
            token_endpoint_auth_method="client_secret_post",
        )
