"""Turns a file into text, whatever its compression, encoding and line ends."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO

from kernelgraph.catalog.common.errors import Invalid, LimitExceeded
from kernelgraph.sources.files.compression import PIECE_BYTES, decompressed
from kernelgraph.sources.files.limits import FileLimits


@contextmanager
def as_text(file: BinaryIO, limits: FileLimits) -> Iterator[IO[str]]:
    with (
        decompressed(file, limits) as data,
        io.TextIOWrapper(data, json.detect_encoding(data.peek(4))) as text,
    ):
        # The default is 8 kB, with which a small file in a wrong encoding would be half imported.
        text._CHUNK_SIZE = PIECE_BYTES  # type: ignore[attr-defined]
        try:
            yield text
        except UnicodeError as error:
            raise Invalid(f"is not UTF-8 or UTF-16 text ({error}). Save it as UTF-8") from None


def read_lines(text: IO[str], limits: FileLimits) -> Iterator[str]:
    """Yields each line without its line end."""
    while line := text.readline(PIECE_BYTES):
        if not line.endswith("\n") or len(line) > limits.line_bytes:
            line = _long_line(line, text, limits)
        yield line.removesuffix("\n")


def _long_line(piece: str, text: IO[str], limits: FileLimits) -> str:
    """Reads on in pieces, so that a line is refused before it is all in memory."""
    pieces, size, length, width = [], 0, 0, 1
    while piece:
        pieces.append(piece.removesuffix("\n"))
        size += len(pieces[-1].encode())
        if size > limits.line_bytes:
            raise LimitExceeded(
                f"has a line longer than {limits.line_bytes:,} bytes (KERNELGRAPH_MAX_LINE_BYTES)"
            )
        # One wide character makes Python keep every character of a text in up to four bytes.
        length, width = length + len(piece), width if piece.isascii() else 4
        limits.check_memory(size + length * width, "a line")
        piece = "" if piece.endswith("\n") else text.readline(PIECE_BYTES)
    return "".join(pieces)
