"""An import as it is stored, and the events of its life. The files themselves are never stored."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.review.moderation import ModerationAct, Retraction

PREFIX = "import:"


class ImportState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    INTERRUPTED = "interrupted"
    RETRACTED = "retracted"


@dataclass(frozen=True, kw_only=True)
class Import:
    id: str
    created_at: datetime
    sender: str  # the `holder_key` of whoever sent it
    by: str | None = None  # a name that may be shown
    # A keyed hash of the sender, the files and the flags, by which it is known when it comes again.
    fingerprint: str
    attempt: str | None = None  # a hash of the idempotency key that it last came with
    reached: ImportState = ImportState.RUNNING  # It stays as it is while the import is retracted.
    alive_at: datetime  # when its process last wrote
    progress: float = 0
    created: int = 0
    unchanged: int = 0
    refused: int = 0
    projects: tuple[str, ...] = ()  # the first hundred that its runs have
    gpus: tuple[str, ...] = ()  # likewise
    retraction: Retraction | None = None
    moderation: tuple[ModerationAct, ...] = ()

    @property
    def state(self) -> ImportState:
        return ImportState.RETRACTED if self.retraction else self.reached


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """The reply to an import, for a sender who could not wait for it. It has the import's id."""

    id: str
    at: datetime  # the import's `alive_at` when it ended
    expires_at: datetime
    reply_json: str


@dataclass(frozen=True, kw_only=True)
class ImportAdvanced(Event, kind="import_advanced"):
    """It has stored a batch, or has ended."""

    id: About


@dataclass(frozen=True, kw_only=True)
class ImportRetracted(Event, kind="import_retracted"):
    id: About
    reason: str
    runs: int


@dataclass(frozen=True, kw_only=True)
class ImportReinstated(Event, kind="import_reinstated"):
    id: About
    reason: str
    runs: int
