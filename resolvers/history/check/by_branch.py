"""Finds the baselines of `--against-branch`: the recent level of each case's series."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history.check.baselines import Baseline, Level
from kernelgraph.catalog.history.check.branches import Branch, Listed, Measured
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
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.history import series as levels

_LEVELS_AT_ONCE = 500


@dataclass(frozen=True)
class Base:
    sha: str
    committed_at: datetime | None


class ByBranch:
    def __init__(self, context: Context, branch: Branch, base: Base | None) -> None:
        self._context, self._branch, self._base = context, branch, base
        self.warnings: list[str] = []

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        """The baseline of each run, in order."""
        await self._add(await self._series(environment={run.environment for run in runs}))
        # A case may pass only if it is new, so all of the branch's series are gone through.
        if unmatched := [run for run in runs if self._branch.baseline_of(run) is None]:
            every = await self._series()
            workloads = self._branch.look_further(unmatched, await self._listed(every))
            await self._add([each for each in every if each.workload in workloads])
        return list(map(self._branch.baseline_of, runs))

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
        context, base = self._context, self._base
        upto = (base.sha, base.committed_at) if base else (None, None)
        for start in range(0, len(found), _LEVELS_AT_ONCE):
            part = found[start : start + _LEVELS_AT_ONCE]
            groups, read = await asyncio.gather(
                context.cache[GROUPS].require_many([each.group for each in part]),
                levels.levels(context, part, *upto),
            )
            for series, group, level in zip(part, groups, read, strict=True):
                if level:
                    self._branch.add(self._baseline(series, group, level), series.later_groups)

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
            level=Level(
                series.id,
                series.branch,
                tuple(point.value for point in level.recent),
                level.typical.coarse,
                level.recent[-1].position,
                level.recent[-1].run,
                levels.url(self._context, series),
            ),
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


def _listed(
    series: Series, group: Group, workload: Workload, operation: Operation | None
) -> Listed:
    slug, aliases = (operation.slug, operation.aliases) if operation else (workload.id, ())
    parameters = frozenset(names.parameters(workload).items())
    return Listed(
        series.id,
        workload.id,
        list(series.later_groups),
        {slug, *map(slugify, aliases)},
        Measured(slug, parameters, series.name.casefold(), group.metric),
    )
