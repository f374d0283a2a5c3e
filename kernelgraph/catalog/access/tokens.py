"""A bearer token that this installation has issued."""

from dataclasses import dataclass, replace
from datetime import datetime

from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.times import format_instant


@dataclass(frozen=True, kw_only=True)
class Token:
    id: str  # the hash of its secret
    name: str
    scopes: tuple[Scope, ...]
    created_at: datetime
    revoked_at: datetime | None = None
    projects: tuple[str, ...] | None = None
    expires_at: datetime | None = None
    maker: str | None = None  # the id of the viewer who made it through the API
    sponsor: str | None = None  # as in `Viewer`
    # A person made it for their projects. It acts as them, so more tokens give no more voices.
    personal: bool | None = None

    @property
    def holder(self) -> Viewer:
        viewer = Viewer.of_token(self.name, self.scopes, self.projects)
        id = self.sponsor if self.personal and self.sponsor else viewer.id
        return replace(
            viewer, id=id, expires_at=self.expires_at, token=self.id, sponsor=self.sponsor
        )

    def why_ended(self, at: datetime) -> str | None:
        """None while it works."""
        if self.revoked_at:
            return "The token has been revoked"
        if self.expires_at and self.expires_at <= at:
            return f"The token expired at {format_instant(self.expires_at)}"
        return None


@dataclass(frozen=True, kw_only=True)
class TokenCreated(Event, kind="token_created"):
    name: About


@dataclass(frozen=True, kw_only=True)
class TokenRevoked(Event, kind="token_revoked"):
    name: About
