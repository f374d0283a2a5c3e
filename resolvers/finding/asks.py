"""Answers an ask with the best known kernels for its operation, shape and GPU."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.finding import answers
from kernelgraph.catalog.finding.answers import Found
from kernelgraph.catalog.finding.asks import Ask
from kernelgraph.catalog.finding.search import nearness
from kernelgraph.catalog.finding.search.index import BACKWARD, Index, Match
from kernelgraph.catalog.finding.search.lexicon import Lexicon
from kernelgraph.catalog.finding.search.matching import Criteria
from kernelgraph.catalog.finding.search.meanings import KINDS
from kernelgraph.catalog.finding.search.query import Query
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names, units
from kernelgraph.catalog.runs.filters import StandingsFilter
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.finding import search_criteria
from kernelgraph.resolvers.finding.search_criteria import STATED, Candidates
from kernelgraph.resolvers.ranking import best_runs
from kernelgraph.resolvers.runs import operations

MOST_ASKS, MOST_EXACT, MOST_NEAR = 50, 20, 10
_MOST_READ = 100  # the groups of one ask whose best runs are read


class Candidate(NamedTuple):
    run: Run
    found: Found


@dataclass(frozen=True)
class Resolution:
    problems: list[str]
    exact: list[Candidate] = field(default_factory=list)
    near: list[Candidate] = field(default_factory=list)


async def resolve(context: Context, asks: Sequence[Ask]) -> list[Resolution]:
    if len(asks) > MOST_ASKS:
        raise Invalid(f"asks: give at most {MOST_ASKS}, not {len(asks):,}")
    lexicon = await search_criteria.lexicon_of(context)
    return [await _resolve(context, ask, lexicon) async for ask in time_share.over(asks)]


async def _resolve(context: Context, ask: Ask, lexicon: Lexicon) -> Resolution:
    named = await operations.named(context, ask.operation.strip())
    query = ask.as_query(lexicon, is_named=bool(named))
    criteria = await search_criteria.criteria_of(context, query, lexicon)
    criteria = replace(criteria, allows_mixed_types=False)
    matches = await _matches(context, criteria, lexicon.operations, named)
    if query.is_in_doubt:
        return Resolution(query.problems)
    if not (candidates := await _meant(context, criteria, lexicon.operations, matches)):
        return Resolution(query.problems)

    criteria = await search_criteria.completed(context, criteria, candidates)
    by_gpu = await _by_gpu(context, criteria, candidates)
    for place, found in enumerate(by_gpu):
        if shown := await _best_runs(context, query, found, ask.by):
            answer = await _resolution(context, criteria, shown, list(chain(*by_gpu[place:])))
            if not answer.exact:
                answer.problems.extend(await _other_ways(context, criteria, matches, candidates))
            return answer
    return Resolution([*query.problems, "No run of it meets all that is asked for."])


async def _matches(
    context: Context, criteria: Criteria, index: Index, named: Operation | None
) -> list[Match]:
    query = criteria.query
    has_words = query.words or "operation" in query.filters
    found = await search_criteria.matches(context, query, index) if has_words else []
    by_id = {match.entry.operation.id: match for match in found}
    for operation in (named, *await operations.namesakes(context, named)) if named else ():
        if entry := index.entries.get(operation.id):
            by_id[operation.id] = Match(entry)
    return [
        match
        async for match in time_share.over(by_id.values())
        if all(miss.difference.path == "dtype" for miss in criteria.operation_misses(match.entry))
    ]


async def _meant(
    context: Context, criteria: Criteria, index: Index, matches: list[Match]
) -> Candidates:
    """The operation that the words name. Only if nobody has measured that, the nearest by name."""
    query, measured = criteria.query, await operations.measured(context)
    best = answers.best_named([each for each in matches if each.entry.operation.id in measured])
    plain = [match for match in matches if not match.other_work]
    if not best or (plain and all(match.other_work for match in best)):
        named = answers.best_named(matches)
        unmeasured = answers.listed(
            [m for m in named if criteria.fits_fixed_sizes(m.entry)] or named
        )
        query.complain(
            f"Nobody has measured {unmeasured} yet."
            if matches
            else f"No operation meets all of {quoted(query.text)}."
        )
    kinds = [word for word in query.words if word in KINDS]
    if not best and kinds and any(index.names_a_model(word) for word in query.words):
        query.complain(f"For other models' sizes, ask for just {quoted(' '.join(kinds))}.")
    return await search_criteria.with_groups(context, best)


async def _other_ways(
    context: Context, criteria: Criteria, matches: list[Match], meant: Candidates
) -> list[str]:
    """A harness's name for an operation may say more than the ask, and still be what was meant."""
    query, taken = criteria.query, {match.entry.operation.id for match, _ in meant}
    ways = []
    if "backward" in query.words:
        ways.append("Some harnesses give the pass as a parameter. For those, write pass=backward.")
    looser = [
        match
        for match in (matches if query.has_axes else ())
        if match.entry.operation.id not in taken and match.other_work < BACKWARD
        if not any(criteria.operation_misses(match.entry))
    ]
    candidates = await search_criteria.with_groups(context, looser)
    # What this finds wrong with those operations is no problem of the ask's.
    quiet = replace(criteria, query=replace(query, problems=[]))
    quiet = await search_criteria.completed(context, quiet, candidates)
    if fitting := [
        m for m, groups in candidates if await search_criteria.meeting(context, quiet, m, groups)
    ]:
        ways.append(
            f"These have that very shape, but may do other work: {answers.listed(fitting)}."
        )
    return ways


async def _by_gpu(
    context: Context, criteria: Criteria, candidates: Candidates
) -> list[list[Found]]:
    """The groups on the GPU that was asked for, and then those on each other, nearest first."""
    query, own, others = criteria.query, list[Found](), defaultdict[str, list[Found]](list)
    for match, groups in candidates:
        shared = list(criteria.operation_misses(match.entry))
        async for group in time_share.over(groups):
            found = Found(match, group, [*shared, *criteria.group_misses(match.entry, group)])
            if match.other_work or query.left_out:
                name = names.operation_name(match.entry.operation)
                found = found.missing("operation", query.text, name)
            if all(miss.difference.path != "license" for miss in found.misses):
                (own if group.gpu in criteria.gpus else others[group.gpu]).append(found)
    [asked] = query.filters["gpu"]
    return [own, *(others[gpu] for gpu in sorted(others, key=partial(nearness.of_gpus, asked)))]


async def _best_runs(
    context: Context, query: Query, found: list[Found], by: StandingsFilter
) -> list[Candidate]:
    """The best run of each group that has no miss, and of the nearest others."""
    found = sorted(found, key=lambda each: each.order)[:_MOST_READ]
    stated = await context.cache[STATED].load_many(each.group.workload for each in found)
    found = [each.with_workload(stated[each.group.workload], query) for each in found]
    found.sort(key=lambda each: each.order)
    if by == StandingsFilter():
        del found[sum(not each.misses for each in found) + MOST_NEAR :]
    await context.cache[RUNS].load_many(filter(None, (each.group.leader for each in found)))
    shown, near = list[Candidate](), 0
    for each in found:
        if near < MOST_NEAR and (run := await _best_run(context, each.group, by)):
            shown.append(Candidate(run, each))
            near += bool(each.misses)
    return shown


async def _best_run(context: Context, group: Group, by: StandingsFilter) -> Run | None:
    runs = context.cache[RUNS]
    leader = await runs.require(group.leader) if group.leader else None
    if leader and by.admits(leader):
        return leader
    if group.ranked_count <= 1:
        return None
    board = await best_runs.board_of(context, group, replace(by, best_per_project=True))
    return next(iter(await runs.require_many(best_runs.ids_in(board, Span(1)))), None)


async def _resolution(
    context: Context, criteria: Criteria, shown: list[Candidate], found: list[Found]
) -> Resolution:
    """Splits what is shown into the exact and the near, and gives every reason for doubt."""
    query, first = criteria.query, shown[0].found
    exact = sorted((each for each in shown if not each.found.misses), key=_best_first)
    near = [each for each in shown if each.found.misses]
    answering = [each.found for each in exact[:MOST_EXACT] or near]
    query.problems += answers.how_it_was_read(query, answering)
    groups = [(each.match, [each.group]) for each in answering]
    answers.explain_axes(query, await search_criteria.read_axes(context, criteria, groups))
    query.problems += answers.how_far_off(query, first, found, criteria.gpus)
    query.problems += answers.what_else(query, [each.found for each in shown], found)
    if len(exact) > MOST_EXACT:
        count = sum(not each.misses for each in found)
        query.complain(f"Only some of {count:,} groups are shown. Give more axes.")
    tied = [each for each in answering if each.is_as_near_as(first)]
    stated = await context.cache[STATED].load_many(each.group.workload for each in tied)
    if not any(first.closeness) and (differing := answers.left_open(tied, stated)):
        query.complain(f"These differ in {differing}, which the ask leaves open.")
    elif exact and (sizes := answers.unasked(first, criteria)):
        query.complain(f"It has {sizes}, which the ask leaves open.")
    if len(exact) > 1:
        query.complain(answers.INDICATIVE)
    return Resolution(query.problems, exact[:MOST_EXACT], near)


def _best_first(candidate: Candidate) -> tuple[bool, str, float, str]:
    """Times come first. Values of another kind are ordered among themselves."""
    run = candidate.run
    assert run.primary, "A ranked run has a primary measurement."
    unit, kind = run.primary.unit, units.kind_of(run.primary.unit)
    scale = units.UNITS[unit].scale if unit in units.UNITS else 1
    return kind != "time", kind, run.score * scale, run.order
