"""Who is asking, which scopes their token has, and which projects it is held to."""

from dataclasses import dataclass
from enum import StrEnum

from catalog.digests import digest_of_text

_TOKEN, _OIDC = "token:", "oidc:"
LONGEST_NAME = 100


class Scope(StrEnum):
    ATTEST = "attest"
    PUBLISH = "publish"
    MODERATE = "moderate"
    RERUN = "rerun"
    READ = "read"


@dataclass(frozen=True)
class Viewer:
    # The id starts with `token:` or `oidc:`, so that two people with one name stay apart.
    id: str
    name: str
    scopes: tuple[Scope, ...]
    projects: tuple[str, ...] | None = None  # None where the viewer is held to no projects

    @classmethod
    def of_token(
        cls, name: str, scopes: tuple[Scope, ...], projects: tuple[str, ...] | None
    ) -> "Viewer":
        return cls(_TOKEN + name, name, scopes, projects)

    @classmethod
    def of_subject(
        cls, sub: str, name: str | None, scopes: tuple[Scope, ...], projects: tuple[str, ...] | None
    ) -> "Viewer":
        return cls(_OIDC + sub, (name or sub)[:LONGEST_NAME], scopes, projects)

    @property
    def public_name(self) -> str | None:
        """None where the issuer gave no name but the `sub`, which is not ours to show."""
        return None if self.id[: len(_OIDC) + LONGEST_NAME] == _OIDC + self.name else self.name

    def has(self, scope: Scope | None) -> bool:
        """Moderating is power over what is another's, so a held viewer never has that in full."""
        return scope in self.scopes and (self.projects is None or scope is not Scope.MODERATE)


def token_name(holder: str | None) -> str | None:
    """The name in a viewer's id. Only one of our own tokens has one there."""
    return holder.removeprefix(_TOKEN) if holder and holder.startswith(_TOKEN) else None


def holder_key(holder: str) -> str:
    """Stands for a viewer's id where that would be published, since it may hold a `sub`."""
    return digest_of_text(holder)
