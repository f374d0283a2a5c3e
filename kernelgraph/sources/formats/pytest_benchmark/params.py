"""A test's `params`, without the addresses and paths that differ from one process to the next."""

import math
import re

from kernelgraph.sources.building.naming import keyed

_WRAPPED = re.compile(r"UNSERIALIZABLE\[(.*)\]", re.DOTALL)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# An array is often random, and a large one is cut short, so its text does not identify it.
_ARRAY = re.compile(r"UNSERIALIZABLE\[(array|tensor)\(", re.IGNORECASE)
_NAMED = re.compile(r"<(?:module|class) '([^']+)'.*>|<(?:built-in )?function ([\w.]+)>")


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, str) or not (wrapped := _WRAPPED.fullmatch(value)):
        return value
    text = _ADDRESS.sub("", wrapped[1])
    named = _NAMED.fullmatch(text)
    return named[1] or named[2] if named else text


def _is_anonymous(value: object, plain: object) -> bool:
    """Whether only its address told it from others, as with an object or a lambda."""
    return _ADDRESS.search(str(value)) is not None and "<" in str(plain)


def ids(params: dict[str, object], test_id: str) -> list[str]:
    """Each param's part of the test's id. Params whose parts cannot be told apart share them."""
    known = [str(_plain(value)) for value in params.values()]
    # An id may have hyphens of its own, so the parts that are plain values are taken off first.
    first, last, rest = 0, len(known), test_id
    while last - first > 1 and rest.startswith(f"{known[first]}-"):
        rest, first = rest.removeprefix(f"{known[first]}-"), first + 1
    while last - first > 1 and rest.endswith(f"-{known[last - 1]}"):
        rest, last = rest.removesuffix(f"-{known[last - 1]}"), last - 1
    parts, count = rest.split("-"), last - first
    return [*known[:first], *(parts if len(parts) == count else [rest] * count), *known[last:]]


def arguments(params: dict[str, object], test_id: str) -> dict[str, object]:
    """An anonymous value or an array is known by its part of the test's id."""
    if not params:
        return {"id": test_id} if test_id else {}
    found = []
    for (name, value), its_id in zip(params.items(), ids(params, test_id), strict=True):
        plain = "None" if value is None else _plain(value)
        if array := _ARRAY.match(str(value)):
            plain = f"{its_id} {array[1]}"
        elif _is_anonymous(value, plain):
            plain = f"{its_id} {plain}"
        found.append((name, plain))
    return keyed(found)
