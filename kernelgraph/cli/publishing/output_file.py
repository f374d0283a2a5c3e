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
    with written_whole(file) as raw, compressing(raw, file.suffix) as stream:
        yield stream


@contextmanager
def written_whole(file: Path, *, private: bool = False) -> Iterator[IO[bytes]]:
    """Writes beside the file and then renames, so that a failure leaves an older one whole.

    Only its owner can read a `private` file, from its first byte on.
    """
    in_place = file.exists() and not file.is_file()
    # The file that a link names is replaced, and the link stays.
    target = Path(os.path.realpath(file))
    unfinished = file if in_place else target.with_name(f".{target.name}.{os.getpid()}.part")
    opener = _create_private if private and not in_place else None
    try:
        with open(unfinished, "wb", opener=opener) as raw:
            if not (in_place or private) and target.exists():
                shutil.copymode(target, unfinished)
            yield raw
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


def _create_private(path: str, flags: int) -> int:
    """The file must be new, since one that was there already may be open to others."""
    Path(path).unlink(missing_ok=True)
    return os.open(path, flags | os.O_EXCL, 0o600)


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
