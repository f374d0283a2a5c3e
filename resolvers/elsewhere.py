"""For a run that is alone in its group, the best result for the same computation in another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from catalog import differences, gpus, units
from catalog.computations import Computation
from catalog.differences import Difference, Setting
from catalog.environments import Environment
from catalog.errors import Invalid
from catalog.groups import Group
from catalog.manifests import parse_manifest
from catalog.measurements import times_behind
from catalog.operations import Operation
from catalog.protocols import Protocol
from catalog.runs import Run
from catalog.stored import Stored
from catalog.workloads import Workload
from db.engine.table import R, Table
from db.environments import ENVIRONMENTS
from db.groups import GROUPS
from db.operations import OPERATIONS
from db.protocols import PROTOCOLS
from db.runs import RUNS
from db.workloads import WORKLOADS
from resolvers import comparisons, operations
from resolvers.common.context import Context
from resolvers.groups import OF_OPERATION

_MOST_GROUPS = 100
_PARTS: tuple[type[Stored[Any]], ...] = (Run, Protocol, Environment, Workload, Operation)


@dataclass(frozen=True)
class Elsewhere:
    run: Run
    times_behind: float
    differences: list[Difference]


async def of_run(context: Context, run: Run) -> Elsewhere | None:
    if not await _is_alone(context, run):
        return None
    return await _best(context, await comparisons.setting_of(context, run))


async def of_manifests(context: Context, manifests: Sequence[object]) -> Elsewhere | None:
    """For a run that need not be stored. What it names may be given with it, or else be stored."""
    if len(manifests) > len(_PARTS):
        raise Invalid(f"manifests: give at most {len(_PARTS)}, not {len(manifests):,}")
    given: dict[str, Any] = {}
    async for data in context.time_share.over(manifests):
        parsed = parse_manifest(data, *(kind for part in _PARTS for kind in part.kinds))
        record = next(part for part in _PARTS if isinstance(parsed, part.kinds)).of(parsed)
        given[record.id] = record
    runs = [each for each in given.values() if isinstance(each, Run)]
    if len(runs) != 1:
        raise Invalid(f"manifests: give one BenchmarkRun, not {len(runs)}")

    async def find(table: Table[R], id: str) -> R | None:
        return (
            given[id]
            if isinstance(given.get(id), table.record)
            else await context.cache[table].load(id)
        )

    [run] = runs
    protocol, environment = (
        await find(PROTOCOLS, run.protocol),
        await find(ENVIRONMENTS, run.environment),
    )
    if protocol is None or environment is None:
        raise Invalid("manifests: the run's protocol and environment must be given, or be stored")
    workload = await find(WORKLOADS, run.workload)
    operation = await find(OPERATIONS, workload.operation) if workload else None
    if not await _is_alone(context, run):
        return None
    return await _best(context, Setting(run, protocol, environment, workload, operation))


async def _is_alone(context: Context, run: Run) -> bool:
    group = await context.cache[GROUPS].load(run.group)
    return run.eligible and (group is None or group.ranked_count == (group.leader == run.id))


async def _best(context: Context, own: Setting) -> Elsewhere | None:
    computation = own.operation and own.workload and Computation.of(own.operation, own.workload)
    if not (computation and own.operation):
        return None
    cache, gpu = context.cache, gpus.identity(own.environment.gpu)
    alike = [
        operation.id
        async for topic, operation in context.time_share.over(
            (await cache.get(operations.NAMES)).on_topic_of(own.operation)
        )
        if computation.fits(topic)
    ]
    groups = [
        group
        for found in (await cache[OF_OPERATION].load_many(alike)).values()
        async for group in context.time_share.over(found)
        if _may_match(group, computation)
        and group.id != own.run.group
        and gpus.identity(group.gpu) == gpu
    ][:_MOST_GROUPS]
    leaders = await cache[RUNS].require_many([group.leader for group in groups if group.leader])
    behind = [(ratio, run) for run in leaders if (ratio := _times_behind(own.run, run))]
    async for ratio, run in context.time_share.over(
        sorted(behind, key=lambda pair: (-pair[0], pair[1].id))
    ):
        theirs = await comparisons.setting_of(context, run)
        other = (
            theirs.operation
            and theirs.workload
            and Computation.of(theirs.operation, theirs.workload)
        )
        if other and computation.is_same(other):
            return Elsewhere(run, ratio, _differences(own, theirs, computation, other))
    return None


def _may_match(group: Group, computation: Computation) -> bool:
    """Sets most groups aside without reading their workloads."""
    first = computation.cases[0]
    return all(first[name] in values for name, values in group.axes.items() if name in first)


def _times_behind(run: Run, other: Run) -> float | None:
    """Harnesses call a time by different names, so only other metrics must agree in theirs."""
    own, theirs = run.primary, other.primary
    if not (own and theirs) or (own.metric != theirs.metric and not own.nanoseconds):
        return None
    value = units.convert(own.finest, own.unit, theirs.unit)
    return None if value is None else times_behind(value, theirs.finest, theirs.direction)


def _differences(
    own: Setting, theirs: Setting, computation: Computation, other: Computation
) -> list[Difference]:
    """The harness comes first, since it mostly explains the rest."""
    found = differences.differences([own, theirs])
    found.sort(key=lambda each: each.path != "protocol.harness.name")
    types = ["/".join(sorted(each.types)) or None for each in (computation, other)]
    return found if types[0] == types[1] else [Difference("dtype", types), *found]
