"""Hides OpenID subjects. A `sub` is often an e-mail address, so it is never stored or shown.

A keyed hash stands for it. That is taken over the plain hash of the holder's id, since earlier
databases and exports have only that plain hash for a run's publisher.
"""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from kernelgraph.catalog.access.viewers import (
    GITHUB,
    HIDDEN,
    PLAIN,
    Viewer,
    hidden_holder_of,
    holder_key,
    is_sub,
    pseudonym,
)

SHORTEST_SECRET = 32


def is_plain(holder: str | None) -> bool:
    return holder is not None and holder.startswith(PLAIN)


def is_plain_key(key: str | None, published_by: str | None) -> bool:
    """Whether a run's `publisher` is a subject's plain hash. A token's follows from its name."""
    if key is None or hidden_holder_of(key):
        return False
    return key != holder_key(Viewer.of_token(published_by or "", (), None).id)


def is_secret_name(name: str | None, key: str | None, holders: Iterable[str | None]) -> bool:
    """Whether a name on a run is the `sub` of its publisher, or of one of these holders.

    Format 6 showed such a name if it differed from the `sub` in letter case.
    """
    subs = (each.removeprefix(PLAIN) for each in holders if each and is_plain(each))
    return name is not None and (
        key == holder_key(PLAIN + name.lower()) or any(is_sub(name, sub) for sub in subs)
    )


@dataclass(frozen=True)
class Mask:
    """Each method leaves alone what names no subject, or has been hidden already."""

    secret: str = field(repr=False)

    def holder(self, holder: str) -> str:
        is_exposed = holder.startswith((PLAIN, GITHUB))
        return self._of_plain_key(holder_key(holder)) if is_exposed else holder

    def publisher(self, key: str, published_by: str | None) -> str:
        return holder_key(self._of_plain_key(key)) if is_plain_key(key, published_by) else key

    def name(self, holder: str, name: str) -> str:
        """The name to show for a holder, who has a pseudonym if their only name is the `sub`."""
        is_secret = is_plain(holder) and is_sub(name, holder.removeprefix(PLAIN))
        return pseudonym(self.holder(holder)) if is_secret else name

    def viewer(self, viewer: Viewer) -> Viewer:
        return replace(viewer, id=self.holder(viewer.id), name=self.name(viewer.id, viewer.name))

    def made(self, hidden: str) -> bool:
        """Whether a hidden holder's id was made with this secret."""
        return hidden.startswith(self._start)

    @property
    def _start(self) -> str:
        return HIDDEN + self._hash("")[:8]

    def _of_plain_key(self, key: str) -> str:
        return self._start + self._hash(key)[:40]

    def _hash(self, text: str) -> str:
        return hmac.digest(self.secret.encode(), text.encode(), "sha256").hex()
