"""Content addresses: SHA-256 over RFC 8785 canonical JSON."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

import orjson
import rfc8785

PREFIX = "sha256:"
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
# A number with an exponent, a whole float, or the null that orjson prints for NaN.
_MAY_DIFFER = re.compile(rb"(?:e[-+]?[0-9]+|\.0|null)[,\]}]")


def canonical(value: Mapping[str, Any]) -> bytes:
    """orjson is far quicker, and is used wherever it is known to print the same."""
    try:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
    except TypeError:
        return rfc8785.dumps(value)
    return text if text.isascii() and not _MAY_DIFFER.search(text) else rfc8785.dumps(value)


def digest_of(value: Mapping[str, Any]) -> str:
    return PREFIX + hashlib.sha256(canonical(value)).hexdigest()


def digest_of_text(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def short(digest: str) -> str:
    """The shortest prefix that `run(id:)` accepts."""
    return digest.removeprefix(PREFIX)[:12]


def group_id(workload: str, protocol: str, environment: str, metric_key: str) -> str:
    """Partitions runs as the comparison key does, but needs no workload manifest."""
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
