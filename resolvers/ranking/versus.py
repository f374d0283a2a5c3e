"""Two kernels or two projects, over the groups that they share."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.common.errors import Invalid, LimitExceeded, NotFound, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.finding.search.query import likely
from kernelgraph.catalog.ranking import speedups
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.ranking.speedups import Best, Speedup
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.engine import time_share
from kernelgraph.db.ranking import sides as db_sides
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.ranking.sides import Side, Within
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.cache.cache import Lookup, OneByOne, any_write_to
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging
from kernelgraph.resolvers.ranking import sides
from kernelgraph.resolvers.runs import environments, operations

MOST_GROUPS, MOST_LISTED = 20_000, 2000

_BEST = Lookup(
    fetch=OneByOne[tuple[Side, Within], dict[str, Best]](
        lambda cache, key: db_sides.best_by_group(cache.reader, *key, MOST_GROUPS + 1)
    ),
    stale_by=any_write_to(RUNS),
    cache_share=0.02,
    weigh=lambda best: 500 + 750 * len(best),
)


@dataclass(frozen=True)
class Versus:
    candidate_name: str
    baseline_name: str
    candidate: dict[str, Best]
    baseline: dict[str, Best]
    shared: list[Speedup]
    url: str


class Row(NamedTuple):
    group: Group
    candidate: Run
    baseline: Run
    speedup: Speedup


async def by_name(
    context: Context,
    candidate: str,
    baseline: str,
    project: str | None,
    gpu: str | None,
    operation: str | None,
) -> Versus:
    slug = await sides.slug_of(context, project) if project else None
    if project and slug is None:
        raise NotFound(f"No project is named {quoted(project)}.", field=["project"])
    ours = await sides.find(context, candidate, slug, "candidate")
    theirs = await sides.find(context, baseline, slug, "baseline")
    if ours.side == theirs.side:
        raise Invalid(f"Both sides are {quoted(ours.address)}.", field=["baseline"])
    for whole, part in ((ours, theirs), (theirs, ours)):
        if whole.side.project and whole.side == Side(part.side.project):
            cause = (
                f"{quoted(whole.address)} is a whole project, which holds {quoted(part.address)}."
            )
            raise Invalid(f"{cause} Name another of its kernels, as PROJECT/KERNEL.")
    within = Within(await _gpus(context, gpu), await _operations(context, operation))
    return await _between(context, ours, theirs, within, gpu=gpu, operation=operation)


async def by_digest(context: Context, candidate: str, baseline: str) -> Versus | None:
    ids = [digests.as_digest(candidate), digests.as_digest(baseline)]
    known = await context.cache[IMPLEMENTATIONS].load_many(ids)
    ours, theirs = (sides.revision(id, known.get(id)) for id in ids)
    found = await _between(context, ours, theirs, Within())
    ranked = (found.candidate, found.baseline)
    return found if all(best or id in known for id, best in zip(ids, ranked, strict=True)) else None


async def _gpus(context: Context, name: str | None) -> tuple[str, ...] | None:
    """A stored name finds only itself, and not the longer names that hold it."""
    if not name:
        return None
    stored = await context.cache.get(environments.GPUS)
    if found := [name] if name in stored else await environments.gpus_named(context, name):
        return tuple(found)
    cause = f"No GPU is named {quoted(name)}. The GPUs are {sides.listed(sorted(stored))}."
    raise NotFound(cause, field=["gpu"])


async def _operations(context: Context, name: str | None) -> tuple[str, ...] | None:
    """With its namesakes, as on its page."""
    if not name:
        return None
    if found := await operations.named(context, name):
        return tuple(each.id for each in (found, *await operations.namesakes(context, found)))
    slugs = [each.slug for each in (await context.cache.get(operations.NAMES)).operations]
    near = await asyncio.to_thread(likely, name, slugs)
    advice = f" Did you mean {' or '.join(near)}?" if near else ""
    raise NotFound(f"No operation is named {quoted(name)}.{advice}", field=["operation"])


async def _between(
    context: Context, ours: sides.Named, theirs: sides.Named, within: Within, **asked: str | None
) -> Versus:
    both = (ours, theirs)
    best = await context.cache[_BEST].require_many([(each.side, within) for each in both])
    for each, groups in zip(both, best, strict=True):
        if len(groups) > MOST_GROUPS:
            cause = f"{quoted(each.name)} ranks in more than {MOST_GROUPS:,} groups."
            raise LimitExceeded(f"{cause} Choose a GPU or an operation.")
    are_alike = ours.name.casefold() == theirs.name.casefold()
    first, second = (cut(each.address) if are_alike else each.name for each in both)
    stated = {"candidate": ours.address, "baseline": theirs.address} | asked
    query = urlencode({name: value for name, value in stated.items() if value}, safe="/:")
    shared = await asyncio.to_thread(speedups.speedups, *best)
    return Versus(first, second, best[0], best[1], shared, context.url(f"/versus?{query}"))


async def rows(context: Context, versus: Versus) -> list[Row]:
    """By operation, GPU, measure and shape. The last operations are those that a limit cuts."""
    cache, known = context.cache, await context.cache.get(operations.NAMES)
    slugs = {each.id: each.slug for each in known.operations}

    def part(each: Speedup) -> tuple[str, str, bool, str]:
        best = each.candidate
        slug = slugs.get(best.operation or "", "")
        return slug, best.gpu, best.measure != speedups.SPEED, best.metric

    kept = (await asyncio.to_thread(sorted, versus.shared, key=part))[:MOST_LISTED]
    groups = await cache[GROUPS].load_many(each.group for each in kept)
    workloads = await cache[WORKLOADS].load_many(group.workload for group in groups.values())
    runs = await cache[RUNS].load_many(b.run for s in kept for b in (s.candidate, s.baseline))
    shapes = {id: _shape_key(each) async for id, each in time_share.over(workloads.items())}
    kept.sort(key=lambda each: (part(each), shapes.get(groups[each.group].workload, ([], []))))
    return [Row(groups[s.group], runs[s.candidate.run], runs[s.baseline.run], s) for s in kept]


def _shape_key(workload: Workload) -> tuple[list[str], list[list[int]]]:
    """Words such as a pass come before sizes, so that each sweep stays together."""
    sizes = workload.axis_values
    words = [text for name, text in names.parameters(workload).items() if name not in sizes]
    return words, list(sizes.values())


async def rivals(context: Context, versus: Versus) -> list[str]:
    if versus.shared:
        return []
    groups = sorted(versus.candidate)[:LARGEST_PAGE]
    entrants = await db_sides.entrants_in(context.store.reader, groups)
    return [each for each in entrants if not digests.is_digest(each)]


async def shared_page(context: Context, versus: Versus, paging: Paging) -> Page[list[Run]]:
    page = context.window("shared groups", paging).over(versus.shared, lambda each: [each.group])
    wanted = [best.run for each in page.items for best in (each.baseline, each.candidate)]
    found = await context.cache[RUNS].require_many(wanted)
    pairs = [found[start : start + 2] for start in range(0, len(found), 2)]
    by_group = {each.group: each for each in page.items}
    return page.with_items(pairs, lambda pair: by_group[pair[0].group])


async def unshared_page(context: Context, groups: set[str], paging: Paging) -> Page[Group]:
    ids = context.window("unshared groups", paging).over(sorted(groups), lambda id: [id])
    return ids.with_items(await context.cache[GROUPS].require_many(ids.items), lambda each: each.id)
