"""Ids. Most are content addresses: SHA-256 over RFC 8785 canonical JSON."""

import hashlib
import re
import secrets
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Any

import orjson
import rfc8785

PREFIX = "sha256:"
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_CANONICAL = orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER
_PLAIN = frozenset({str, int, bool})


def digest_of(value: Mapping[str, Any]) -> str:
    return PREFIX + hashlib.sha256(canonical_json(value)).hexdigest()


def canonical_json(value: Any) -> bytes:
    """What `rfc8785.dumps` gives or raises, several times as quickly."""
    try:
        text = orjson.dumps(_for_orjson(value), option=_CANONICAL)
    except TypeError:
        return rfc8785.dumps(value)
    # Beyond ASCII, orjson may sort keys in another order than the RFC.
    return text if text.isascii() else rfc8785.dumps(value)


def _for_orjson(value: Any) -> Any:
    """Leaves to orjson only what it writes as the RFC does."""
    if type(value) is dict:
        return {k: each if type(each) in _PLAIN else _for_orjson(each) for k, each in value.items()}
    if type(value) is list:
        return [each if type(each) in _PLAIN else _for_orjson(each) for each in value]
    if type(value) is float and 1e-4 < abs(value) < 2**53 and not value.is_integer():
        return orjson.Fragment(repr(value))  # It has no exponent, and is the library's own text.
    return orjson.Fragment(rfc8785.dumps(value))


def digest_of_text(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def short(digest: str) -> str:
    """The shortest prefix that `run(id:)` accepts."""
    return digest.removeprefix(PREFIX)[:12]


@lru_cache(4096)  # All the runs of a group ask for the same id, which takes a digest.
def group_id(workload: str, protocol: str, environment: str, metric_key: str) -> str:
    """Groups runs as `comparison_key` does, but is known before the workload is stored."""
    return digest_of(
        {
            "workload": workload,
            "protocol": protocol,
            "environment": environment,
            "metric": metric_key,
        }
    )


def comparison_key(
    *,
    operation: str,
    workload: str,
    protocol: str,
    environment: str,
    correctness: str,
    metric_key: str,
) -> str:
    """KernelIndex's key for a comparison group."""
    return digest_of(
        {
            "v": 1,
            "operation": operation,
            "workload": workload,
            "protocol": protocol,
            "environment": environment,
            "correctness": correctness,
            "metric": metric_key,
        }
    )


def as_digest(id: str) -> str:
    """A digest may be written without its prefix, as it is in a URL."""
    id = id.strip().lower()
    return PREFIX + id if len(id) == 64 else id


def ordered_id(kind: str, at: datetime, version: int) -> str:
    """For a document without a manifest. It sorts by time, and is unique across installations."""
    return f"{kind}:{round(at.timestamp() * 1000):011x}{version % 2**32:08x}{secrets.token_hex(4)}"
