"""A moderator's suspension of a project or a person."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from kernelgraph.catalog.common.events import About, Event


@dataclass(frozen=True, kw_only=True)
class Suspension:
    """It has the latest act: the suspension while it is `active`, and else the reinstatement."""

    id: str  # a project's slug, or a person's id
    of_person: bool
    active: bool
    at: datetime
    reason: str

    def merged_with(self, offered: Self) -> Self:
        """The later act stands, so an older export undoes nothing."""
        return offered if offered.at > self.at else self


@dataclass(frozen=True, kw_only=True)
class SuspensionChanged(Event, kind="suspension_changed"):
    subject: About
    active: bool
    reason: str
