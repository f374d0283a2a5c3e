"""Ids for the records that have no manifest to take a digest of."""

import secrets
from datetime import datetime


def ordered_id(kind: str, at: datetime, version: int) -> str:
    """Sorts by time, then by write, and does not collide with another installation's."""
    return f"{kind}:{round(at.timestamp() * 1000):011x}{version % 2**32:08x}{secrets.token_hex(4)}"
