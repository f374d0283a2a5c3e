"""The file of a backup: a line that names it, and then parts, each compressed with a checksum."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any, get_args

import bson
import zstandard

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.db.engine.client import Bson

_NAME = b"kernelgraph backup "
FIRST_LINE = _NAME + b"1\n"
_LENGTH = struct.Struct("<I")
_LONGEST_PART = 64 << 20  # MongoDB sends at most 16 MB at once.
_WITH_ZONES: bson.CodecOptions[Bson] = bson.CodecOptions(tz_aware=True)


@dataclass(frozen=True)
class Start:
    database: str  # It tells databases apart, whatever their names. A restored one keeps it.


@dataclass(frozen=True)
class Copied:
    """Documents as they were when the copy of their collection reached them."""

    collection: str
    documents: bytes  # as BSON, one after another


@dataclass(frozen=True)
class Dropped:
    """Documents that were written meanwhile. Those that still exist follow as `Changed`."""

    collection: str
    ids: list[Any]


@dataclass(frozen=True)
class Changed:
    collection: str
    documents: bytes


@dataclass(frozen=True)
class End:
    at: datetime  # The backup has every write that was acknowledged before this.
    # A restored copy numbers its own events as its source did, so the time tells theirs apart.
    last_event: int
    last_event_at: datetime
    format: Bson
    indexes: dict[str, list[Bson]]  # It names every collection.
    compressed: list[str]


Part = Start | Copied | Dropped | Changed | End
_KINDS: dict[str, type[Part]] = {kind.__name__: kind for kind in get_args(Part)}


def encoded(part: Part) -> bytes:
    plain = bson.encode({"kind": type(part).__name__, **vars(part)})
    frame = zstandard.ZstdCompressor(write_checksum=True).compress(plain)
    return _LENGTH.pack(len(frame)) + frame


def parts_of(file: IO[bytes]) -> Iterator[Part]:
    """It raises unless the parts are whole and the last is an `End`."""
    _read_first_line(file)
    part = None
    while not isinstance(part, End):
        part = _next_part(file)
        yield part


def ends_of(file: IO[bytes]) -> tuple[Start, End]:
    """It jumps over the parts between them, which may be gigabytes."""
    _read_first_line(file)
    start, last = _next_part(file), file.tell()
    while len(prefix := file.read(_LENGTH.size)) == _LENGTH.size:
        last = file.tell() - _LENGTH.size
        file.seek(_LENGTH.unpack(prefix)[0], os.SEEK_CUR)
    file.seek(last)
    end = _next_part(file)
    if not (isinstance(start, Start) and isinstance(end, End)):
        raise Invalid(f"{file.name} is cut short or damaged.")
    return start, end


def _read_first_line(file: IO[bytes]) -> None:
    file.seek(0)
    first_line = file.read(len(FIRST_LINE))
    if not first_line.startswith(_NAME):
        raise Invalid(
            f"{file.name} was not made by `kernelgraph backup`. For an export, use `import`."
        )
    if first_line != FIRST_LINE:
        raise Invalid(f"{file.name} was made by a later kernelgraph. Upgrade kernelgraph.")


def _next_part(file: IO[bytes]) -> Part:
    start = file.tell()
    try:
        [length] = _LENGTH.unpack(file.read(_LENGTH.size))
        frame = file.read(min(length, _LONGEST_PART))
        if len(frame) != length or zstandard.frame_content_size(frame) > _LONGEST_PART:
            raise ValueError("The part's length is wrong")
        fields = bson.decode(zstandard.decompress(frame), _WITH_ZONES)
        return _KINDS[fields.pop("kind")](**fields)
    except (struct.error, zstandard.ZstdError, ValueError, KeyError, TypeError):
        raise Invalid(f"{file.name} is cut short or damaged, from byte {start:,}.") from None
