"""A bearer token that this installation has issued."""

from dataclasses import dataclass
from datetime import datetime

from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.events import About, Event


@dataclass(frozen=True, kw_only=True)
class Token:
    id: str  # the hash of its secret
    name: str
    scopes: tuple[Scope, ...]
    created_at: datetime
    revoked_at: datetime | None = None
    projects: tuple[str, ...] | None = None

    @property
    def holder(self) -> Viewer:
        return Viewer.of_token(self.name, self.scopes, self.projects)


@dataclass(frozen=True, kw_only=True)
class TokenCreated(Event, kind="token_created"):
    name: About


@dataclass(frozen=True, kw_only=True)
class TokenRevoked(Event, kind="token_revoked"):
    name: About
