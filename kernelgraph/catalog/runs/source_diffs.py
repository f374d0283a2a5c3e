"""The unified diff of two source texts, in bounded time and size."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.catalog.common.limits import over_limit

# The work and the memory are one bit for each pair of lines, whatever the lines hold. RapidFuzz
# keeps Python's lock meanwhile, which at this size is a few hundredths of a second.
MOST_LINES = 10_000
MOST_CHARACTERS = 500_000
_MARK = "\ufeff"


class Side(NamedTuple):
    name: str
    text: str


class _Matcher(difflib.SequenceMatcher[str]):
    """difflib groups changes into hunks. Its own search for them can take cubic time."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        # RapidFuzz would take two lines with one hash to be equal, so each gets a number.
        numbers = {line: number for number, line in enumerate((*old, *new))}
        sides = ([numbers[line] for line in side] for side in (old, new))
        self._blocks = LCSseq.editops(*sides).as_matching_blocks()

    def get_matching_blocks(self) -> list[difflib.Match]:
        return [difflib.Match(block.a, block.b, block.size) for block in self._blocks]


def unified(old: Side, new: Side) -> str:
    """It is empty for equal texts. It is never cut short, since `patch` would apply the part."""
    if old.text == new.text:
        return ""
    heading = f"--- a/{_on_one_line(old.name)}\n+++ b/{_on_one_line(new.name)}\n"
    diff = heading + "".join(_hunks(_lines(old), _lines(new)))
    if len(diff) > MOST_CHARACTERS:
        raise LimitExceeded(f"The diff {over_limit(len(diff), 'characters', MOST_CHARACTERS)}")
    return diff


def plain(side: Side) -> Side:
    """With LF for every line end, and without a byte-order mark."""
    return side._replace(text=re.sub(r"\r\n?", "\n", side.text.removeprefix(_MARK)))


def unseen_difference(old: Side, new: Side) -> str | None:
    """Says how two texts differ in what `plain` takes away."""
    said = []
    first, second = _line_ends(old.text), _line_ends(new.text)
    if first and second and first != second:
        ends = [" and ".join(each) for each in (first, second)]
        said.append(f"The first file ends its lines with {ends[0]}, and the second with {ends[1]}.")
    elif len(first) > 1 and first == second and old.text != new.text:
        said.append(f"Both files mix the line ends {' and '.join(first)}.")
    if (is_first := old.text.startswith(_MARK)) != new.text.startswith(_MARK):
        said.append(f"Only the {'first' if is_first else 'second'} file has a byte-order mark.")
    return " ".join(said) or None


def _line_ends(text: str) -> list[str]:
    both = text.count("\r\n")
    counts = {"LF": text.count("\n") - both, "CRLF": both, "CR": text.count("\r") - both}
    return [name for name, count in counts.items() if count]


def _on_one_line(name: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in name)


def _lines(side: Side) -> list[str]:
    """`str.splitlines` would also split at a form feed, which `patch` does not."""
    count = side.text.count("\n") + (not side.text.endswith("\n"))
    if count > MOST_LINES:
        raise LimitExceeded(f"A file to compare {over_limit(count, 'lines', MOST_LINES)}")
    return io.StringIO(side.text, newline="\n").readlines()


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for steps in _Matcher(old, new).get_grouped_opcodes():
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = steps[0], steps[-1]
        yield f"@@ -{_range(old_first, old_last)} +{_range(new_first, new_last)} @@\n"
        for step, old_start, old_end, new_start, new_end in steps:
            if step == "equal":
                yield from _marked(" ", old[old_start:old_end])
            else:
                yield from _marked("-", old[old_start:old_end])
                yield from _marked("+", new[new_start:new_end])


def _range(start: int, end: int) -> str:
    return f"{start + 1},{end - start}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
