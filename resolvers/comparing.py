"""Runs side by side, and two implementations over the groups that they share."""

import asyncio
import math
from dataclasses import dataclass
from statistics import fmean

from catalog import differences
from catalog.errors import Invalid
from catalog.runs import Group, Run
from db import standings
from resolvers import runs
from resolvers.context import Context
from resolvers.paging import Page

FEWEST_RUNS, MOST_RUNS = 2, 8


async def runs_named(context: Context, ids: list[str]) -> list[Run] | None:
    if not FEWEST_RUNS <= len(ids) <= MOST_RUNS:
        raise Invalid(f"runs: give {FEWEST_RUNS} to {MOST_RUNS} runs, not {len(ids)}")
    found = [run for id in ids if (run := await runs.named(context, id))]
    return found if len(found) == len(ids) else None


def times_behind(run: Run, baseline: Run) -> float | None:
    return run.primary.times_behind(baseline.primary) if run.primary and baseline.primary else None


async def differences_between(context: Context, found: list[Run]) -> list[differences.Difference]:
    if len({run.group for run in found}) == 1:
        return []
    return differences.differences([await _setting(context, run) for run in found])


async def _setting(context: Context, run: Run) -> differences.Setting:
    library = context.library
    workload = await library.workloads.load(run.workload)
    return differences.Setting(
        run,
        await library.protocols.require(run.protocol),
        await library.environments.require(run.environment),
        workload,
        await library.operations.load(workload.operation) if workload else None,
    )


@dataclass(frozen=True)
class Duel:
    """For each group, the id and score of each side's best run."""

    baseline: dict[str, tuple[str, float]]
    candidate: dict[str, tuple[str, float]]

    @property
    def shared(self) -> list[str]:
        return sorted(self.baseline.keys() & self.candidate.keys())

    @property
    def geomean(self) -> float | None:
        logs = [
            # A negative score is a rate, where the higher value is the better.
            math.copysign(1, ours) * (math.log(abs(theirs)) - math.log(abs(ours)))
            for group in self.shared
            for ours, theirs in [(self.baseline[group][1], self.candidate[group][1])]
        ]
        return math.exp(mean) if logs and abs(mean := fmean(logs)) < 700 else None


async def duel(context: Context, baseline: str, candidate: str) -> Duel | None:
    ids = [runs.as_digest(baseline), runs.as_digest(candidate)]
    known = await context.library.implementations.load_many(ids)
    sides = await asyncio.gather(*(standings.best_by_group(context.store.reader, i) for i in ids))
    found = all(side or id in known for id, side in zip(ids, sides, strict=True))
    return Duel(*sides) if found else None


async def shared_page(
    context: Context, duel: Duel, first: int, after: str | None
) -> Page[list[Run]]:
    ids = context.window("shared groups", first, after).over(duel.shared, lambda id: [id])
    wanted = [side[group][0] for group in ids.items for side in (duel.baseline, duel.candidate)]
    found = await context.library.runs.require_many(wanted)
    pairs = [found[start : start + 2] for start in range(0, len(found), 2)]
    return ids.holding(pairs, lambda pair: pair[0].group)


async def unshared_page(
    context: Context, groups: set[str], first: int, after: str | None
) -> Page[Group]:
    ids = context.window("unshared groups", first, after).over(sorted(groups), lambda id: [id])
    return ids.holding(await context.library.groups.require_many(ids.items), lambda each: each.id)
