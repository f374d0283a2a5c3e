"""The declaration of a stored noun. Its cache, node look-up, privacy and export follow from it."""

from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic

from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.db.engine.table import R, Table
from kernelgraph.db.engine.view import View


@dataclass(frozen=True)
class Public:
    """Anyone may read these documents."""


@dataclass(frozen=True)
class Private(Generic[R]):
    """Only the holders of a scope may read these documents. With `to=None`, nobody may."""

    to: Scope | None
    when: Callable[[R], bool] | None = (
        None  # With this, only the documents that meet it are private.
    )


@dataclass(frozen=True)
class NotExported:
    why: str


@dataclass(frozen=True)
class PlainRows:
    """An export has a row for each document, with all of its fields. Import reads those back."""


@dataclass(frozen=True)
class CustomRows(Generic[R]):
    """An export has rows of a fixed form, which sources/formats/export writes and reads."""

    lines: Callable[[View, AsyncIterator[list[R]]], AsyncIterator[bytes]]
    order: tuple[str, ...] = ()  # the fields that come before the id


def rows_by(write: Callable[[R], Iterable[bytes]], order: tuple[str, ...] = ()) -> CustomRows[R]:
    """For a noun whose rows need nothing but the document."""

    async def lines(view: View, chunks: AsyncIterator[list[R]]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            yield b"".join(line for document in chunk for line in write(document))

    return CustomRows(lines, order)


@dataclass(frozen=True, kw_only=True, eq=False)
class Noun(Generic[R]):
    """No part has a default, so that leaving one out fails as soon as the module is imported."""

    table: Table[R]
    cache_share: float  # the share of KERNELGRAPH_RECORD_CACHE that its documents may fill
    node_prefix: str | None  # what its ids for `node(id:)` start with, or None if it is no node
    privacy: Public | Private[R]
    export: PlainRows | CustomRows[R] | NotExported

    def __post_init__(self) -> None:
        if self.wholly_private and not isinstance(self.export, NotExported):
            raise TypeError(f"The {self.table.name} are private, and exports get published")

    @property
    def wholly_private(self) -> bool:
        return isinstance(self.privacy, Private) and self.privacy.when is None

    def is_visible(self, document: R, viewer: Viewer | None) -> bool:
        privacy = self.privacy
        if isinstance(privacy, Public) or (privacy.when and not privacy.when(document)):
            return True
        return viewer is not None and viewer.has(privacy.to)


AnyNoun = Noun[Any]
