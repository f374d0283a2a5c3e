"""Reads one consistent snapshot of the runs as a table, a chunk at a time."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import orjson

from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware.roofline import Roofline
from kernelgraph.catalog.publishing import flat
from kernelgraph.catalog.publishing.flat import Cell, Row, Rows
from kernelgraph.catalog.ranking.ranks import Ladder
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.sources import Source, source_named
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import keys
from kernelgraph.db.ranking import boards
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, SOURCES, WORKLOADS
from kernelgraph.db.runs.runs import NEWEST, RUNS

_MOST_NAMES_COUNTED = 100_000


class AxisNames(NamedTuple):
    chosen: list[str]
    has_more: bool


async def commonest_axes(reader: Reader) -> AxisNames:
    """The axes that get a column: those of the most runs, in that order."""
    runs_with = Counter[str]()
    async for groups in reader.stream(GROUPS, sort=keys("_id")):
        operations = await reader.by_id(OPERATIONS, (group.operation for group in groups))
        for group in groups:
            for name in flat.axes_with_constants(group.axes, operations.get(group.operation)):
                runs_with[name] += group.run_count
        if len(runs_with) > _MOST_NAMES_COUNTED:  # Users can invent names without end.
            runs_with = Counter(dict(runs_with.most_common(_MOST_NAMES_COUNTED // 2)))
    ordered = sorted(runs_with, key=lambda name: (-runs_with[name], name))
    return AxisNames(ordered[: flat.MOST_AXIS_COLUMNS], len(ordered) > flat.MOST_AXIS_COLUMNS)


async def rows(reader: Reader, axis_names: Sequence[str]) -> AsyncIterator[Rows]:
    """Runs come group by group, so each ladder is read once, and is dropped soon after."""
    ladders: dict[str, Ladder] = {}
    async for runs in reader.stream(RUNS, sort=keys("group", *NEWEST)):
        groups = {run.group for run in runs}
        ladders = {group: ladders[group] for group in groups & ladders.keys()}
        if unread := groups - ladders.keys():
            ladders |= await boards.ladders(reader, list(unread))
        named = await _Named.by(reader, runs, axis_names)
        yield [_cells(run, ladders[run.group], named) for run in runs]


class _Shape(NamedTuple):
    """What the runs of one workload share."""

    axis_cells: Sequence[int | None]
    axes: str | None = None
    label: str | None = None
    suite: bool | None = None
    operation: Operation | None = None
    computation: Computation | None = None

    @classmethod
    def of(cls, workload: Workload, operation: Operation | None, axis_names: Sequence[str]) -> Self:
        axes = flat.axes_with_constants(workload.axis_values, operation)
        plain = {name: values[0] if len(values) == 1 else values for name, values in axes.items()}
        return cls(
            flat.axis_cells(axes, axis_names),
            orjson.dumps(plain, option=orjson.OPT_SORT_KEYS).decode(),
            names.workload_label(workload),
            workload.suite,
            operation,
            Computation.of(operation, workload) if operation else None,
        )


@dataclass(frozen=True)
class _Named:
    """The documents that some runs name. A workload or an implementation may not have come yet."""

    shapes: dict[str, _Shape]
    implementations: dict[str, Implementation]
    protocols: dict[str, Protocol]
    sources: dict[str, Source]
    rooflines: dict[tuple[str, str], Roofline]  # by workload and environment

    @classmethod
    async def by(cls, reader: Reader, runs: list[Run], axis_names: Sequence[str]) -> Self:
        workloads = await reader.by_id(WORKLOADS, (run.workload for run in runs))
        operations = await reader.by_id(OPERATIONS, (w.operation for w in workloads.values()))
        shapes = dict.fromkeys((run.workload for run in runs), _Shape([None] * len(axis_names)))
        for id, workload in workloads.items():
            shapes[id] = _Shape.of(workload, operations.get(workload.operation), axis_names)
        environments = await reader.by_id(ENVIRONMENTS, (run.environment for run in runs))
        rooflines = {
            (workload, environment): Roofline.of(computation, environments[environment])
            for workload, environment in {(run.workload, run.environment) for run in runs}
            if (computation := shapes[workload].computation)
        }
        slugs = {run.source for run in runs if run.source}
        return cls(
            shapes,
            await reader.by_id(IMPLEMENTATIONS, (run.implementation for run in runs)),
            await reader.by_id(PROTOCOLS, (run.protocol for run in runs)),
            {slug: source_named(slug) for slug in slugs} | await reader.by_id(SOURCES, slugs),
            rooflines,
        )


def _cells(run: Run, ladder: Ladder, named: _Named) -> Sequence[Cell]:
    shape, code = named.shapes[run.workload], named.implementations.get(run.implementation)
    rank = ladder.rank(run.score) if run.eligible else None
    value, unit = flat.in_base_unit(run.primary) if run.primary else (None, None)
    roofline = named.rooflines.get((run.workload, run.environment))
    efficiency = roofline.efficiency(run) if roofline else None
    types = shape.computation.types if shape.computation else ()
    row = Row(
        run=run.id,
        operation=shape.operation.slug if shape.operation else None,
        family=shape.operation.family if shape.operation else None,
        workload=shape.label,
        dtype="/".join(sorted(types)) or None,
        gpu=run.gpu,
        implementation=names.implementation_name(code) if code else None,
        project=run.project,
        license=run.license,
        rank=rank,
        tied=bool(rank and ladder.runs_in(rank) > 1),
        ranked_in_group=ladder.size,
        value=value,
        unit=unit,
        metric=run.primary.metric if run.primary else None,
        statistic=run.primary.statistic if run.primary else None,
        lower_is_better=run.primary.direction is Direction.LOWER_IS_BETTER if run.primary else None,
        efficiency=efficiency.fraction if efficiency else None,
        bound=efficiency.limit.bound.value if efficiency else None,
        status=run.status.value,
        unranked_because=" ".join(run.ineligible_reasons) or None,
        evidence=run.evidence.name.lower(),
        harness=named.protocols[run.protocol].shown.spec.harness.name,
        source_available=run.source_available,
        source=run.source,
        source_license=named.sources[run.source].license if run.source else None,
        commit=code.commit if code else None,
        observed_at=run.observed_at,
        published_at=run.published_at,
        group=run.group,
        workload_digest=run.workload,
        implementation_digest=run.implementation,
        suite=shape.suite,
        axes=shape.axes,
    )
    return (*row, *shape.axis_cells)
