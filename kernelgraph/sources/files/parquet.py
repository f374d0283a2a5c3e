"""Opens a Parquet file as JSON lines, one for each row. It needs the extra `parquet`.

PyArrow has no limit on memory, and a file may misstate its sizes. So `parquet_rows.py` unpacks it
in a process of its own, whose memory the kernel limits.
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, BinaryIO, cast

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.sources.files.compression import Limited
from kernelgraph.sources.files.limits import ANY_FILE_HOLDS, FileLimits

_PROGRAM = Path(__file__).with_name("parquet_rows.py")
_PYARROW_BYTES = 256 << 20
# PyArrow's other allocators and their threads reserve gigabytes, which the limit would count.
_ALLOCATOR = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1"}
_OUT_OF_MEMORY = ("MemoryError", "bad_alloc", "cannot allocate memory")


@contextmanager
def as_text(file: BinaryIO, limits: FileLimits) -> Iterator[IO[str]]:
    if find_spec("pyarrow") is None:
        raise Invalid(
            "is Parquet, which needs the extra kernelgraph[parquet]. "
            "Install it from a checkout with: pip install '.[parquet]'"
        )
    # A large file's page is in memory twice: as it is stored, and decoded.
    beside = _PYARROW_BYTES + max(limits.most_memory - ANY_FILE_HOLDS, 0)
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            [sys.executable, "-P", _PROGRAM, str(limits.most_memory + beside)],
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | _ALLOCATOR,
        ) as child,
    ):

        def check_end() -> None:
            if status := child.wait():
                errors.seek(0)
                said = errors.read(1000).decode(errors="replace").strip()
                if any(words in said for words in _OUT_OF_MEMORY):
                    raise limits.over_memory("Parquet rows", beside)
                if status < 0:
                    raise Invalid(f"is Parquet, and the signal {-status} ended its reader")
                raise Invalid(f"is Parquet, but is cut off or damaged ({said})")

        try:
            rows = Limited(cast(io.BufferedIOBase, child.stdout), limits, check_end)
            yield io.TextIOWrapper(io.BufferedReader(rows), "utf-8")
        finally:
            child.kill()
