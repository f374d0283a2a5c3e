"""How large a file may be, and how much memory its content may take."""

import math
import mmap
from dataclasses import dataclass

from kernelgraph.catalog.common.errors import LimitExceeded

# However small a file is, it may unpack to this much, and may have this much in memory at once.
_ANY_FILE_UNPACKS_TO = 256 << 20
ANY_FILE_HOLDS = 128 << 20
_BYTES_A_PART = 512  # A line or an entry costs memory and time, even if it is empty.
_TOO_LITTLE_TO_CHECK = 16 << 20
NO_MEMORY_LEFT = "needs more memory than the system gives this process (see ulimit -v)"


@dataclass(frozen=True)
class FileLimits:
    line_bytes: int = 64 << 20
    document_bytes: int = 256 << 20  # for a JSON or YAML file that must be parsed whole
    file_bytes: int = 16 << 30  # after decompression
    memory_bytes: int = 512 << 20  # for what is parsed at once: a document, a line or some rows
    expansion: int = 5000  # how many times its size on disk a file may grow to
    nesting: int = 64
    yaml_aliases: int = 100_000  # how many values a file's aliases may repeat
    size: int | None = None  # on disk, of the file that these limits are applied to

    @property
    def most_memory(self) -> int:
        return int(min(self.memory_bytes, self._expanded(ANY_FILE_HOLDS)))

    @property
    def most_parts(self) -> float:
        """How many lines the file may have, and how many documents."""
        return self._expanded(ANY_FILE_HOLDS) // _BYTES_A_PART if self.size else math.inf

    def check_memory(self, needed: int, what: str) -> None:
        """Call this with an estimate, before the memory is taken."""
        if needed <= min(self.memory_bytes, _TOO_LITTLE_TO_CHECK):
            return
        if needed > self.most_memory:
            raise self.over_memory(what)
        try:
            # Parsers that are written in Rust end the process if they run out of memory.
            mmap.mmap(-1, needed).close()
        except OSError:
            raise LimitExceeded(NO_MEMORY_LEFT) from None

    def over_memory(self, what: str, beside: int = 0) -> LimitExceeded:
        most = self.most_memory + beside
        cause = f"has {what} that would take more than {most:,} bytes of memory"
        if self.most_memory < self.memory_bytes:
            return self._over_expansion(cause)
        return LimitExceeded(f"{cause} (KERNELGRAPH_MAX_MEMORY_BYTES)")

    def check_unpacked(self, size: int) -> None:
        if size > self.file_bytes:
            cause = f"holds more than {self.file_bytes:,} bytes (KERNELGRAPH_MAX_FILE_BYTES)"
            raise LimitExceeded(cause)
        if size > (most := self._expanded(_ANY_FILE_UNPACKS_TO)):
            raise self._over_expansion(f"unpacks to more than {most:,} bytes")

    def too_many(self, parts: str) -> LimitExceeded:
        return self._over_expansion(f"unpacks to more than {self.most_parts:,} {parts}")

    def _expanded(self, at_least: int) -> float:
        return math.inf if self.size is None else max(at_least, self.size * self.expansion)

    def _over_expansion(self, cause: str) -> LimitExceeded:
        return LimitExceeded(
            f"{cause}, which is the limit for a file of {self.size:,} bytes "
            "(KERNELGRAPH_MAX_EXPANSION)"
        )
