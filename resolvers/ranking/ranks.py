"""Ranks, leaderboards and standings, all read from a group's ladder."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import datetime

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.ranking.groups import Group, LeaderChanged
from kernelgraph.catalog.ranking.ranks import Ladder
from kernelgraph.catalog.ranking.warnings import RankWarning, against_hardware, warnings_of
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.filters import RunFilter, StandingsFilter
from kernelgraph.catalog.runs.measurements import times_behind
from kernelgraph.catalog.runs.runs import IneligibleReason, Run
from kernelgraph.db.engine.log import LogEntry
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.ranking import standings
from kernelgraph.db.ranking.boards import Board
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common import events
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.paging import LARGEST_PAGE, Page, Paging, Window
from kernelgraph.resolvers.hardware import efficiency
from kernelgraph.resolvers.history import commits
from kernelgraph.resolvers.ranking import best_runs
from kernelgraph.resolvers.ranking.ladders import FILTERED_BOARDS, ladder_of
from kernelgraph.resolvers.runs import runs


@dataclass(frozen=True)
class Standing:
    run: Run
    rank: int
    tied: bool
    times_behind_leader: float | None


@dataclass(frozen=True)
class Placement:
    rank: int
    times_behind_leader: float | None
    next_to_beat: Run | None


async def rank_of(context: Context, run: Run) -> int | None:
    if not run.eligible:
        return None
    return (await ladder_of(context, run.group, run.version)).rank(run.score) or None


async def why_none(context: Context, run: Run) -> list[IneligibleReason]:
    main = await commits.main_branch(context, run.project) if run.is_history else None
    return run.ineligible_reasons(main)


async def is_tied(context: Context, run: Run) -> bool:
    rank = await rank_of(context, run)
    return bool(rank and (await ladder_of(context, run.group, run.version)).runs_in(rank) > 1)


async def rank_as_of(context: Context, run: Run, at: datetime) -> int | None:
    if not run.eligible or at < run.observed_at:
        return None
    version = (await ladder_of(context, run.group, run.version)).version
    board = await context.cache[FILTERED_BOARDS].require(
        (run.group, version, StandingsFilter(as_of=at))
    )
    return board.ladder.rank(run.score) or None


async def leader_of(context: Context, group: Group) -> Run | None:
    return await context.cache[RUNS].require(group.leader) if group.leader else None


async def leader_ahead_of(context: Context, run: Run) -> Run | None:
    if await rank_of(context, run) in (None, 1):
        return None
    return await leader_of(context, await context.cache[GROUPS].require(run.group))


async def warnings(context: Context, run: Run) -> list[RankWarning]:
    if run.faults:
        return []
    if run.is_history:  # It has no rank to doubt, but its timer may still be broken.
        return list(against_hardware(await efficiency.of_run(context, run)))
    ladder = await ladder_of(context, run.group, run.version)
    group = await context.cache[GROUPS].require(run.group)
    among_sources = group.ranked_source_count > 0
    return [
        *against_hardware(await efficiency.of_run(context, run)),
        *warnings_of(run, ladder, contested=group.contested, among_sources=among_sources),
    ]


async def board_by(context: Context, group: Group, by: StandingsFilter) -> Board:
    reader = context.store.reader
    if by == StandingsFilter():
        return Board(reader, group.id, await ladder_of(context, group.id, group.version))
    if by.best_per_project:
        best = await best_runs.board_of(context, group, by)
        return Board.of_runs(reader, group.id, best.ladder, [each.id for each in best.by_score])
    return await context.cache[FILTERED_BOARDS].require((group.id, group.version, by))


async def leaderboard(
    context: Context, group: Group, paging: Paging, around: str | None
) -> Page[Standing]:
    window = context.window(f"board {group.id}", paging)
    board = await board_by(context, group, StandingsFilter())
    has_previous = False
    if around is not None and paging != Paging(paging.first):
        raise Invalid("Give `around` with `first` alone, and not with `after`, `last` or `before`")
    if around is not None and (run := await _member_of(context, group, around)).eligible:
        found, has_previous = await _around(board, run, window)
    else:
        found = await board.page(window.span)
    ladder = await ladder_of(context, group.id, max((run.version for run in found), default=0))
    page = await _standings_page(context, group, window, found, ladder)
    return replace(page, has_previous=has_previous or page.has_previous)


async def _around(board: Board, run: Run, window: Window) -> tuple[list[Run], bool]:
    """The runs from half a page above this one, and whether there are more above those."""
    key, limit = (run.score, run.order), window.span.limit
    below = [run, *await board.page(Span(limit, after=key))]
    wanted = max(window.size // 2, window.size - len(below))  # Near the end, it fills the page.
    above = await board.page(Span(wanted + 1, before=key, backwards=True))
    return [*reversed(above[:wanted]), *below][:limit], len(above) > wanted


async def standings_by(
    context: Context, group: Group, by: StandingsFilter, paging: Paging
) -> Page[Standing]:
    if by == StandingsFilter():
        return await leaderboard(context, group, paging, None)
    window = context.window(f"board {group.id}", paging)
    if by.best_per_project:
        best = await best_runs.board_of(context, group, by)
        found = await context.cache[RUNS].require_many(best_runs.ids_in(best, window.span))
        return await _standings_page(context, group, window, found, best.ladder)
    board = await board_by(context, group, by)
    found = await board.page(window.span)
    return await _standings_page(context, group, window, found, board.ladder)


async def _member_of(context: Context, group: Group, name: str) -> Run:
    run = await runs.named(context, name)
    if run is None or run.group != group.id:
        raise Invalid(f"around: {quoted(name)} is no run of the group {short(group.id)}")
    return run


async def _standings_page(
    context: Context, group: Group, window: Window, found: list[Run], ladder: Ladder
) -> Page[Standing]:
    best, standing = await baseline(context, group, ladder, found), []
    for run in found:
        rank = max(ladder.rank(run.score), 1)
        ratio = _ratio(run.score, best, group)
        standing.append(Standing(run, rank, ladder.runs_in(rank) > 1, ratio))
    return window.page(standing, lambda each: [each.run.score, each.run.order], ladder.size)


async def baseline(context: Context, group: Group, ladder: Ladder, found: list[Run]) -> float:
    """The score that a board's ratios are to. In a tie, the first run need not be the fastest."""
    leader = await leader_of(context, group)
    leading = next((run for run in (leader, *found) if run and _leads(run, ladder)), None)
    return leading.score if leading else ladder.best(1) if ladder.ranks else 0


def _leads(run: Run, ladder: Ladder) -> bool:
    return ladder.rank(run.score) == 1 and run.score <= ladder.worst(1)


def _ratio(score: float, baseline: float, group: Group) -> float | None:
    return times_behind(abs(score), abs(baseline), group.direction)


async def placement(
    context: Context, group: Group, value: str, by: StandingsFilter
) -> Placement | None:
    quantity = units.Quantity.parse(value)
    if group.unit is None:
        return None
    measured = quantity.in_unit(group.unit)
    if (units.convert(measured, group.unit, "ns") or 1) < 1:
        raise Invalid(f"{quoted(value)} is under a nanosecond, and would not be ranked")
    if group.unit == "ns":
        measured = units.whole_nanoseconds(measured, "ns")
    score = group.direction.score(measured)
    board = await board_by(context, group, by)
    ladder = board.ladder.with_value(score)
    rank, leader, ahead = ladder.rank(score), next(iter(await board.page(Span(1))), None), None
    if rank > 1:
        nearest = ladder.worst(rank - 1)
        ahead = (await standings.first_at_scores(board, [nearest])).get(nearest)
    return Placement(rank, _ratio(score, leader.score, group) if leader else None, ahead)


async def spread(
    context: Context, group: Group, bins: int, by: StandingsFilter
) -> list[tuple[float, float, int, Run]]:
    """A histogram on a log scale. Each bin has its two ends, its count and its best run."""
    if not 1 <= bins <= 100:
        raise Invalid(f"bins: must be from 1 to 100, not {bins}")
    board = await board_by(context, group, by)
    found = board.ladder.histogram(bins)
    firsts = await standings.first_at_scores(board, [each[3] for each in found])
    return [(low, high, n, firsts[best]) for low, high, n, best in found if best in firsts]


async def licenses(context: Context, group: Group) -> list[str]:
    return sorted(await standings.licenses_in(context.store.reader, group.id))[:LARGEST_PAGE]


async def best_of_project(context: Context, group: Group, project: str) -> Run | None:
    if group.led_by == project and group.ranked_count == 1:
        return await leader_of(context, group)
    board = await best_runs.board_of(context, group, StandingsFilter(best_per_project=True))
    best = board.by_entrant.get(project)
    return await context.cache[RUNS].require(best.id) if best else None


async def leaders_changed(
    context: Context, filter: RunFilter, after: str | None
) -> AsyncIterator[LogEntry[LeaderChanged]]:
    """The new leader or the old may meet the filter, so a project hears that it lost the lead."""
    async for entries in events.follow(context, LeaderChanged, after):
        ids = [id for each in entries for id in (each.event.leader, each.event.previous) if id]
        wanted = await runs.matching(context, filter, ids)
        for entry in entries:
            if entry.event.leader in wanted or entry.event.previous in wanted:
                yield entry
