"""Tables in Markdown, in which no text can become markup."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.common.limits import cut_middle

# A check has up to two tables, and a comment on GitHub holds 65,536 characters.
_LONGEST_TABLE = 30_000


def text(value: object) -> str:
    return escapes.as_markdown(cut_middle(value))


def table(headings: Sequence[str], rows: Sequence[Iterable[object]]) -> Iterator[str]:
    """Its lines. It leaves out the last rows of a long table, so put those that matter first."""
    room = _LONGEST_TABLE
    for shown, row in enumerate(chain([headings, ["---"] * len(headings)], rows), -2):
        line = f"| {' | '.join(map(text, row))} |"
        if (room := room - len(line) - 1) < 0:
            yield from ("", f"… and {len(rows) - shown:,} more. `--json` gives every row.")
            return
        yield line
