"""A message as JSON, or as Slack's or Discord's text, in which a name can mention nobody."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.times import format_instant
from kernelgraph.catalog.history.webhooks import Dialect

MOST_LINES = 10
_DISCORD_CHARACTERS = 1900  # Discord refuses more than 2,000.
_NO_PREVIEWS = 4
_LONGEST_PART = 200
_LONGEST_URL = 400
# A space without width goes after an @, and into whatever a chat would make a link of.
_LIVE = re.compile(r"@|:(?=//)")
_DISCORD_MARKUP = re.compile(r"[\\*_~`|<>\[\]()#]")
_SLACK_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@dataclass(frozen=True)
class Link:
    text: str
    url: str | None


Line = Sequence[str | Link]


@dataclass(frozen=True)
class Message:
    id: str
    type: str
    at: datetime
    data: dict[str, Any]
    heading: Line
    lines: Sequence[Line] = ()


def body_of(message: Message, dialect: Dialect) -> dict[str, Any]:
    match dialect:
        case Dialect.STANDARD:
            at = format_instant(message.at)
            return {"type": message.type, "timestamp": at, "data": message.data}
        case Dialect.SLACK:
            return {"text": _text(message, _for_slack), "parse": "none", "unfurl_links": False}
        case Dialect.DISCORD:
            content = _text(message, _for_discord, _DISCORD_CHARACTERS)
            return {"content": content, "allowed_mentions": {"parse": []}, "flags": _NO_PREVIEWS}


def _text(message: Message, write: Callable[[str, str | None], str], room: int = 30_000) -> str:
    def written(line: Line) -> str:
        links = (Link(part, None) if isinstance(part, str) else part for part in line)
        return "".join(write(_inert(each.text), _address(each.url)) for each in links)

    text, shown = written(message.heading)[:room], 0
    for line in map(written, message.lines[:MOST_LINES]):
        if len(text) + len(line) > room:
            break
        text, shown = f"{text}\n• {line}", shown + 1
    more = len(message.lines) - shown
    return f"{text}\n… and {more:,} more" if more else text


def _inert(text: str) -> str:
    return _LIVE.sub("\\g<0>\u200b", cut(escapes.as_line(text), _LONGEST_PART))


def _address(url: str | None) -> str | None:
    """A commit's address is a publisher's text too, so nothing in it may end the link."""
    safe = url and quote(url, safe=":/%")
    return safe if safe and len(safe) <= _LONGEST_URL else None


def _for_slack(text: str, url: str | None) -> str:
    text = text.translate(_SLACK_ENTITIES)
    return f"<{url}|{text}>" if url else text


def _for_discord(text: str, url: str | None) -> str:
    text = _DISCORD_MARKUP.sub(r"\\\g<0>", text)
    return f"[{text}]({url})" if url else text
