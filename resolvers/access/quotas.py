"""Holds each held token's holder, and each person, to a daily quota of runs and bytes.

The count is part of the write that it counts, so it is exact across processes and restarts.
"""

from kernelgraph.catalog.access.quotas import Quota, Usage
from kernelgraph.catalog.common.errors import RateLimited
from kernelgraph.catalog.runs.runs import RunPublished
from kernelgraph.db.access.quotas import USAGE, bytes_added
from kernelgraph.db.engine.write import T, Work, Write
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private

NOUN = Noun(
    table=USAGE,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("It matters only for a day."),
)


async def charged(quota: Quota, holder: str, work: Work[T], write: Write) -> T:
    """Does the work, and raises if what it stores does not fit in the rest of today's quota."""
    result = await work(write)
    if write.empty:
        return result
    today, stored = write.at.date().isoformat(), await write.one(USAGE, holder)
    used = stored if stored and stored.day == today else Usage(id=holder, day=today)
    runs = sum(isinstance(event, RunPublished) for event in write.events)
    size = await bytes_added(write)
    _check("runs", quota.runs, used.runs, runs)
    _check("bytes", quota.bytes, used.bytes, size)
    usage = Usage(id=holder, day=today, runs=used.runs + runs, bytes=used.bytes + size)
    (write.put if stored else write.add)(USAGE, usage)
    return result


def _check(unit: str, most: int, used: int, more: int) -> None:
    if more and used + more > most:
        raise RateLimited(
            f"A held token or a person may store {most:,} {unit} in a day "
            f"(KERNELGRAPH_HELD_{unit.upper()}_PER_DAY). This one has stored {used:,} since "
            f"00:00 UTC, and this would add {more:,}"
        )
