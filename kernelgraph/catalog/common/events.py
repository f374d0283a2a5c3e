"""Events: what the log holds, for the audit trail and for subscribers.

Each kind of event is a class, which lives with its noun.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, TypeAlias

from kernelgraph.catalog.common.documents import stored_as

# The log keeps what an event is about under one name, whatever its kind.
About: TypeAlias = Annotated[str, stored_as("subject")]


@dataclass(frozen=True, kw_only=True)
class Event:
    kind: ClassVar[str]
    by_kind: ClassVar[dict[str, type["Event"]]] = {}

    def __init_subclass__(cls, kind: str) -> None:
        if kind in Event.by_kind:
            raise TypeError(f"{Event.by_kind[kind].__name__} already has the kind {kind!r}")
        cls.kind, Event.by_kind[kind] = kind, cls


@dataclass(frozen=True, kw_only=True)
class WriteBegan(Event, kind="write"):
    """The first event of every write."""


@dataclass(frozen=True, kw_only=True)
class UnknownEvent(Event, kind="unknown"):
    """Stands in for an event that this version cannot read, such as one from a later version."""
