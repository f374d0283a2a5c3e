"""Packs files into a form's hidden field, since the server keeps none between two steps."""

import base64
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson
from pydantic import NonNegativeInt, TypeAdapter

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut_middle
from kernelgraph.catalog.publishing.uploads import InputFile, Upload

MOST_PACKED, MOST_UNPACKED, MOST_FILES = 2_000_000, 32_000_000, 1000
LONGEST_FIELD = MOST_PACKED * 4 // 3 + 4
_PIECE = 1 << 20
# The first line has each file's name, its size and whether it is code. Their bytes follow it.
_CONTENTS = TypeAdapter(list[tuple[str, NonNegativeInt, bool]])


def pack(upload: Upload) -> str:
    """Gives an empty text where the files are too large."""
    files = [(each, False) for each in upload.files] + [(each, True) for each in upload.sources]
    contents = [(each.name, each.path.stat().st_size, is_code) for each, is_code in files]
    if not 0 < len(files) <= MOST_FILES or sum(size for _, size, _ in contents) > MOST_UNPACKED:
        return ""
    with gzip.GzipFile(mode="wb", compresslevel=6, fileobj=(packed := io.BytesIO())) as stream:
        stream.write(orjson.dumps(contents, option=orjson.OPT_APPEND_NEWLINE))
        for piece in (piece for each, _ in files for piece in _pieces(each.path)):
            stream.write(piece)
            if packed.tell() > MOST_PACKED:
                return ""
    return base64.b64encode(packed.getvalue()).decode() if packed.tell() <= MOST_PACKED else ""


def _pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(_PIECE):
            yield piece


def unpack(field: str, folder: Path, check_size: Callable[[int], None]) -> Upload:
    """Anyone can write the field, so no more is unpacked than its first line declares."""
    files: list[InputFile] = []
    sources: list[InputFile] = []
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(base64.b64decode(field, validate=True))) as stream:
            contents = _CONTENTS.validate_json(stream.readline(_PIECE))
            total = sum(size for _, size, _ in contents)
            if len(contents) > MOST_FILES or total > MOST_UNPACKED:
                raise Invalid(
                    f"This page carries at most {MOST_FILES:,} files and {MOST_UNPACKED:,} bytes. "
                    "Choose the files again"
                )
            check_size(total)
            for number, (name, size, is_code) in enumerate(contents):
                if (path := folder / f"kept-{number}").write_bytes(stream.read(size)) < size:
                    raise EOFError
                shown = cut_middle(name, LONGEST_LABEL)
                (sources if is_code else files).append(InputFile(shown, path))
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error):
        raise Invalid("The files that this page carried are damaged. Choose them again") from None
    return Upload(files, sources)
