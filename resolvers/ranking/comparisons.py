"""Runs side by side."""

from collections.abc import Sequence

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.ranking import differences
from kernelgraph.catalog.ranking.comparisons import FEWEST_COMPARED, MOST_COMPARED
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, WORKLOADS
from kernelgraph.resolvers.common.context import Context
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


async def repository_diff_url(context: Context, compared: list[Run]) -> str | None:
    old, new = [await runs.commit_of(context, run) for run in compared[:2]]
    if not (old and new) or old[0].sha == new[0].sha:
        return None
    first, second = (commits.diff_url(each[1], old[0].sha, new[0].sha) for each in (old, new))
    return first if first == second else None


def url(context: Context, compared: list[Run]) -> str:
    return context.url(paths.runs_compared(*(run.id for run in compared)))
