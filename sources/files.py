"""An input file, which a reader may take as lines, as JSON lines or as whole documents."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from catalog.batch import Place, Refusal
from catalog.errors import ExpectedError, Invalid, LimitExceeded
from sources import text
from sources.lines import read_lines
from sources.numbers import Stated
from sources.text import FileLimits

# The last byte begins a header. It tells Parquet from a table whose first column is called PAR1.
_PARQUET_START = b"PAR1\x15"
_LineReader = Callable[[BinaryIO, FileLimits], Iterator[str]]


@dataclass
class File:
    name: str
    path: Path
    limits: FileLimits = field(default_factory=FileLimits)
    # A folder may hold other things than results, so an optional file is not refused when its
    # format is unknown.
    optional: bool = False
    stated: Stated = field(default_factory=Stated)
    bytes_read: int = 0  # counted before decompression, to show progress

    @property
    def place(self) -> Place:
        return Place(self.name)

    def drop_parsed(self) -> None:
        """Frees the parsed documents, so that a folder needs only the memory of one file."""
        vars(self).pop("_documents", None)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Its numbered lines. A Parquet file gives a line of JSON for each row."""
        with self.path.open("rb") as stream:
            for number, line in enumerate(self._read_lines(stream, self.limits), 1):
                self.bytes_read = stream.tell()
                yield number, line

    @cached_property
    def _read_lines(self) -> _LineReader:
        with self.path.open("rb") as stream:
            is_parquet = stream.read(len(_PARQUET_START)) == _PARQUET_START
        return _parquet_reader() if is_parquet else read_lines

    @cached_property
    def head(self) -> list[str]:
        """Its first two lines that are not blank."""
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
        """It has several lines, and one of the first two is a whole object. One may be broken."""
        if not self.looks_like_json or len(self.head) < 2 or self.head[0].strip() in ("[", "{"):
            return False
        return any(self._parses(line) for line in self.head)

    def _parses(self, line: str) -> bool:
        try:
            return isinstance(text.parse_json(line, self.limits), dict)
        except ExpectedError:
            return False

    def values(
        self, skip_prefixes: tuple[str, ...] = ()
    ) -> Iterator[tuple[Place, object] | Refusal]:
        """Yields each JSON line, each YAML document, or the one JSON value.

        To save time, a line that starts with one of `skip_prefixes` is not parsed, unless it looks
        cut off.
        """
        if not self.is_json_lines:
            several = len(self._documents) > 1
            for number, document in enumerate(self._documents, 1):
                yield (self.place.at(f"document {number}") if several else self.place), document
            return
        for number, line in self.lines():
            if line.strip() and not (line.startswith(skip_prefixes) and line.endswith("}}")):
                try:
                    yield Place(self.name, number), text.parse_json(line, self.limits)
                except ExpectedError as error:
                    yield Refusal(Place(self.name, number), f"the line {error}")

    def has_keys(self, *keys: str) -> bool:
        return any(record.keys() >= set(keys) for record in self.first_records())

    def records(self, *envelope: str) -> Iterator[tuple[Place, object] | Refusal]:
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

    def first_records(self, *envelope: str) -> list[dict[str, object]]:
        """The records that a format is recognised by. There are five, as the first may be bad."""
        found = islice(self.records(*envelope) if self.looks_like_json else (), 5)
        return [lowered(each[1]) for each in found if not isinstance(each, Refusal)]

    @cached_property
    def _documents(self) -> list[object]:
        if self.looks_like_json:
            return [text.parse_json(self.whole_text(), self.limits)]
        return text.parse_yaml(self.whole_text(), self.limits)

    def whole_text(self) -> str:
        whole, size = [], 0
        for _, line in self.lines():
            whole.append(line)
            size += len(line) + 1
            if size > self.limits.document_bytes:
                raise LimitExceeded(
                    f"is one document of more than {self.limits.document_bytes:,} bytes "
                    "(KERNELGRAPH_MAX_DOCUMENT_BYTES)"
                )
        return "\n".join(whole)


def _parquet_reader() -> _LineReader:
    try:
        # It is imported by name because PyArrow may not be installed.
        reader: _LineReader = import_module("sources.parquet").read_lines
    except ImportError:
        raise Invalid(
            "is Parquet, which needs the extra kernelgraph[parquet]. "
            "Install it from a checkout with: pip install '.[parquet]'"
        ) from None
    return reader


def lowered(value: object) -> dict[str, object]:
    """A JSON object with its keys in lower case, or an empty one for any other value."""
    return {str(k).lower(): v for k, v in value.items()} if isinstance(value, dict) else {}
