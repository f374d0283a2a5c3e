"""The limits on a query. The settings import this, so it must not import Strawberry."""

from dataclasses import dataclass, replace

_CHARACTERS_PER_TOKEN = 25
_WORK_PER_FIELD = 5
_MOST_OBJECTS, _BYTES_PER_OBJECT = 200_000, 50


@dataclass(frozen=True)
class Limits:
    tokens: int = 10_000
    depth: int = 20
    aliases: int = 250
    cost: int = 50_000
    reply_bytes: int = 8 << 20
    seconds: float = 10
    job_seconds: float = 120

    def with_job(self) -> "Limits":
        return replace(self, seconds=self.seconds + self.job_seconds)

    @property
    def characters(self) -> int:
        """Of a query's text, and also of its variables' together."""
        return _CHARACTERS_PER_TOKEN * self.tokens

    @property
    def work(self) -> int:
        """`cost` limits a query's fields, and this the sum of their declared costs."""
        return _WORK_PER_FIELD * self.cost

    @property
    def reply_objects(self) -> int:
        """An object can take 9 bytes as JSON, and takes about 200 in memory."""
        return max(_MOST_OBJECTS, self.reply_bytes // _BYTES_PER_OBJECT)

    @property
    def too_slow(self) -> str:
        return f"The request took more than {self.seconds:g} seconds (KERNELGRAPH_REQUEST_TIMEOUT)"
