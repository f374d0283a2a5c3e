"""Writes a file whole or not at all, and compresses it if its name says so."""

import gzip
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import IO, cast

from kernelgraph.catalog.common.errors import ExpectedError, Invalid


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """Writes beside the file and then renames, so that a failure leaves an older export whole."""
    in_place = file.exists() and not file.is_file()
    # The file that a link names is replaced, and the link stays.
    target = Path(os.path.realpath(file))
    unfinished = file if in_place else target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with unfinished.open("wb") as raw:
            if not in_place and target.exists():
                shutil.copymode(target, unfinished)
            with compressing(raw, file.suffix) as stream:
                yield stream
            if not in_place:
                # Otherwise a power cut could leave the new name on a file that is not all there.
                raw.flush()
                os.fsync(raw.fileno())
                unfinished.replace(target)
    except OSError as error:
        raise ExpectedError(f"Cannot write {file}: {error.strerror}") from None
    finally:
        if not in_place and unfinished.exists():
            unfinished.unlink()


def compressing(file: IO[bytes], suffix: str) -> AbstractContextManager[IO[bytes]]:
    """A stream that writes to `file`: as zstd for `.zst`, as gzip for `.gz`, and else as it is."""
    stream: object = nullcontext(file)
    if suffix == ".gz":
        stream = gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
    elif suffix == ".zst":
        try:
            zstandard = import_module("zstandard")  # The light client lacks it.
        except ImportError:
            raise Invalid("A .zst file needs: pip install zstandard. Or use .gz") from None
        # The checksum lets an import notice a damaged export.
        stream = zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)
    return cast(AbstractContextManager[IO[bytes]], stream)
