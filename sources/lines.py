"""Turns a file into lines of text, whatever its compression, encoding and line ends."""

import io
import json
from collections.abc import Iterator
from typing import BinaryIO

from catalog.errors import Invalid, LimitExceeded
from sources.compression import PIECE_BYTES, decompressed
from sources.text import FileLimits


def read_lines(file: BinaryIO, limits: FileLimits) -> Iterator[str]:
    """Yields each line without its line end."""
    with (
        decompressed(file, limits.file_bytes) as data,
        io.TextIOWrapper(data, json.detect_encoding(data.peek(4))) as text,
    ):
        # The default is 8 kB, with which a small file in a wrong encoding would be half imported.
        text._CHUNK_SIZE = PIECE_BYTES  # type: ignore[attr-defined]
        try:
            while ended := text.readline(limits.line_bytes + 1):
                line = ended.removesuffix("\n")
                if len(line) > limits.line_bytes:
                    raise LimitExceeded(
                        f"has a line longer than {limits.line_bytes:,} bytes "
                        "(KERNELGRAPH_MAX_LINE_BYTES)"
                    )
                yield line
        except UnicodeError as error:
            raise Invalid(f"is not UTF-8 or UTF-16 text ({error}). Save it as UTF-8") from None
