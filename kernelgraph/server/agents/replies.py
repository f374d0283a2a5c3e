"""Keeps a reply short enough for an agent's context, whatever users have stored."""

from itertools import islice
from typing import Any

import orjson

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.catalog.common.limits import ELLIPSIS, cut
from kernelgraph.server.agents.tool import Json

MOST_CHARACTERS = 24_000
# Each step has the most items of a list, and the most characters of a text.
_STEPS = ((100, 8000), (50, 2000), (20, 1000), (10, 500), (5, 200))
_FEWEST_KEYS = 50  # An object with fewer has fixed fields, none of which is dropped.


def as_text(value: object) -> str:
    """As JSON, a stranger's text cannot leave its string and pass for ours."""
    return escapes.in_json(orjson.dumps(value).decode())


def bounded(reply: Json) -> Json:
    if len(as_text(reply)) <= MOST_CHARACTERS:
        return reply
    for items, characters in _STEPS:
        note = (
            f"The reply was too long, so lists end after {items} items, and texts after "
            f"{characters:,} characters. Each cut is marked {ELLIPSIS}"
        )
        shorter: Json = {"cut": note} | _trimmed(reply, items, characters)
        if len(as_text(shorter)) <= MOST_CHARACTERS:
            return shorter
    raise LimitExceeded(f"The reply has more than {MOST_CHARACTERS:,} characters. Ask for less.")


def start_of(text: str, room: int) -> str:
    """As much as fits in `room` characters of JSON, which may take six for one of the text's."""
    part = text[:room]
    while (size := len(as_text(part))) > room:
        part = part[: len(part) * room // size]
    return part if part == text else part[: part.rfind("\n") + 1] or part


def _trimmed(value: Any, items: int, characters: int) -> Any:
    if isinstance(value, str):
        return cut(value, characters)
    if isinstance(value, list):
        kept = [_trimmed(each, items, characters) for each in value[:items]]
        return kept + [f"{ELLIPSIS} {len(value) - items:,} more"] * (len(value) > items)
    if isinstance(value, dict):
        most = max(items, _FEWEST_KEYS)
        fields = {k: _trimmed(v, items, characters) for k, v in islice(value.items(), most)}
        return fields | ({ELLIPSIS: f"{len(value) - most:,} more"} if len(value) > most else {})
    return value
