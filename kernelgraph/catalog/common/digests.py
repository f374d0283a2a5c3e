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


def digest_of(value: Mapping[str, Any]) -> str:
    return PREFIX + hashlib.sha256(canonical_json(value)).hexdigest()


def canonical_json(value: Any) -> bytes:
    """What `rfc8785.dumps` gives or raises, several times as quickly."""
    try:
        return orjson.dumps(_for_orjson(value), option=orjson.OPT_SORT_KEYS)
    except TypeError:
        return rfc8785.dumps(value)


def _for_orjson(value: Any) -> Any:
    """Leaves to orjson only what it writes as the RFC does. It sorts ASCII keys alike."""
    kind = type(value)
    if kind is dict and "".join(value).isascii():
        return {
            key: each if type(each) is str else _for_orjson(each) for key, each in value.items()
        }
    if kind is list:
        return list(map(_for_orjson, value))
    if kind is str or (kind is int and abs(value) < 2**53):
        return value
    return orjson.Fragment(rfc8785.dumps(value))


def digest_of_text(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def short(digest: str) -> str:
    """The shortest prefix that `run(id:)` accepts."""
    return digest.removeprefix(PREFIX)[:12]


@lru_cache(4096)  # All the runs of a group ask for the same id, and canonical JSON is slow.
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
