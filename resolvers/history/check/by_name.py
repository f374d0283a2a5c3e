"""Finds the baselines of `--against`: the best stored run that goes by a name, or the leader."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from kernelgraph.catalog.history.check.baselines import (
    Baseline,
    NamedBaseline,
    merged_groups,
    paired,
    workload_uuid,
)
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.measurements import is_coarse
from kernelgraph.catalog.runs.runs import INPUT_FILES, WORKLOAD_UUID, Run
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.history import baselines
from kernelgraph.db.ranking import groups as db_groups
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.common.context import Context

LEADER = "leader"
_GROUPS_AT_ONCE = 500
_TIES_COMPARED = 100
_WHOLE_BOARD = 10_000
_MOST_NEAR, _WORKLOADS_LOOKED_AT = 500, 100


class ByName:
    """It has the methods of `ByBranch`."""

    def __init__(self, context: Context, against: str, project: str | None) -> None:
        self._context, self._project = context, project
        self._name = None if against == LEADER else against
        self._wanted: baselines.Named | None = None
        self._boards = defaultdict[str, list[NamedBaseline]](list)
        self.warnings: list[str] = []

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        if self._name is not None:
            reader = self._context.store.reader
            self._wanted = await baselines.named(reader, self._name.casefold(), self._project)
        traced = {run.group for run in runs if workload_uuid(run)}
        plain = {run.group for run in runs} - traced
        for each in (*await self._best(traced, _WHOLE_BOARD), *await self._first(plain)):
            self._boards[each.group].append(each)
        await self._break_ties(self._boards.keys() - traced)
        # A result of 0 is on no board, though it may well be the best.
        for zero in await self._best(traced | plain, 1, zeros=True):
            board = self._boards[zero.group]
            is_best = zero.measurement.direction is Direction.LOWER_IS_BETTER
            board.insert(0 if is_best else len(board), zero)
        found, merged = paired(runs, self._boards), merged_groups(runs)
        if any(each and each.group in merged and not each.uuid for each in found):
            self.warnings.append(
                "Some baselines were stored without their workload's uuid, so workloads of one "
                "shape were paired with them in order of speed."
            )
        self._warn_of_namesakes([each for each in found if each])
        return list(found)

    async def _break_ties(self, groups: set[str]) -> None:
        """Short times that differ may have one rounded value. The newest 100 are compared."""
        best = (self._boards[group][0] for group in groups)
        tied = {b.group for b in best if is_coarse(b.measurement.value, b.measurement.unit)}
        for each in await self._best(tied, _TIES_COMPARED):
            if each.measurement.finest < self._boards[each.group][0].measurement.finest:
                self._boards[each.group] = [each]

    def _warn_of_namesakes(self, found: Sequence[Baseline]) -> None:
        name = (self._name or "").casefold()
        owners = {each.project for each in found if each.implementation.casefold() == name}
        if self._project and (others := sorted(filter(None, owners - {self._project, name}))):
            self.warnings.append(
                f"{self._project} has no implementation named {self._name}, so the baselines are "
                f"those of {', '.join(others)}."
            )

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        if self._name is None:
            return []
        measured = {(run.group, workload_uuid(run)) for run in runs}
        missing: dict[object, Baseline] = {}
        for each in (each for board in self._boards.values() for each in board):
            if each.reads_files and each.uuid and (each.group, each.uuid) not in measured:
                missing.setdefault((each.group, each.uuid), each)
        return [*missing.values(), *await self._first(await self._other_groups(runs))]

    async def _other_groups(self, runs: Sequence[Run]) -> set[str]:
        """Only the projects of the baselines that were found are looked at."""
        owners = {each.project for board in self._boards.values() for each in board}
        ranked_in = await self._context.cache[projects.GROUPS_RANKED_IN].load_many(
            filter(None, owners)
        )
        conditions = {(run.environment, run.protocol) for run in runs}
        others = frozenset[str]().union(*ranked_in.values()) - self._boards.keys()
        groups = await self._context.store.reader.by_id(GROUPS, others)
        return {
            id for id, each in groups.items() if (each.environment, each.protocol) in conditions
        }

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        """Only the first workloads are looked at, since the rest mostly have the same cause."""
        workloads = list(dict.fromkeys(run.workload for run in unmatched))[:_WORKLOADS_LOOKED_AT]
        by_workload = defaultdict[str | None, list[Baseline]](list)
        if workloads:
            query = db_groups.selected([("workload", workloads)], 1, None)
            reader, span = self._context.store.reader, Span(_MOST_NEAR)
            for each in await self._first(await db_groups.page_ids(reader, query, ["_id"], span)):
                by_workload[each.workload].append(each)
        return {run.id: by_workload[run.workload] for run in unmatched}

    async def _first(self, groups: Collection[str]) -> list[NamedBaseline]:
        if self._name is not None:
            return await self._best(groups, 1)
        found = await self._context.cache[GROUPS].load_many(sorted(groups))
        return await self._stored(group.leader for group in found.values() if group.leader)

    async def _best(
        self, groups: Collection[str], most: int, *, zeros: bool = False
    ) -> list[NamedBaseline]:
        """So many of each group's runs that have the name, best first."""
        reader, wanted, ids = self._context.store.reader, sorted(groups), []
        for start in range(0, len(wanted), _GROUPS_AT_ONCE):
            part = wanted[start : start + _GROUPS_AT_ONCE]
            found = await baselines.best_ids(reader, part, self._wanted, Span(most), zeros)
            ids += [id for board in found.values() for id in board]
        return await self._stored(ids)

    async def _stored(self, ids: Iterable[str]) -> list[NamedBaseline]:
        cache = self._context.cache
        runs = await cache[RUNS].require_many(list(ids))
        named = await cache[IMPLEMENTATIONS].load_many(run.implementation for run in runs)
        return [_baseline(run, named.get(run.implementation)) for run in runs]


def _baseline(run: Run, code: Implementation | None) -> NamedBaseline:
    labels = run.json()["metadata"].get("labels") or {}
    return NamedBaseline.of(
        run,
        names.implementation_name(code) if code else "",
        code.project if code else None,
        digest=run.implementation,
        uuid=labels.get(WORKLOAD_UUID),
        reads_files=INPUT_FILES in labels,
    )
