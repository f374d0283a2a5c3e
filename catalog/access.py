"""Who is asking, and which scopes their token has."""

from dataclasses import dataclass
from enum import StrEnum


class Scope(StrEnum):
    ATTEST = "attest"
    PUBLISH = "publish"
    MODERATE = "moderate"
    RERUN = "rerun"


@dataclass(frozen=True)
class Viewer:
    # The id starts with `token:` or `oidc:`, so that two people with one name stay apart.
    id: str
    name: str
    scopes: tuple[Scope, ...]
