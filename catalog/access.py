"""Who may write: scopes, the holder of a token, and the tokens that we issue."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Scope(StrEnum):
    ATTEST = "attest"
    PUBLISH = "publish"
    MODERATE = "moderate"
    RERUN = "rerun"


@dataclass(frozen=True)
class Viewer:
    id: str  # says who vouches for them too, so that two with one name stay apart
    name: str
    scopes: tuple[Scope, ...]


@dataclass(frozen=True, kw_only=True)
class Token:
    id: str  # the hash of its secret
    name: str
    scopes: tuple[Scope, ...]
    created_at: datetime
    revoked_at: datetime | None = None

    @property
    def holder(self) -> Viewer:
        return Viewer(f"token:{self.name}", self.name, self.scopes)
