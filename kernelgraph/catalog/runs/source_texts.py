"""A source text: what one file of a kernel's code holds.

Its id is its digest. It is the code of each implementation whose `contentDigest` is that id, so
nothing links the two, and either may be stored first.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from pydantic import AwareDatetime

from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.events import About, Event
from kernelgraph.catalog.common.limits import over_limit
from kernelgraph.catalog.common.times import START_OF_TIME
from kernelgraph.catalog.runs.manifests.base import Digest

MOST_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class SourceText:
    id: str
    text: str = field(repr=False)

    @classmethod
    def of(cls, text: str, stated_digest: str | None = None) -> Self:
        """Line ends and a byte-order mark are kept, so the digest is what `sha256sum` gives."""
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            raise Invalid("the text is not valid Unicode") from None
        if size > MOST_BYTES:
            raise Invalid(f"the text {over_limit(size, 'bytes', MOST_BYTES)}")
        if not text:
            raise Invalid("the text is empty")
        if "\0" in text:
            raise Invalid("the text has a NUL byte, so it is binary or UTF-16. Save it as UTF-8")
        digest = digest_of_text(text)
        if stated_digest not in (None, digest):
            raise Invalid(f"the text's digest is {digest}, and not {stated_digest}")
        return cls(id=digest, text=text)


@dataclass(frozen=True, kw_only=True)
class RemovedText:
    """It takes an erased text's place, so the text counts as stored and is not added again."""

    id: Digest
    removed_at: AwareDatetime


@dataclass(frozen=True, kw_only=True)
class BorrowedText:
    """A text that was stored before any implementation stated it, and that a held token then did.

    Anyone can state a digest, so that gives the token's project no right to remove the text.
    """

    id: Digest


@dataclass(frozen=True)
class Sending:
    project: str  # It is empty where the text came for an implementation that has no project.
    at: datetime
    may_read: bool = False  # Whether this shows that the project itself had the text.
    unclear: bool = False  # It came for this project or for another that states its digest.


@dataclass(frozen=True, kw_only=True)
class TextSenders:
    """The projects for which a text's bytes were sent. Anyone can state its digest."""

    id: Digest
    first_at: datetime = START_OF_TIME  # The default is for a text from an export or an upgrade.
    is_first_held: bool = False  # Whether a member or a held token sent it first.
    sendings: tuple[Sending, ...] = ()  # oldest first

    @property
    def projects(self) -> set[str]:
        return {each.project for each in self.sendings}

    @property
    def readers(self) -> frozenset[str]:
        return frozenset(each.project for each in self.sendings if each.may_read)

    def is_public(self, entered_at: Mapping[str, datetime]) -> bool:
        """It is public while no sender has entered it, or where another project had it first.

        A text with no sendings is not public, since its entry may be still to come.
        """
        claims = [
            max(e.at, entered_at[e.project]) for e in self.sendings if e.project in entered_at
        ]
        if not claims:
            return bool(self.sendings)
        others = (e for e in self.sendings if not (e.unclear or e.project in entered_at))
        first_claim = min(claims)
        return any(each.at < first_claim for each in others)


@dataclass(frozen=True, kw_only=True)
class SourceTextRemoved(Event, kind="source_text_removed"):
    text: About
    reason: str


@dataclass(frozen=True, kw_only=True)
class SourceTextPutBack(Event, kind="source_text_put_back"):
    text: About
    reason: str
