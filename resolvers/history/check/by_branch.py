"""Finds the baselines of `--against-branch`: the recent level of each case's series."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from operator import attrgetter

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history.benchmarks import nearest_pairs, successions
from kernelgraph.catalog.history.check import renaming
from kernelgraph.catalog.history.check.baselines import Baseline, Level
from kernelgraph.catalog.history.check.branches import Branch, Listed, Measured
from kernelgraph.catalog.history.legs import described
from kernelgraph.catalog.history.series import Series
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.history import series as db_series
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.references import OPERATIONS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.history import commits as measured_commits
from kernelgraph.resolvers.history import conditions
from kernelgraph.resolvers.history import series as levels

_LEVELS_AT_ONCE = 500


@dataclass(frozen=True)
class Base:
    sha: str
    committed_at: datetime | None


class ByBranch:
    def __init__(self, context: Context, branch: Branch, base: Base | None) -> None:
        self._context, self._branch, self._base = context, branch, base
        self._through: str | None = None
        self.warnings: list[str] = []

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        """The baseline of each run, in order."""
        branch, base = self._branch, self._base
        if base and await measured_commits.main_branch(self._context, branch.project):
            self._through = await levels.position(self._context, branch.project, *astuple(base))
        found = await self._series(environment={run.environment for run in runs})
        await self._add(found)
        # A case may pass only if it is new, so all of the branch's series are gone through.
        if any(branch.baseline_of(run) is None for run in runs):
            found = await self._series()
            await self._follow(runs, found)
            unmatched = [run for run in runs if branch.baseline_of(run) is None]
            workloads = branch.look_further(unmatched, await self._listed(found))
            await self._add([each for each in found if each.workload in workloads])
            await self._suggest_renames(unmatched, found)
        await self._say_what_differs(runs, found)
        return list(map(branch.baseline_of, runs))

    async def _follow(self, runs: Sequence[Run], every: Sequence[Series]) -> None:
        """Gives a run the series that it would go on with, after an upgrade or a rename."""
        branch, given = self._branch, set(map(self._branch.leg_of, self._branch.given))
        await self._add([each for each in every if not given.isdisjoint(each.legs)])
        # A series that the files measure too is beside the new run, and not replaced by it.
        free = sorted((e for e in every if given.isdisjoint(e.legs)), key=attrgetter("last"))[::-1]
        old = await conditions.benchmarks(self._context, free)
        new = branch.benchmarks(run for run in runs if branch.baseline_of(run) is None)
        renames = await conditions.renames(self._context, branch.project)
        pairs = nearest_pairs(old, new, successions(old, new, renames))
        followed = set(pairs.values())
        await self._add([each for each in free if each.id in followed])
        for leg, series in pairs.items():
            branch.go_on_with(series, leg)

    async def _suggest_renames(self, unmatched: Sequence[Run], every: Sequence[Series]) -> None:
        branch = self._branch
        missed = {each.level.series for each in branch.beside(branch.given) if each.level}
        lost = await conditions.benchmarks(self._context, [e for e in every if e.id in missed])
        kept = branch.benchmarks(filter(branch.baseline_of, branch.given) if lost else ())
        found = renaming.suggestions(lost.values(), branch.benchmarks(unmatched), kept.values())
        self._remark(unmatched, found)

    async def _say_what_differs(self, runs: Sequence[Run], found: Sequence[Series]) -> None:
        branch, same = self._branch, {each.id for each in found if len(each.legs) == 1}
        same |= {leg for each in found for leg in each.newest_legs if not self._base}
        newest = {
            leg: baseline.level.newest_run
            for run in runs
            if (leg := branch.leg_of(run)) not in same
            and (baseline := branch.baseline_of(run))
            and baseline.level
        }
        stored = await self._context.cache[RUNS].require_many(list(newest.values()))
        old = await conditions.benchmarks(self._context, list(map(described, stored)))
        new = branch.benchmarks(run for run in runs if branch.leg_of(run) in newest)
        said = {
            leg: f"against {branch.name}: {transition}"
            for leg, benchmark in new.items()
            if newest[leg] in old and (transition := benchmark.transition_from(old[newest[leg]]))
        }
        self._remark(runs, said)

    def _remark(self, runs: Sequence[Run], by_leg: Mapping[str, str]) -> None:
        legs = {run.id: self._branch.leg_of(run) for run in runs} if by_leg else {}
        self._branch.remarks |= {id: by_leg[leg] for id, leg in legs.items() if leg in by_leg}

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        """For each of these runs' ids, those of its benchmark under other conditions."""
        return self._branch.near(unmatched)

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        """Those that `of` paired with no run, though they have a run's environment and protocol."""
        return self._branch.beside(runs)

    async def _series(self, **allowed: Collection[str]) -> list[Series]:
        query = db_series.selected(self._branch.project, {"branch": [self._branch.name], **allowed})
        return await db_series.by_name(self._context.store.reader, query)

    async def _add(self, found: Sequence[Series]) -> None:
        context = self._context
        for start in range(0, len(found), _LEVELS_AT_ONCE):
            part = found[start : start + _LEVELS_AT_ONCE]
            groups, read = await asyncio.gather(
                context.cache[GROUPS].require_many([each.group for each in part]),
                levels.levels(context, part, self._through),
            )
            for series, group, level in zip(part, groups, read, strict=True):
                if level:
                    self._branch.add(self._baseline(series, group, level), series.legs)

    def _baseline(self, series: Series, group: Group, level: levels.Level) -> Baseline:
        assert group.metric and group.statistic and group.unit, "A series has results."
        return Baseline(
            run=level.typical.run,
            project=series.project,
            implementation=series.name,
            measurement=Measurement(group.metric, group.statistic, group.unit, level.value),
            group=group.id,
            workload=group.workload,
            environment=group.environment,
            protocol=group.protocol,
            level=as_level(self._context, series, level),
        )

    async def _listed(self, found: Sequence[Series]) -> list[Listed]:
        cache = self._context.cache
        groups = await cache[GROUPS].load_many(each.group for each in found)
        workloads = await cache[WORKLOADS].load_many(each.workload for each in found)
        operations = await cache[OPERATIONS].load_many(w.operation for w in workloads.values())
        return [
            _listed(each, groups[each.group], workload, operations.get(workload.operation))
            for each in found
            if (workload := workloads.get(each.workload))
        ]


def as_level(context: Context, series: Series, level: levels.Level) -> Level:
    return Level(
        series.id,
        series.branch,
        tuple(point.value for point in level.recent),
        level.since,
        level.typical.coarse,
        level.recent[-1].position,
        level.recent[-1].run,
        levels.url(context, series),
    )


def _listed(
    series: Series, group: Group, workload: Workload, operation: Operation | None
) -> Listed:
    slug, aliases = (operation.slug, operation.aliases) if operation else (workload.id, ())
    parameters = frozenset(names.parameters(workload).items())
    return Listed(
        series.id,
        workload.id,
        {slug, *map(slugify, aliases)},
        Measured(slug, parameters, series.name.casefold(), group.metric),
    )
