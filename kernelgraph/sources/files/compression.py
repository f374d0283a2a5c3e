"""Opens compressed files, for reading and for writing."""

import io
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, cast

from xopen import xopen

from kernelgraph.catalog.common import stopping
from kernelgraph.catalog.common.errors import Invalid, LimitExceeded
from kernelgraph.sources.files.limits import NO_MEMORY_LEFT, FileLimits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Data is handed on only in whole pieces of this size, so a small file with a wrong checksum is
# refused before any of it is imported.
PIECE_BYTES = 1 << 16
_ZSTD_START, _XZ_START = b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\x00"
# A decompressor keeps a window of what it has unpacked. No level of zstd or xz needs a larger one.
_USUAL_WINDOW_BYTES = 128 << 20
_OVER_WINDOW = ("requires too much memory", "Memory usage limit")


@contextmanager
def decompressed(file: BinaryIO, limits: FileLimits) -> Iterator[io.BufferedReader]:
    """The bytes of a plain or compressed file, whatever its name."""
    # xopen trusts a file's suffix over its content, so it gets a file that has no name.
    with open(file.fileno(), "rb", closefd=False) as unnamed, _opened(unnamed, limits) as stream:
        yield io.BufferedReader(Limited(stream, limits), PIECE_BYTES)


def _window_bytes(limits: FileLimits) -> int:
    return max(limits.most_memory, _USUAL_WINDOW_BYTES)


def _opened(file: io.BufferedReader, limits: FileLimits) -> io.BufferedIOBase:
    """xopen would let a zstd or xz file ask for a window of gigabytes."""
    start, window = file.peek(len(_XZ_START)), _window_bytes(limits)
    if start.startswith(_ZSTD_START):
        parameter = zstd.DecompressionParameter.window_log_max
        bits = min(window.bit_length() - 1, parameter.bounds()[1])
        return zstd.ZstdFile(file, options={parameter: bits})
    if start.startswith(_XZ_START):
        return io.BufferedReader(_Xz(file, window))
    # With threads=0 it starts no thread and no subprocess.
    return cast(io.BufferedIOBase, xopen(file, "rb", threads=0))


class _Xz(io.RawIOBase):
    """Reads xz within a limit on memory, which `lzma.open` does not take."""

    def __init__(self, file: BinaryIO, max_bytes: int) -> None:
        self._pieces, self._rest = filter(None, self._unpack(file, max_bytes)), b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        room, data = memoryview(buffer), self._rest or next(self._pieces, b"")
        piece, self._rest = data[: len(room)], data[len(room) :]
        room[: len(piece)] = piece
        return len(piece)

    @staticmethod
    def _unpack(file: BinaryIO, max_bytes: int) -> Iterator[bytes]:
        data = b""
        while data := data or file.read(PIECE_BYTES):
            # A file may have several streams, with zeros between them.
            if data := data.lstrip(b"\0"):
                stream = lzma.LZMADecompressor(memlimit=max_bytes)
                while not stream.eof:
                    if stream.needs_input and not (data := data or file.read(PIECE_BYTES)):
                        raise EOFError
                    yield stream.decompress(data, io.DEFAULT_BUFFER_SIZE)
                    data = b""
                data = stream.unused_data


class Limited(io.RawIOBase):
    """Stops a stream that swells past the limits, and explains a stream that is broken."""

    def __init__(
        self,
        stream: io.BufferedIOBase,
        limits: FileLimits,
        check_end: Callable[[], None] = lambda: None,
    ) -> None:
        self._stream, self._limits, self._check_end, self._size = stream, limits, check_end, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        stopping.check()
        try:
            count = self._stream.readinto(buffer)
        except EOFError:
            raise Invalid("is cut off: the compressed data ends early") from None
        except Exception as error:
            # Each decompressor has its own error class, and xopen picks one by platform.
            # Only an error of the disk has an errno.
            if isinstance(error, OSError) and error.errno:
                raise
            raise self._explained(error) from None
        self._size += count
        self._limits.check_unpacked(self._size)
        if not count:
            self._check_end()
        return count

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, MemoryError) or "not enough memory" in str(error):
            return LimitExceeded(NO_MEMORY_LEFT)
        if any(words in str(error) for words in _OVER_WINDOW):
            beside = _window_bytes(self._limits) - self._limits.most_memory
            return self._limits.over_memory("a window of compression", beside)
        return Invalid(f"is damaged and cannot be decompressed ({error})")
