"""Reads the parameters of a page's address, so that none is passed over without a word."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import unquote

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.finding.search.query import likely

_OF_EVERY_PAGE = ("after", "before", "event")
_TRACKING = re.compile(r"utm_\w+|fbclid|gclid|ref")  # Other sites add these to links.
_SWITCH = dict.fromkeys(("on", "true", "yes", "1"), True)
_SWITCH |= dict.fromkeys(("off", "false", "no", "0"), False)
_MOST_NAMED = 5


def unknown(given: Iterable[str], known: Collection[str]) -> list[str]:
    """A name that is nearly a known one is refused, since the page would lack that filter."""
    found = [n for n in given if n not in (*known, *_OF_EVERY_PAGE) and not _TRACKING.fullmatch(n)]
    for name in found[:_MOST_NAMED]:
        if len(name) > 2 and (meant := likely(re.sub(r"[_-]", "", name), known)):
            raise Invalid(f"This page takes no {quoted(name)}. Did you mean {meant[0]}?")
    return found[:_MOST_NAMED]


def group_ids(text: str) -> list[str]:
    """From ids, or the addresses of leaderboards, with spaces or commas between them."""
    words = re.findall(r"[^\s,]+", text)
    return [unquote(re.sub(r"^.*/groups/|/?[?#].*$", "", word)) for word in words]


def switch(text: str) -> bool:
    if text.lower() not in _SWITCH:
        raise Invalid(f"{quoted(text)} is neither true nor false")
    return _SWITCH[text.lower()]
