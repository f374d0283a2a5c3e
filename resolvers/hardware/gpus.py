"""GPUs: what has been measured on each, and who leads there."""

from collections.abc import Iterable

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.ranking.totals import Kind, Total, TotalKey
from kernelgraph.db.ranking import totals as db_totals
from kernelgraph.db.ranking.totals import TOTALS
from kernelgraph.resolvers.cache.cache import Cache, Overview
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.ranking import totals
from kernelgraph.resolvers.ranking.totals import Listing
from kernelgraph.resolvers.runs import environments

_MOST_NAMED = 5


async def _read_all(cache: Cache) -> list[Total]:
    found = await cache.reader.find(TOTALS, db_totals.selected(Kind.GPU))
    return sorted(found, key=lambda each: (-each.runs, each.key))


_ALL = Overview(TOTALS, _read_all)


async def with_runs(context: Context) -> list[Total]:
    return [each for each in await context.cache.get(_ALL) if each.runs]


async def exactly(context: Context, products: Iterable[str]) -> list[Total]:
    ids = (TotalKey(Kind.GPU, product).id for product in products)
    return list((await context.cache[TOTALS].load_many(ids)).values())


async def named(context: Context, name: str) -> Total | None:
    """By its stored name, by another of its names, or by words that only it has."""
    stored = await totals.of(context, Kind.GPU, name)
    if stored and stored.runs:
        return stored
    close = await exactly(context, await environments.gpus_named(context, name))
    same = [each for each in close if gpus.identity(each.key) == gpus.identity(name)]
    close = same or [each for each in close if each.runs] or close
    if len({gpus.identity(each.key) for each in close}) > 1:
        listed = ", ".join(quoted(each.key) for each in close[:_MOST_NAMED])
        raise Invalid(f"name: {quoted(name)} fits {len(close)} GPUs, such as {listed}")
    # Anyone may publish another spelling of a GPU, which must not hide the usual one.
    return max(close, key=lambda each: each.runs, default=stored)


async def families(context: Context, gpu: str) -> list[Total]:
    return await totals.first(context, Listing(Kind.FAMILY, "-runs", gpu, "runs"), LARGEST_PAGE)


async def leaders(context: Context, gpu: str, paging: Paging) -> Page[Total]:
    window = context.window(f"leaders on {gpu}", paging)
    return await totals.page(context, Listing(Kind.LEADER, "-leads", gpu, "leads"), window)
