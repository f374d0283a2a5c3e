"""Runs side by side, and two implementations over the groups that they share."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.ranking import differences
from kernelgraph.catalog.ranking.comparisons import FEWEST_COMPARED, MOST_COMPARED
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.ranking import standings
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import Page, Paging
from kernelgraph.resolvers.runs import runs


async def runs_named(context: Context, ids: list[str]) -> list[Run] | None:
    if not FEWEST_COMPARED <= len(ids) <= MOST_COMPARED:
        raise Invalid(f"runs: give {FEWEST_COMPARED} to {MOST_COMPARED} runs, not {len(ids)}")
    found = list(filter(None, await each_named(context, ids)))
    return found if len(found) == len(ids) else None


async def each_named(context: Context, ids: Sequence[str]) -> list[Run | None]:
    if len(ids) > MOST_COMPARED:
        raise Invalid(f"ids: give at most {MOST_COMPARED}, not {len(ids):,}")
    return [await runs.named(context, id) for id in ids]


def times_behind(run: Run, baseline: Run) -> float | None:
    return run.primary.times_behind(baseline.primary) if run.primary and baseline.primary else None


async def differences_between(context: Context, found: list[Run]) -> list[differences.Difference]:
    if len({run.group for run in found}) == 1:
        return []
    return differences.differences([await setting_of(context, run) for run in found])


async def setting_of(context: Context, run: Run) -> differences.Setting:
    cache = context.cache
    workload = await cache[WORKLOADS].load(run.workload)
    return differences.Setting(
        run,
        await cache[PROTOCOLS].require(run.protocol),
        await cache[ENVIRONMENTS].require(run.environment),
        workload,
        await cache[OPERATIONS].load(workload.operation) if workload else None,
    )


@dataclass(frozen=True)
class BestRuns:
    """For two implementations, the id and score of their best run in each group."""

    baseline: dict[str, tuple[str, float]]
    candidate: dict[str, tuple[str, float]]

    @property
    def shared(self) -> list[str]:
        return sorted(self.baseline.keys() & self.candidate.keys())

    @property
    def geomean_times_behind(self) -> float | None:
        logs = [
            # A negative score is a rate, where the higher value is the better.
            math.copysign(1, ours) * (math.log(abs(theirs)) - math.log(abs(ours)))
            for group in self.shared
            for ours, theirs in [(self.baseline[group][1], self.candidate[group][1])]
        ]
        return math.exp(mean) if logs and abs(mean := fmean(logs)) < 700 else None


async def best_runs(context: Context, baseline: str, candidate: str) -> BestRuns | None:
    ids = [as_digest(baseline), as_digest(candidate)]
    known = await context.cache[IMPLEMENTATIONS].load_many(ids)
    sides = await asyncio.gather(*(standings.best_by_group(context.store.reader, i) for i in ids))
    found = all(side or id in known for id, side in zip(ids, sides, strict=True))
    return BestRuns(*sides) if found else None


async def shared_page(context: Context, best: BestRuns, paging: Paging) -> Page[list[Run]]:
    ids = context.window("shared groups", paging).over(best.shared, lambda id: [id])
    wanted = [side[group][0] for group in ids.items for side in (best.baseline, best.candidate)]
    found = await context.cache[RUNS].require_many(wanted)
    pairs = [found[start : start + 2] for start in range(0, len(found), 2)]
    return ids.with_items(pairs, lambda pair: pair[0].group)


async def unshared_page(context: Context, groups: set[str], paging: Paging) -> Page[Group]:
    ids = context.window("unshared groups", paging).over(sorted(groups), lambda id: [id])
    return ids.with_items(await context.cache[GROUPS].require_many(ids.items), lambda each: each.id)


def url(context: Context, compared: list[Run]) -> str:
    return context.url(paths.runs_compared(*(run.id for run in compared)))
