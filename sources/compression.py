"""Opens compressed files, for reading and for writing."""

import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, TYPE_CHECKING, BinaryIO, cast

import zstandard
from xopen import xopen

from catalog.errors import Invalid, LimitExceeded

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Data is handed on only in whole pieces of this size, so a small file with a wrong checksum is
# refused before any of it is imported.
PIECE_BYTES = 1 << 16


@contextmanager
def decompressed(file: BinaryIO, max_bytes: int) -> Iterator[io.BufferedReader]:
    """The bytes of a plain or compressed file, whatever its name."""
    # xopen trusts a file's suffix over its content, so it gets a file that has no name.
    # With threads=0 it starts no thread and no subprocess.
    with (
        open(file.fileno(), "rb", closefd=False) as unnamed,
        xopen(unnamed, "rb", threads=0) as stream,
    ):
        yield io.BufferedReader(_Limited(cast(io.BufferedIOBase, stream), max_bytes), PIECE_BYTES)


class _Limited(io.RawIOBase):
    """Stops a stream that swells past the limit, and explains a stream that is broken."""

    def __init__(self, stream: io.BufferedIOBase, max_bytes: int) -> None:
        self._stream, self._max_bytes, self._size = stream, max_bytes, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            count = self._stream.readinto(buffer)
        except EOFError:
            raise Invalid("is cut off: the compressed data ends early") from None
        except Exception as error:
            # Each decompressor has its own error class, and xopen picks one by platform.
            # Only an error of the disk has an errno.
            if isinstance(error, OSError) and error.errno:
                raise
            raise Invalid(f"is damaged and cannot be decompressed ({error})") from None
        self._size += count
        if self._size > self._max_bytes:
            raise LimitExceeded(
                f"holds more than {self._max_bytes:,} bytes (KERNELGRAPH_MAX_FILE_BYTES)"
            )
        return count


def compressing(file: IO[bytes], suffix: str) -> AbstractContextManager[IO[bytes]]:
    """A stream that writes to `file`: as zstd for `.zst`, as gzip for `.gz`, and else as it is."""
    if suffix == ".zst":
        # xopen cannot write zstd's checksum, which lets an import notice a damaged export.
        return zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)
    if suffix == ".gz":
        return xopen(file, "wb", compresslevel=6, threads=0, format="gz")
    return nullcontext(file)
