"""Withdrawing a run from the rankings, and undoing that."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Self

from kernelgraph.catalog.access.viewers import Scope, Viewer, token_name


class ModerationAction(StrEnum):
    RETRACTED = "retracted"
    SUPERSEDED = "superseded"
    REINSTATED = "reinstated"


@dataclass(frozen=True)
class ModerationAct:
    action: ModerationAction
    at: datetime
    reason: str
    by: str | None = None  # a name that may be shown
    by_owner: bool | None = None  # It is absent where a moderator or a source did it.

    def signed(self, viewer: Viewer) -> Self:
        return replace(self, by=viewer.public_name, by_owner=not viewer.has(Scope.MODERATE) or None)


@dataclass(frozen=True)
class Retraction:
    at: datetime
    reason: str
    actor: str | None = None
    # A token that is held to the run's project made it, or the sender of the run's import did.
    by_owner: bool = False
    with_import: bool = False  # It came with the undoing of the run's import, and ends with that.

    @property
    def act(self) -> ModerationAct:
        action = ModerationAction.RETRACTED
        return ModerationAct(action, self.at, self.reason, token_name(self.actor))


@dataclass(frozen=True)
class Supersession:
    at: datetime
    reason: str
    by: str
    actor: str | None = None

    @property
    def act(self) -> ModerationAct:
        action = ModerationAction.SUPERSEDED
        return ModerationAct(action, self.at, self.reason, token_name(self.actor))


def in_order(acts: Iterable[ModerationAct]) -> tuple[ModerationAct, ...]:
    """Oldest first. Of two accounts of one act, it keeps the first."""
    once: dict[object, ModerationAct] = {}
    for act in acts:
        once.setdefault((act.action, act.at), act)
    return tuple(sorted(once.values(), key=attrgetter("at")))
