"""Parses JSON and YAML text, within limits that stop a hostile file from using up memory."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import jiter
from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from kernelgraph.catalog.common import stopping
from kernelgraph.catalog.common.errors import Invalid, LimitExceeded
from kernelgraph.sources.files.limits import FileLimits

_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # As signed bytes, these are 1 and -1.
_PIECE_BYTES = 1 << 18
# About how many bytes Python takes for the object, the list or the value that each sign begins.
_JSON_BYTES = {b"{": 150, b"[": 80, b",": 64}
# Small objects share their keys. A huge one has keys of its own, which a reader then copies.
_USUAL_KEYS, _BYTES_A_KEY = 100, 300
_WIDEST = re.compile(rb"[\xf0-\xf4]|\\u[dD][89abAB]")  # a character that takes four bytes
# The YAML parser keeps far more than the values: a list of each text's words, and a tree of nodes.
_YAML_BYTES_A_CHARACTER, _YAML_BYTES_A_VALUE = 16, 1000


def outside_strings(json: bytes) -> Iterator[bytes]:
    """Goes piece by piece, since a list of all the strings would itself be too large."""
    in_string, escape = False, b""
    for start in range(0, len(json), _PIECE_BYTES):
        piece = escape + json[start : start + _PIECE_BYTES]
        piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        parts = piece.split(b'"')
        yield b"".join(parts[in_string::2])
        in_string ^= len(parts) % 2 == 0


def _check_json_size(json: bytes, limits: FileLimits) -> None:
    """Finds its depth and the memory that it needs, without parsing it."""
    if len(json) < _PIECE_BYTES and json.count(b"{") + json.count(b"[") <= limits.nesting:
        return
    # Its strings need room too, and a wide character makes each of its neighbours as wide.
    is_wide = not json.isascii() or b"\\u" in json
    width = 4 if is_wide and _WIDEST.search(json) else 2 if is_wide else 1
    needed, depth = len(json) * (1 + width), 0
    for piece in outside_strings(json):
        steps = array("b", piece.translate(_AS_STEPS, _NOT_BRACKETS))
        if max(accumulate(steps, initial=depth)) > limits.nesting:
            raise _too_deep(limits)
        depth += sum(steps)
        needed += sum(size * piece.count(sign) for sign, size in _JSON_BYTES.items())
        needed += _BYTES_A_KEY * max(piece.count(b":") - _USUAL_KEYS * piece.count(b"{"), 0)
        limits.check_memory(needed, "JSON values")


def parse_json(text: str | bytes, limits: FileLimits) -> Any:
    data = text.encode() if isinstance(text, str) else text
    _check_json_size(data, limits)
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


def parse_yaml(text: bytes, limits: FileLimits) -> list[object]:
    """Every document in the text."""
    limits.check_memory(len(text) * _YAML_BYTES_A_CHARACTER, "YAML text")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        _check_yaml_size(YAML(typ="safe", pure=True).parse(text.decode()), limits)
        return [document for document in yaml.load_all(text.decode()) if document is not None]
    except MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"is not valid YAML{where}: {error.problem or error.context}") from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError, IndexError) as error:
        # A bad tag or directive reaches us as whatever ruamel's converter raised.
        raise Invalid(f"is not valid YAML: {' '.join(str(error).split())}") from None


def _check_yaml_size(stream: Iterator[events.Event], limits: FileLimits) -> None:
    """Counts the values that aliases would repeat, since a tiny file can expand to gigabytes."""
    read, repeated = Counter[str](), Counter[str]()  # Each counts values, and their characters.
    anchors: dict[str | None, Counter[str]] = {}
    open_nodes: list[tuple[str | None, Counter[str]]] = []
    for event in stream:
        stopping.check()
        if isinstance(event, events.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                raise Invalid(f"has the YAML alias *{event.anchor} inside itself")
            read.update(anchors.get(event.anchor))
            repeated.update(anchors.get(event.anchor))
            if repeated["values"] > limits.yaml_aliases:
                raise LimitExceeded(
                    f"has YAML aliases that repeat more than {limits.yaml_aliases:,} values "
                    "(KERNELGRAPH_MAX_YAML_ALIASES)"
                )
        elif isinstance(event, events.CollectionStartEvent):
            open_nodes.append((event.anchor, read.copy()))
            read["values"] += 1
            if len(open_nodes) > limits.nesting:
                raise _too_deep(limits)
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            anchors[anchor] = read - before
        elif isinstance(event, events.ScalarEvent):
            anchors[event.anchor] = Counter(values=1, characters=len(event.value))
            read.update(anchors[event.anchor])
        nodes = (read["values"] - repeated["values"]) * _YAML_BYTES_A_VALUE
        limits.check_memory(nodes + read["characters"] * _YAML_BYTES_A_CHARACTER, "YAML values")


def _too_deep(limits: FileLimits) -> LimitExceeded:
    return LimitExceeded(f"nests more than {limits.nesting} deep (KERNELGRAPH_MAX_NESTING)")
