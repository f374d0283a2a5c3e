"""A person who has signed in, the projects that they are a member of, and invitations to those."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from kernelgraph.catalog.common.events import About, Event


@dataclass(frozen=True, kw_only=True)
class Person:
    id: str  # the same as their viewer's
    name: str
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class Membership:
    id: str
    project: str
    person: str
    name: str  # An export has no people, so it is here too, until they leave.
    changed_at: datetime  # when they last joined or left
    founder: bool = False  # It stays after they leave, since a person may create only a few.
    ended: bool = False

    def merged_with(self, offered: Self) -> Self:
        """The later act stands, so an older export brings no removed member back."""
        return offered if offered.changed_at > self.changed_at else self


def membership_id(project: str, person: str) -> str:
    return f"{project} {person}"


@dataclass(frozen=True, kw_only=True)
class Invitation:
    id: str  # the hash of its secret
    project: str
    inviter: str  # a viewer's id
    token: str | None = None  # the id of the token that a moderator made it with
    expires_at: datetime
    ended: bool = False  # It has been accepted, or its inviter has left the project.

    def is_open(self, at: datetime) -> bool:
        return not self.ended and at < self.expires_at


@dataclass(frozen=True, kw_only=True)
class MemberJoined(Event, kind="member_joined"):
    project: About
    person: str


@dataclass(frozen=True, kw_only=True)
class MemberRemoved(Event, kind="member_removed"):
    project: About
    person: str
