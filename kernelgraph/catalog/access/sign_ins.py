"""A sign-in: what a browser's cookie stands for."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from kernelgraph.catalog.access.viewers import Viewer

LONGEST_SIGN_IN = timedelta(days=14)


@dataclass(frozen=True, kw_only=True)
class SignIn:
    id: str  # the hash of the cookie's secret
    viewer: Viewer
    created_at: datetime
    expires_at: datetime
    ended: bool = False
    token: str | None = None  # the id of our own token, where it was made with one
    # At this time the issuer must vouch for the viewer again, which takes the refresh token.
    renew_at: datetime | None = None
    sealed_refresh_token: str | None = field(default=None, repr=False)
