"""Bytes to text to data, whatever the compression, encoding and line ends, within limits."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import jiter
import zstandard
from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from catalog.errors import Invalid, LimitExceeded

_CHUNK = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_BRACKETS = re.compile(rb"[^\[\]{}]+")
_ESCAPE = re.compile(rb"\\.", re.DOTALL)


@dataclass(frozen=True)
class FileLimits:
    line_bytes: int = 64 << 20
    document_bytes: int = 256 << 20  # of a file that must be read whole
    file_bytes: int = 16 << 30  # once decompressed
    nesting: int = 64
    yaml_aliases: int = 100_000  # values that aliases repeat


def decoded(stream: BinaryIO, limits: FileLimits) -> Iterator[str]:
    """The text of a stream, in pieces, with every line end as a line feed."""
    decoder, size = None, 0
    try:
        for chunk in _decompressed(stream):
            size += len(chunk)
            if size > limits.file_bytes:
                raise LimitExceeded(
                    f"holds more than {limits.file_bytes:,} bytes (KERNELGRAPH_MAX_FILE_BYTES)"
                )
            decoder = decoder or io.IncrementalNewlineDecoder(_decoder(chunk), translate=True)
            yield decoder.decode(chunk)
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise Invalid(f"is not UTF-8 or UTF-16 text ({error}). Save it as UTF-8") from None
    except EOFError:
        raise Invalid("is cut off: the compressed data ends early") from None
    except (zstandard.ZstdError, zlib.error, gzip.BadGzipFile) as error:
        raise Invalid(f"is damaged and cannot be decompressed ({error})") from None


def _decoder(start: bytes) -> codecs.IncrementalDecoder:
    encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8")
    if encoding == "utf-8" and len(start) > 3 and start[:4].count(0) == 2:
        encoding = "utf-16-be" if start[0] == 0 else "utf-16-le"
    return codecs.getincrementaldecoder(encoding)()


def _decompressed(stream: BinaryIO) -> Iterator[bytes]:
    magic = stream.read(4)
    stream.seek(0)
    if magic == zstandard.FRAME_HEADER:
        return _unzstd(stream)
    source = gzip.GzipFile(fileobj=stream) if magic.startswith(b"\x1f\x8b") else stream
    return iter(lambda: source.read(_CHUNK), b"")


def _unzstd(stream: BinaryIO) -> Iterator[bytes]:
    """zstandard's stream reader takes a cut-off file for a whole one, so we feed it ourselves."""
    frame, data = None, b""
    while data := data or stream.read(512):  # 512 bytes cannot swell past 20 MB
        frame = frame or zstandard.ZstdDecompressor().decompressobj()
        if chunk := frame.decompress(data):
            yield chunk
        data, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise EOFError


def lines(pieces: Iterator[str], limits: FileLimits) -> Iterator[str]:
    unfinished: list[str] = []
    length = 0
    for piece in pieces:
        *ended, rest = piece.split("\n")
        longest = max(length + len((*ended, rest)[0]), len(rest), *map(len, ended))
        if longest > limits.line_bytes:
            raise LimitExceeded(
                f"has a line longer than {limits.line_bytes:,} bytes (KERNELGRAPH_MAX_LINE_BYTES)"
            )
        if ended:
            ended[0] = "".join([*unfinished, ended[0]])
            unfinished, length = [], 0
            yield from ended
        unfinished.append(rest)
        length += len(rest)
    if length:
        yield "".join(unfinished)


def nests_deeper(json: bytes, limit: int) -> bool:
    """Whether JSON text nests past a limit, found without parsing it."""
    if json.count(b"{") + json.count(b"[") <= limit:
        return False
    outside_strings = b"".join(_ESCAPE.sub(b"", json).split(b'"')[::2])
    depth = 0
    for bracket in _NOT_BRACKETS.sub(b"", outside_strings):
        depth += 1 if bracket in b"[{" else -1
        if depth > limit:
            return True
    return False


def parse_json(text: str, limits: FileLimits) -> Any:
    data = text.encode()
    if nests_deeper(data, limits.nesting):
        raise _too_deep(limits)
    try:
        # NaN passes here so that the field that holds it can be named.
        return jiter.from_json(data, catch_duplicate_keys=True, allow_inf_nan=True)
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise Invalid(f"is cut off: the JSON ends early ({error})") from None
        raise Invalid(f"is not valid JSON: {error}") from None


class _Constructor(SafeConstructor):
    """Keeps a timestamp as the text it was, since its spelling is part of a digest."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def parse_yaml(text: str, limits: FileLimits) -> list[Any]:
    """Every document in the text."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        _check_yaml_size(YAML(typ="safe", pure=True).parse(text), limits)
        return [document for document in yaml.load_all(text) if document is not None]
    except MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"is not valid YAML{where}: {error.problem or error.context}") from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError, IndexError) as error:
        # A bad tag or directive reaches us as whatever ruamel's converter raised.
        raise Invalid(f"is not valid YAML: {' '.join(str(error).split())}") from None


def _check_yaml_size(stream: Iterator[events.Event], limits: FileLimits) -> None:
    """Measures what aliases would expand to, before anything is expanded."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    values = repeated = 0
    for event in stream:
        if isinstance(event, events.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise Invalid(f"has the YAML alias *{event.anchor} inside itself")
            values += sizes.get(event.anchor, 1)
            repeated += sizes.get(event.anchor, 1)
            if repeated > limits.yaml_aliases:
                raise LimitExceeded(
                    f"has YAML aliases that repeat more than {limits.yaml_aliases:,} values "
                    "(KERNELGRAPH_MAX_YAML_ALIASES)"
                )
        elif isinstance(event, events.CollectionStartEvent):
            open_nodes.append((event.anchor, values))
            values += 1
            if len(open_nodes) > limits.nesting:
                raise _too_deep(limits)
        elif isinstance(event, events.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = values - start
        elif isinstance(event, events.ScalarEvent):
            values += 1


def _too_deep(limits: FileLimits) -> LimitExceeded:
    return LimitExceeded(f"nests more than {limits.nesting} deep (KERNELGRAPH_MAX_NESTING)")
