"""Tables in Markdown, in which no text can become markup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from urllib.parse import quote

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.limits import cut_middle

# A comment on GitHub holds 65,536 characters. This leaves whoever posts it a few lines.
COMMENT_BYTES = 64_000
_LONGEST_TEXT = 600


@dataclass(frozen=True)
class Link:
    """Anywhere but in Markdown, it reads as its text."""

    text: str
    url: str | None

    def __str__(self) -> str:
        return self.text


def text(value: object) -> str:
    escaped = escapes.as_markdown(cut_middle(value, _LONGEST_TEXT))
    if isinstance(value, Link) and value.url and value.url.startswith(("http://", "https://")):
        label = escaped.replace("]", r"\]")
        return f"[{label}]({quote(value.url, safe=':/?#=&%@+,')})"
    return escaped


def size(lines: Iterable[str]) -> int:
    """In bytes, which are never fewer than characters, however those are counted."""
    return sum(len(line.encode()) + 1 for line in lines)


def table(
    headings: Sequence[str], rows: Sequence[Iterable[object]], room: int = COMMENT_BYTES
) -> Iterator[str]:
    """Its lines. It leaves out the rows that find no room, so put those that matter first."""
    room -= size(_more(len(rows)))
    for shown, row in enumerate(chain([headings, ["---"] * len(headings)], rows), -2):
        line = f"| {' | '.join(map(text, row))} |"
        if (room := room - size([line])) < 0:
            yield from _more(len(rows) - shown)
            return
        yield line


def _more(count: int) -> list[str]:
    return ["", f"… and {count:,} more. `--json` gives every row."]
