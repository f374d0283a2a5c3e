"""The limits on a query. The settings import this, so it must not import Strawberry."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    tokens: int = 10_000
    depth: int = 20
    aliases: int = 250
    cost: int = 50_000
    seconds: float = 10
