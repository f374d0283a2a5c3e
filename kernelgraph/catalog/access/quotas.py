"""How much a held token's holder may store in a day, and how much they have."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quota:
    runs: int = 500_000
    bytes: int = 2 << 30


@dataclass(frozen=True, kw_only=True)
class Usage:
    id: str  # the holder
    day: str  # the last date in UTC on which they stored anything
    runs: int = 0
    bytes: int = 0
