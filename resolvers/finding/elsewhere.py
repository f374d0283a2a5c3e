"""For a run that has no rival in its group, the best result for its computation in another."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from kernelgraph.catalog.common.documents import ManifestDocument
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware import gpus, roofline, work
from kernelgraph.catalog.ranking import differences
from kernelgraph.catalog.ranking.differences import Difference, Setting
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.environments import Environment
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.catalog.runs.manifests import parse_manifest
from kernelgraph.catalog.runs.measurements import Measurement, times_behind
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import R, Table
from kernelgraph.db.ranking import boards
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.hardware import efficiency
from kernelgraph.resolvers.ranking import best_runs, comparisons
from kernelgraph.resolvers.ranking.groups import OF_OPERATION
from kernelgraph.resolvers.runs import operations

_MOST_GROUPS = 100
_MOST_RUNS = 50  # of one group, where its leader will not do
_PARTS: tuple[type[ManifestDocument[Any]], ...] = (Run, Protocol, Environment, Workload, Operation)


@dataclass(frozen=True)
class Elsewhere:
    run: Run
    times_behind: float
    differences: list[Difference]


async def of_run(context: Context, run: Run) -> Elsewhere | None:
    if not await _has_no_rival(context, run):
        return None
    return await _best(context, await comparisons.setting_of(context, run))


async def of_manifests(
    context: Context, manifests: Sequence[object], project: str | None
) -> Elsewhere | None:
    """For a run that need not be stored. What it names may be given with it, or else be stored."""
    if len(manifests) > len(_PARTS):
        raise Invalid(f"manifests: give at most {len(_PARTS)}, not {len(manifests):,}")
    given: dict[str, Any] = {}
    async for data in time_share.over(manifests):
        parsed = parse_manifest(data, *(kind for part in _PARTS for kind in part.kinds))
        document = next(part for part in _PARTS if isinstance(parsed, part.kinds)).of(parsed)
        given[document.id] = document
    runs = [each for each in given.values() if isinstance(each, Run)]
    if len(runs) != 1:
        raise Invalid(f"manifests: give one BenchmarkRun, not {len(runs)}")
    return await of_unstored(context, runs[0], given, project)


async def of_unstored(
    context: Context, run: Run, given: Mapping[str, Any], project: str | None
) -> Elsewhere | None:
    """`given` has the documents that came with it, by their ids."""

    async def find(table: Table[R], id: str) -> R | None:
        return (
            given[id]
            if isinstance(given.get(id), table.document)
            else await context.cache[table].load(id)
        )

    protocol, environment = (
        await find(PROTOCOLS, run.protocol),
        await find(ENVIRONMENTS, run.environment),
    )
    if protocol is None or environment is None:
        raise Invalid("manifests: the run's protocol and environment must be given, or be stored")
    workload = await find(WORKLOADS, run.workload)
    operation = await find(OPERATIONS, workload.operation) if workload else None
    code = await context.cache[IMPLEMENTATIONS].load(run.implementation)
    run = replace(run, project=project or (code.project if code else None))
    if not await _has_no_rival(context, run):
        return None
    return await _best(context, Setting(run, protocol, environment, workload, operation))


async def _has_no_rival(context: Context, run: Run) -> bool:
    """Whether no other project ranks in its group."""
    group = await context.cache[GROUPS].load(run.group)
    if not (run.eligible and group and group.leader):
        return run.eligible
    leader = await context.cache[RUNS].require(group.leader)
    return not group.contested and (leader.id == run.id or leader.entrant == run.entrant)


async def _best(context: Context, own: Setting) -> Elsewhere | None:
    """A result of the run's own project serves only where no other project has one."""
    computation = own.operation and own.workload and Computation.of(own.operation, own.workload)
    if not computation:
        return None
    matches = [each async for each in _matches(context, own, computation)]
    best: dict[bool, tuple[float, Run, Computation]] = {}  # by whether it is a rival's
    for lead, group, other in sorted(matches, key=lambda each: (-each[0], each[1].leader)):
        if True in best and lead <= best[True][0]:
            break  # No run outranks its group's leader.
        async for run in _possible_runs(context, group):
            if _what_ran(run) == _what_ran(own.run):
                continue  # It is the same result in another unit.
            is_rival = run.entrant != own.run.entrant
            ratio = _times_behind(own.run, run, computation, other)
            if ratio and (is_rival not in best or ratio > best[is_rival][0]):
                best[is_rival] = ratio, run, other
            if is_rival or not group.contested:
                break
    if not best:
        return None
    ratio, run, other = best[max(best)]
    theirs = await comparisons.setting_of(context, run)
    return Elsewhere(run, ratio, _differences(own, theirs, computation, other))


async def _matches(
    context: Context, own: Setting, computation: Computation
) -> AsyncIterator[tuple[float, Group, Computation]]:
    """The other groups of its computation and GPU, each with how far it is behind their leader."""
    assert own.operation, "A computation is made of an operation."
    cache, gpu = context.cache, gpus.identity(own.environment.gpu)
    alike = [
        operation.id
        async for gist, operation in time_share.over(
            (await cache.get(operations.NAMES)).with_gist_of(own.operation)
        )
        if computation.fits(gist)
    ]
    groups = [
        group
        for found in (await cache[OF_OPERATION].load_many(alike)).values()
        async for group in time_share.over(found)
        if _may_match(group, computation)
        and group.id != own.run.group
        and gpus.identity(group.gpu) == gpu
    ][:_MOST_GROUPS]
    leaders = await cache[RUNS].load_many(group.leader for group in groups if group.leader)
    workloads = await cache[WORKLOADS].load_many(group.workload for group in groups)
    named = await cache[OPERATIONS].load_many(each.operation for each in workloads.values())
    async for group in time_share.over(groups):
        if (
            (leader := leaders.get(group.leader or ""))
            and (workload := workloads.get(group.workload))
            and (other := Computation.of(named[workload.operation], workload))
            and computation.is_same(other)
            and (lead := _times_behind(own.run, leader, computation, other))
        ):
            yield lead, group, other


async def _possible_runs(context: Context, group: Group) -> AsyncIterator[Run]:
    """Its best runs that the hardware allows. It reads no more than its caller takes."""
    async for run in _leading_runs(context, group):
        found = await efficiency.of_run(context, run)
        if not (found and found.is_impossible):
            yield run


async def _leading_runs(context: Context, group: Group) -> AsyncIterator[Run]:
    runs = context.cache[RUNS]
    if group.leader:
        yield await runs.require(group.leader)
    if group.ranked_count > 1:
        for run in await boards.best_runs(context.store.reader, group.id, _MOST_RUNS):
            yield run
    if group.ranked_count > _MOST_RUNS:  # One project's runs may fill the top of the board.
        board = await best_runs.board_of(context, group, StandingsFilter(best_per_project=True))
        for run in await runs.require_many(best_runs.ids_in(board, Span(_MOST_RUNS))):
            yield run


def _what_ran(run: Run) -> tuple[str, ...]:
    return run.implementation, run.workload, run.protocol, run.environment


def _may_match(group: Group, computation: Computation) -> bool:
    """Sets most groups aside without reading their workloads."""
    first = computation.cases[0]
    return all(first[name] in values for name, values in group.axes.items() if name in first)


def _times_behind(run: Run, other: Run, *computations: Computation) -> float | None:
    """Harnesses call a time by different names, so only other metrics must agree in theirs."""
    own, theirs = run.primary, other.primary
    if not (own and theirs):
        return None
    value = units.convert(own.finest, own.unit, theirs.unit)
    if value is not None and (own.metric == theirs.metric or own.nanoseconds):
        return times_behind(value, theirs.finest, theirs.direction)
    if computations[0].average:  # An average of rates does not give the average of the times.
        return None
    counted = []
    for each in computations:
        with suppress(work.NoLimit):
            counted += work.of_computation(each).cases
    stated = [work.as_stated(each.shown) for each in (run, other)]
    # A rate was worked out from the counts in its own file, so those come first.
    ours, others = (
        _time(measured, [first, *counted, *stated])
        for measured, first in zip((own, theirs), stated, strict=True)
    )
    return times_behind(ours, others, units.Direction.LOWER_IS_BETTER) if ours and others else None


def _time(measured: Measurement, counts: Sequence[work.Counts | None]) -> float | None:
    """In nanoseconds, by the first of the counts that gives one."""
    times = (roofline.nanoseconds(measured, each) for each in counts if each)
    return next(filter(None, times), None)


def _differences(
    own: Setting, theirs: Setting, computation: Computation, other: Computation
) -> list[Difference]:
    """The harness comes first, since it mostly explains the rest."""
    found = differences.differences([own, theirs])
    found.sort(key=lambda each: each.path != "protocol.harness.name")
    both = (computation, other)
    types = {"dtype": [each.precise_types for each in both]}
    if computation.stated_outputs | other.stated_outputs:
        types["out_dtype"] = [each.precise_outputs for each in both]
    apart = [
        Difference(path, ["/".join(sorted(each)) or None for each in pair])
        for path, pair in types.items()
        if pair[0] != pair[1]
    ]
    return [*apart, *found]
