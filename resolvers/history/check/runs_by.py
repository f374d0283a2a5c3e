"""The runs of a group that go by a name, from which `check --against` takes its baseline."""

from functools import partial
from typing import NamedTuple

from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.history import baselines
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Cache, Lookup, OneByOne, Together, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Page, Paging


class _Asked(NamedTuple):
    wanted: baselines.Named | None
    span: Span
    zeros: bool


async def _read_best(cache: Cache, groups: list[str], asked: _Asked) -> dict[str, list[str]]:
    return await baselines.best_ids(cache.reader, groups, *asked)


_BEST = Lookup(
    fetch=Together(_read_best),
    stale_by=any_write_to(RUNS),
    cache_share=0.005,
    weigh=lambda ids: 130 * len(ids),
)
_NAMED = Lookup(
    fetch=OneByOne[tuple[str, str | None], baselines.Named](
        lambda cache, key: baselines.named(cache.reader, *key)
    ),
    stale_by=any_write_to(IMPLEMENTATIONS),
    cache_share=0.002,
    weigh=lambda named: 500 + 100 * len(named.owners),
)


async def page(
    context: Context,
    group: Group,
    name: str | None,
    project: str | None,
    paging: Paging,
    *,
    zeros: bool,
) -> Page[Run]:
    window = context.window(f"runs by name in {group.id}", paging)
    reader, wanted = context.store.reader, None
    if name is not None:
        wanted = await context.cache[_NAMED].require((name.casefold(), project))
    ids = await context.cache[_BEST].require((group.id, _Asked(wanted, window.span, zeros)))
    return window.page(
        await context.cache[RUNS].require_many(ids),
        lambda run: [run.score, run.order],
        partial(baselines.count, reader, group.id, wanted, zeros),
    )
