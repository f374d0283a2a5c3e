"""Parses JSON and YAML text, within limits that stop a hostile file from using up memory."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import jiter
from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from catalog.errors import Invalid, LimitExceeded

_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # As signed bytes, these are 1 and -1.


@dataclass(frozen=True)
class FileLimits:
    line_bytes: int = 64 << 20
    document_bytes: int = 256 << 20  # for a JSON or YAML file that must be parsed whole
    file_bytes: int = 16 << 30  # after decompression
    nesting: int = 64
    yaml_aliases: int = 100_000  # how many values a file's aliases may repeat


def _nests_deeper(json: bytes, limit: int) -> bool:
    """Whether JSON text nests past a limit, found without parsing it."""
    if json.count(b"{") + json.count(b"[") <= limit:
        return False
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    steps = array("b", outside_strings.translate(_AS_STEPS, _NOT_BRACKETS))
    return max(accumulate(steps), default=0) > limit


def parse_json(text: str, limits: FileLimits) -> Any:
    data = text.encode()
    if _nests_deeper(data, limits.nesting):
        raise _too_deep(limits)
    try:
        # NaN is accepted here, so that validation can later name the field that holds it.
        return jiter.from_json(data, catch_duplicate_keys=True, allow_inf_nan=True)
    except ValueError as error:
        if str(error).startswith("EOF"):
            raise Invalid(f"is cut off: the JSON ends early ({error})") from None
        raise Invalid(f"is not valid JSON: {error}") from None


class _Constructor(SafeConstructor):
    """Keeps a timestamp as the text it was, since its spelling is part of a digest."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def parse_yaml(text: str, limits: FileLimits) -> list[object]:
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
    """Counts the values that aliases would repeat, since a tiny file can expand to gigabytes."""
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
