"""Content addresses: SHA-256 over RFC 8785 canonical JSON."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson
import rfc8785

PREFIX = "sha256:"
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_PLAIN_JSON = (
    orjson.OPT_SORT_KEYS
    | orjson.OPT_STRICT_INTEGER
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
)
# orjson differs from RFC 8785 in a float that is whole, has an exponent or is not finite.
_DOUBTFUL_NUMBER = re.compile(rb"[:,\[](?:null|-?\d+(?:\.0[,\]}]|(?:\.\d+)?e[-+]?\d+[,\]}]))")
# It also sorts a key differently if that has a character beyond U+FFFF.
_FOUR_BYTE_CHARACTER = re.compile(rb"[\xf0-\xf4]")


def digest_of(value: Mapping[str, Any]) -> str:
    return PREFIX + hashlib.sha256(_canonical(value)).hexdigest()


def _canonical(value: Mapping[str, Any]) -> bytes:
    """orjson is many times faster than rfc8785, and serves wherever it gives the same bytes."""
    with suppress(orjson.JSONEncodeError):
        text = orjson.dumps(value, option=_PLAIN_JSON)
        sorts_alike = text.isascii() or not _FOUR_BYTE_CHARACTER.search(text)
        if sorts_alike and not _DOUBTFUL_NUMBER.search(text):
            return text
    return rfc8785.dumps(value)


def digest_of_text(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()


def is_digest(text: str) -> bool:
    return _DIGEST.fullmatch(text) is not None


def short(digest: str) -> str:
    """The shortest prefix that `run(id:)` accepts."""
    return digest.removeprefix(PREFIX)[:12]


@lru_cache(4096)  # All the runs of a group ask for the same id, and canonical JSON is slow.
@lru_cache(4096)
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
