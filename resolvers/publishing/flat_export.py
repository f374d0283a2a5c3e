"""Reads the runs as they stood at one moment into a table, a chunk at a time."""

import heapq
import logging
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import orjson

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware.roofline import Roofline
from kernelgraph.catalog.publishing import flat, table_lines
from kernelgraph.catalog.publishing.flat import ExportFilter, Row
from kernelgraph.catalog.publishing.table_lines import Cell, Rows
from kernelgraph.catalog.ranking.ranks import Ladder
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.filters import RunFilter
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.protocols import Protocol
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.catalog.runs.sources import Source, source_named
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.catalog.runs.workloads import Workload
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import explained
from kernelgraph.db.engine.view import Listing, View
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs import listings
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.references import ENVIRONMENTS, OPERATIONS, PROTOCOLS, SOURCES, WORKLOADS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.runs.runs import select

logger = logging.getLogger("kernelgraph")
_MOST_NAMES_COUNTED = 100_000
_ROWS_AT_ONCE = 200


class AxisNames(NamedTuple):
    chosen: list[str]
    has_more: bool


async def lines(context: Context, filter: ExportFilter) -> AsyncGenerator[bytes, None]:
    """The table as `table_lines` reads it, one or more whole lines at a time.

    A failure before the first line is raised. A later one becomes the last line.
    """
    wanted = RunFilter(
        project=filter.project,
        operation=filter.operation,
        gpu=filter.gpu,
        source=filter.source,
        branch=filter.branch,
    )
    selection, count, has_begun = await select(context, wanted), 0, False
    try:
        async with context.store.moment() as view:
            listing = await listings.by_group(view, selection)
            axes = await _commonest_axes(view, listing)
            yield table_lines.first_line(flat.columns(axes.chosen), axes.has_more, len(listing))
            has_begun = True
            async for chunk in _rows(view, axes.chosen, listing):
                if context.follower.closed:
                    raise Unavailable("The server is stopping. Try again shortly.")
                count += len(chunk)
                yield b"".join([table_lines.row_line(r) async for r in time_share.over(chunk)])
        last = table_lines.last_line(count)
    except Exception as error:
        if not has_begun:
            raise
        last = failure_line(error)
    yield last


def failure_line(error: Exception) -> bytes:
    if expected := explained(error):
        return table_lines.failure_line(expected.code, str(expected))
    logger.error("An export failed", exc_info=error)
    return table_lines.failure_line("INTERNAL", "Something went wrong on the server")


async def _commonest_axes(view: View, listing: Listing[Run]) -> AxisNames:
    """The axes that get a column: those of the most selected runs, in that order."""
    runs_with = Counter[str]()
    async for counts in listings.counts_by_group(listing):
        groups = (await view.by_id(GROUPS, counts)).values()
        operations = await view.by_id(OPERATIONS, (group.operation for group in groups))
        async for group in time_share.over(groups):
            for name in flat.axes_with_constants(group.axes, operations.get(group.operation)):
                runs_with[name] += counts[group.id]
        if len(runs_with) > _MOST_NAMES_COUNTED:  # Users can invent names without end.
            runs_with = Counter(dict(_commonest(runs_with, _MOST_NAMES_COUNTED // 2)))
    chosen = [name for name, _ in _commonest(runs_with, flat.MOST_AXIS_COLUMNS)]
    return AxisNames(chosen, len(runs_with) > len(chosen))


def _commonest(counts: Counter[str], most: int) -> list[tuple[str, int]]:
    return heapq.nsmallest(most, counts.items(), key=lambda pair: (-pair[1], pair[0]))


async def _rows(
    view: View, axis_names: Sequence[str], listing: Listing[Run]
) -> AsyncIterator[Rows]:
    """Runs come group by group, so each ladder is built once, and is dropped soon after."""
    ranked, ladders = listings.Ranked(), dict[str, Ladder]()
    async for counts in listings.counts_by_group(listing):
        await ranked.add(view, counts)
    async for chunk in view.read(listing, _ROWS_AT_ONCE):
        runs = [RUNS.load(bson) async for bson in time_share.over(chunk)]
        groups = {run.group for run in runs}
        ladders = {group: ladders[group] for group in groups & ladders.keys()}
        for id, group in (await view.by_id(GROUPS, groups - ladders.keys())).items():
            ladders[id] = await ranked.ladder(group)
        named = await _Named.by(view, runs, axis_names)
        yield [_cells(run, ladders[run.group], named) async for run in time_share.over(runs)]


def _as_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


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
            _as_json(plain),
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
    software: dict[str, str]  # by environment
    main_branches: dict[str | None, str]  # by project

    @classmethod
    async def by(cls, view: View, runs: list[Run], axis_names: Sequence[str]) -> Self:
        workloads = await view.by_id(WORKLOADS, (run.workload for run in runs))
        operations = await view.by_id(OPERATIONS, (w.operation for w in workloads.values()))
        shapes = dict.fromkeys((run.workload for run in runs), _Shape([None] * len(axis_names)))
        async for id, workload in time_share.over(workloads.items()):
            shapes[id] = _Shape.of(workload, operations.get(workload.operation), axis_names)
        environments = await view.by_id(ENVIRONMENTS, (run.environment for run in runs))
        pairs = {(run.workload, run.environment) for run in runs}
        rooflines = {
            (workload, environment): Roofline.of(computation, environments[environment])
            async for workload, environment in time_share.over(pairs)
            if (computation := shapes[workload].computation)
        }
        software = {
            id: _as_json(names.software_versions(environment.shown.spec.software))
            async for id, environment in time_share.over(environments.items())
        }
        slugs = {run.source for run in runs if run.source}
        mains = await view.by_id(MAIN_BRANCHES, (run.project for run in runs if run.is_history))
        return cls(
            shapes,
            await view.by_id(IMPLEMENTATIONS, (run.implementation for run in runs)),
            await view.by_id(PROTOCOLS, (run.protocol for run in runs)),
            {slug: source_named(slug) for slug in slugs} | await view.by_id(SOURCES, slugs),
            rooflines,
            software,
            {slug: each.name for slug, each in mains.items()},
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
        unranked_because=" ".join(run.ineligible_reasons(named.main_branches.get(run.project)))
        or None,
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
        branch=" ".join(run.branches) or None,
        committed_at=run.commit.committed_at if run.commit else None,
        software=named.software[run.environment],
    )
    return (*row, *shape.axis_cells)
