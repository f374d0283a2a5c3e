"""Who is asking, which scopes their token has, and which projects it is held to."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from kernelgraph.catalog.common.digests import PREFIX, digest_of_text

# A viewer's id starts with one of these. It is plain only until `subjects.Mask` has hidden it.
_TOKEN, PLAIN, GITHUB, HIDDEN = "token:", "oidc:", "github:", "subject:"
# A hidden holder's key has the form of a digest, and these zeros tell it from a plain hash.
HIDDEN_KEY = PREFIX + "0" * 16
LONGEST_NAME = 100
OPERATOR = "command line"  # The log names this actor for a write that needed no token.


class Scope(StrEnum):
    ATTEST = "attest"
    PUBLISH = "publish"
    MODERATE = "moderate"
    RERUN = "rerun"
    READ = "read"
    ADMIN = "admin"


@dataclass(frozen=True)
class Viewer:
    # The id says where the viewer comes from, so that two people with one name stay apart.
    id: str
    name: str
    scopes: tuple[Scope, ...]
    projects: tuple[str, ...] | None = None  # None where the viewer is held to no projects
    # An issuer renews a token every few minutes, and its holder stays the same viewer.
    expires_at: datetime | None = field(default=None, compare=False)
    token: str | None = field(default=None, repr=False)  # its id, where it is one of our own
    sponsor: str | None = None  # the first held viewer among the makers of their token
    # The rest is looked up for each request, and concerns only people who have signed in.
    is_person: bool = False  # It is false where they use a token of ours.
    member_of: tuple[str, ...] = ()
    signed_up: bool = False  # Whether the server lets them attest and create projects.
    suspended: bool = False

    @classmethod
    def of_token(
        cls, name: str, scopes: tuple[Scope, ...], projects: tuple[str, ...] | None
    ) -> "Viewer":
        return cls(_TOKEN + name, name, scopes, projects)

    @classmethod
    def of_subject(
        cls, sub: str, name: str | None, scopes: tuple[Scope, ...], projects: tuple[str, ...] | None
    ) -> "Viewer":
        return cls(PLAIN + sub, (name or sub)[:LONGEST_NAME], scopes, projects)

    @classmethod
    def of_github(cls, host: str, number: int, login: str) -> "Viewer":
        """A login can pass to someone else, and a number cannot."""
        return cls(f"{GITHUB}{host}/{number}", login[:LONGEST_NAME], ())

    @classmethod
    def operator(cls) -> "Viewer":
        """Whoever runs a command on the database itself."""
        return cls(OPERATOR, OPERATOR, tuple(Scope))

    @property
    def is_operator(self) -> bool:
        return self.id == OPERATOR

    @property
    def account(self) -> str:
        """Whom their writes count for, so that a held admin gains nothing by making tokens."""
        return self.sponsor or self.id

    @property
    def public_name(self) -> str | None:
        """None for the operator, and where the issuer gave only a `sub`, which we do not show."""
        is_nameless = self.id.startswith(HIDDEN) and self.name == pseudonym(self.id)
        return None if is_nameless or self.is_operator else self.name

    @property
    def as_member(self) -> "Viewer":
        """A member may do what a token may that is held to their projects."""
        scopes = (*([Scope.ATTEST] if self.signed_up else []), Scope.PUBLISH, Scope.ADMIN)
        return replace(self, scopes=scopes, projects=self.member_of, expires_at=None)

    @property
    def has_powers(self) -> bool:
        """Whether their own token lets them do more than any visitor who has signed up."""
        return not {Scope.READ, Scope.ATTEST}.issuperset(self.scopes)

    @property
    def is_self_made(self) -> bool:
        """Whether they may be a stranger, or a token of one, to whom the operator gave nothing."""
        is_personal_token = self.token is not None and self.id.startswith(HIDDEN)
        return is_personal_token or (self.is_person and not self.has_powers)

    @property
    def has_quota(self) -> bool:
        return self.projects is not None or self.is_self_made

    @property
    def publishes_for(self) -> tuple[str, ...] | None:
        """The projects that their runs must belong to. None where they are held to none."""
        if not self.member_of or (self.projects is None and Scope.PUBLISH in self.scopes):
            return self.projects
        own = self.projects if self.projects and Scope.PUBLISH in self.scopes else ()
        return tuple(dict.fromkeys((*own, *self.member_of)))

    def has(self, scope: Scope | None) -> bool:
        """Moderating is power over what is another's, so a held viewer never has that in full."""
        return scope in self.scopes and (self.projects is None or scope is not Scope.MODERATE)


def token_name(holder: str | None) -> str | None:
    """The name in a viewer's id. Only one of our own tokens has one there."""
    return holder.removeprefix(_TOKEN) if holder and holder.startswith(_TOKEN) else None


def holder_key(holder: str) -> str:
    """What a run keeps of its publisher's id."""
    if holder.startswith(HIDDEN):
        return HIDDEN_KEY + holder.removeprefix(HIDDEN)
    return digest_of_text(holder)


def hidden_holder_of(key: str) -> str | None:
    """Undoes `holder_key`, which is possible only for a hidden holder."""
    return HIDDEN + key.removeprefix(HIDDEN_KEY) if key.startswith(HIDDEN_KEY) else None


def is_sub(name: str, sub: str) -> bool:
    """Issuers often give an e-mail address as both, and not always in the same case."""
    return name[:LONGEST_NAME].casefold() == sub[:LONGEST_NAME].casefold()


def pseudonym(hidden: str) -> str:
    return f"user {hidden[-8:]}"
