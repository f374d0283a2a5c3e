"""An input file, which a reader may take as lines, as JSON lines or as whole documents."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from catalog.batch import Place, Refusal
from catalog.errors import ExpectedError, Invalid, LimitExceeded
from sources import text
from sources.lines import read_lines
from sources.text import FileLimits


@dataclass
class File:
    name: str
    path: Path
    limits: FileLimits = field(default_factory=FileLimits)
    optional: bool = False  # found in a folder, which may hold other things
    bytes_read: int = 0  # before decompression

    @property
    def place(self) -> Place:
        return Place(self.name)

    def release(self) -> None:
        """Lets go of what was parsed, so that a folder needs the memory of one file."""
        vars(self).pop("_documents", None)

    def lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open("rb") as stream:
            for number, line in enumerate(read_lines(stream, self.limits), 1):
                self.bytes_read = stream.tell()
                yield number, line

    @cached_property
    def head(self) -> list[str]:
        """Its first lines that are not blank."""
        found: list[str] = []
        with closing(line for _, line in self.lines() if line.strip()) as lines:
            found.extend(line for line, _ in zip(lines, range(2), strict=False))
        if not found:
            raise Invalid("is empty")
        return found

    @property
    def looks_like_json(self) -> bool:
        return self.head[0].lstrip().startswith(("{", "["))

    @cached_property
    def is_json_lines(self) -> bool:
        """A whole value on the first line and more after it, or else a whole one on the second."""
        if not self.looks_like_json or len(self.head) < 2 or self.head[0].strip() in ("[", "{"):
            return False
        return any(self._parses(line) for line in self.head)

    def _parses(self, line: str) -> bool:
        try:
            return isinstance(text.parse_json(line, self.limits), dict)
        except ExpectedError:
            return False

    def values(self, passing_over: tuple[str, ...] = ()) -> Iterator[tuple[Place, Any] | Refusal]:
        """Each JSON line or document, or the one JSON value. Lines are streamed.

        A whole line that starts with one of `passing_over` is not parsed.
        """
        if not self.is_json_lines:
            several = len(self._documents) > 1
            for number, document in enumerate(self._documents, 1):
                yield (self.place.at(f"document {number}") if several else self.place), document
            return
        for number, line in self.lines():
            if line.strip() and not (line.startswith(passing_over) and line.endswith("}}")):
                try:
                    yield Place(self.name, number), text.parse_json(line, self.limits)
                except ExpectedError as error:
                    yield Refusal(Place(self.name, number), f"the line {error}")

    def has_keys(self, *keys: str) -> bool:
        return any(record.keys() >= set(keys) for record in self.first_records())

    def records(self, *envelope: str) -> Iterator[tuple[Place, Any] | Refusal]:
        """Each object, whether they come as lines, as a list, or as a list under `envelope`."""
        for found in self.values():
            if isinstance(found, Refusal):
                yield found
                continue
            place, value = found
            for key in envelope:
                if key in lowered(value):
                    place, value = place.at(key), lowered(value)[key]
            if isinstance(value, list):
                yield from ((place.at(index), each) for index, each in enumerate(value))
            else:
                yield place, value

    def first_records(self, *envelope: str) -> list[dict[str, Any]]:
        """What recognition goes by: a few, since the very first may be a bad one."""
        found = islice(self.records(*envelope) if self.looks_like_json else (), 5)
        return [lowered(each[1]) for each in found if not isinstance(each, Refusal)]

    @cached_property
    def _documents(self) -> list[Any]:
        whole, size = [], 0
        for _, line in self.lines():
            whole.append(line)
            size += len(line) + 1
            if size > self.limits.document_bytes:
                raise LimitExceeded(
                    f"is one document of more than {self.limits.document_bytes:,} bytes "
                    "(KERNELGRAPH_MAX_DOCUMENT_BYTES)"
                )
        if self.looks_like_json:
            return [text.parse_json("\n".join(whole), self.limits)]
        return text.parse_yaml("\n".join(whole), self.limits)


def lowered(value: object) -> dict[str, Any]:
    """An object with its keys in lower case. Anything else has no keys."""
    return {str(k).lower(): v for k, v in value.items()} if isinstance(value, dict) else {}
