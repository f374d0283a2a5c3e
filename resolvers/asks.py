"""Answers an ask with the best known kernels for its operation, shape and GPU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from catalog import names, number_types, units
from catalog.asks import Ask
from catalog.computations import SEED, Computation, with_norm_axes
from catalog.differences import Difference
from catalog.errors import Invalid, quoted
from catalog.filters import StandingsFilter
from catalog.groups import Group
from catalog.limits import LONGEST_LABEL, cut
from catalog.runs import Run
from catalog.search.index import LESSER_DTYPE, Entry, Match
from catalog.search.matching import Criteria, Miss
from catalog.search.parsing import Known
from catalog.search.query import Query
from catalog.topics import topic_of
from catalog.workloads import Workload
from db.engine.spans import Span
from db.runs import RUNS
from db.workloads import WORKLOADS
from resolvers import best_runs, operations, search_criteria
from resolvers.common.context import Context
from resolvers.groups import OF_OPERATION
from resolvers.search_criteria import Candidates, axes_of

MOST_ASKS, MOST_EXACT, MOST_NEAR = 50, 20, 10
_MOST_READ = 100  # the groups of one ask whose workloads and best runs are read
INDICATIVE = "These results are from different groups, so their order is only indicative."


class Candidate(NamedTuple):
    run: Run
    mismatches: list[Difference]


@dataclass(frozen=True)
class Resolution:
    exact: list[Candidate]
    near: list[Candidate]
    problems: list[str]


class _Found(NamedTuple):
    entry: Entry
    group: Group
    misses: list[Miss]

    def closeness(self) -> tuple[float, ...]:
        distances = [miss.distance for miss in self.misses if miss.distance]
        return len(distances), sum(distances), len(self.misses), -self.group.ranked_count


async def resolve(context: Context, asks: Sequence[Ask]) -> list[Resolution]:
    if len(asks) > MOST_ASKS:
        raise Invalid(f"asks: give at most {MOST_ASKS}, not {len(asks):,}")
    known = await search_criteria.known_names(context)
    return [await _resolve(context, ask, known) async for ask in context.time_share.over(asks)]


async def _resolve(context: Context, ask: Ask, known: Known) -> Resolution:
    named = await operations.named(context, ask.operation.strip())
    query = ask.as_query(known, is_named=bool(named))
    criteria = await search_criteria.criteria_of(context, query, known)
    has_words = query.words or "operation" in query.filters
    matches = await search_criteria.matches(context, query, known.operations) if has_words else []
    if query.problems:
        # With a word left out, the best kernel for something else would pass for the answer.
        return Resolution([], [], query.problems)
    by_id = {match.entry.operation.id: match for match in matches}
    for operation in (named, *await operations.namesakes(context, named)) if named else ():
        if entry := known.operations.entries.get(operation.id):
            by_id[operation.id] = Match(entry, (0, 0))
    if not (candidates := await _best_named(context, criteria, list(by_id.values()))):
        return Resolution([], [], query.problems)

    _settle_axes(query, candidates)
    criteria = await search_criteria.completed(context, criteria, candidates)
    found = [
        _Found(match.entry, group, misses)
        for match, groups in candidates
        async for group in context.time_share.over(groups)
        for misses in [list(criteria.group_misses(match.entry, group))]
        if not any(map(_rules_out, misses))
    ]
    found.sort(key=_Found.closeness)
    matching = sum(not each.misses for each in found)
    is_filtered = ask.by != StandingsFilter()
    del found[_MOST_READ if is_filtered else min(matching + MOST_NEAR, _MOST_READ) :]
    workloads = await context.cache[WORKLOADS].load_many(each.group.workload for each in found)
    found = [
        await _with_nearest_case(context, criteria, each, workloads[each.group.workload])
        async for each in context.time_share.over(found)
        if _computes_in(query, each.entry, workloads[each.group.workload])
    ]
    await context.cache[RUNS].load_many(filter(None, (each.group.leader for each in found)))
    exact, near = list[tuple[Run, _Found]](), list[Candidate]()
    for each in sorted(found, key=_Found.closeness):
        if len(near) < MOST_NEAR and (run := await _best_run(context, each.group, ask.by)):
            if each.misses:
                near.append(Candidate(run, [miss.difference for miss in each.misses]))
            else:
                exact.append((run, each))
    exact.sort(key=lambda pair: _best_first(pair[0]))

    if not (exact or near):
        query.complain("No run of it meets all that is asked for.")
    if len(exact) > MOST_EXACT or matching > _MOST_READ:
        query.complain(f"Only some of {matching:,} groups are shown. Give more axes.")
    del exact[MOST_EXACT:]
    if left_open := sorted(_left_open([each for _, each in exact], workloads)):
        query.complain(f"These differ in {cut(', '.join(left_open))}, which the ask leaves open.")
    if len(exact) > 1:
        query.complain(INDICATIVE)
    return Resolution([Candidate(run, []) for run, _ in exact], near, query.problems)


async def _best_named(context: Context, criteria: Criteria, matches: list[Match]) -> Candidates:
    """Of the operations measured on the GPU, those whose names say least beyond what was asked.

    So `rmsnorm` is not answered with a fused add and RMSNorm, while there is a plain one.
    """
    query = criteria.query
    typed = [
        match
        async for match in context.time_share.over(matches)
        if criteria.fit(match)[0] < match.fit[0] + LESSER_DTYPE
        and not any(criteria.operation_misses(match.entry))
    ]
    groups = await context.cache[OF_OPERATION].load_many(m.entry.operation.id for m in typed)
    on_gpu = [
        (match, own)
        async for match in context.time_share.over(typed)
        if (own := [g for g in groups[match.entry.operation.id] if g.gpu in criteria.gpus])
    ]
    if not on_gpu:
        asked = " in ".join([quoted(query.text), *query.filters.get("dtype", ())])
        # Where only its workloads have a type, an operation's groups may be of any.
        certain = [m for m in typed if m.entry.is_typed or "dtype" not in query.filters]
        others = sorted({group.gpu for m in certain for group in groups[m.entry.operation.id]})
        advice = f" There are some on {cut(', '.join(others), LONGEST_LABEL)}." if others else ""
        if any("_" in each for each in query.filters.get("dtype", ())):
            advice += " A type without its variant, such as fp8, finds more."
        query.complain(f"No ranked run of {asked} is on {query.filters['gpu'][0]}.{advice}")
        return []
    # A held token could otherwise hide the catalog's operations behind a better name.
    trusted = [match.fit for match, _ in on_gpu if not match.entry.operation.provisional]
    best = min(trusted or [match.fit for match, _ in on_gpu])
    chosen = [(match, own) for match, own in on_gpu if match.fit <= best]
    if best[1] or query.corrections:
        read = list(dict.fromkeys(names.operation_name(m.entry.operation) for m, _ in chosen))
        more = f" and {len(read) - 3:,} more" if len(read) > 3 else ""
        query.complain(f"{quoted(query.text)} was read as {', '.join(read[:3])}{more}.")
    return chosen


def _settle_axes(query: Query, candidates: Candidates) -> None:
    """A norm's axes go by many names. For any other axis, the asker must learn the stored ones."""
    stored = {name for match, groups in candidates for name in axes_of(match.entry, groups)}
    if not query.axes.keys() <= stored:
        topic = topic_of(names.operation_name(candidates[0][0].entry.operation))
        query.axes = with_norm_axes(topic, query.axes)
    if stored and not query.axes.keys() <= stored:
        query.complain(f"The axes here are {cut(', '.join(sorted(stored)), LONGEST_LABEL)}.")


def _computes_in(query: Query, entry: Entry, workload: Workload) -> bool:
    """A search also takes the type of a workload's output or accumulator."""
    if entry.is_typed or "dtype" not in query.filters:
        return True
    computation = Computation.of(entry.operation, workload)
    asked = number_types.named_in(" ".join(query.filters["dtype"]))
    return not (computation and computation.types) or asked <= computation.types


def _rules_out(miss: Miss) -> bool:
    """Another shape is near, and so is a type that is not stated. Another type is not."""
    path, (_, found) = miss.difference.path, miss.difference.values
    return path == "license" or (path == "dtype" and found is not None)


async def _with_nearest_case(
    context: Context, criteria: Criteria, found: _Found, workload: Workload
) -> _Found:
    """A group knows each axis's values, but only its suite tells which of them go together."""
    if not workload.suite:
        return found
    suite = Miss(Difference("workload", [names.SINGLE_CASE, names.workload_label(workload)]), 0)
    others = [miss for miss in found.misses if not miss.difference.path.startswith("axes.")]
    cases = [
        found._replace(misses=[suite, *others, *criteria.axis_misses(found.entry, values)])
        async for _, axes in context.time_share.over(workload.cases)
        for values in [{name: [value] for name, value in axes.items()}]
    ]
    return min(cases, key=_Found.closeness)


async def _best_run(context: Context, group: Group, by: StandingsFilter) -> Run | None:
    runs = context.cache[RUNS]
    leader = await runs.require(group.leader) if group.leader else None
    if leader and by.admits(leader):
        return leader
    if group.ranked_count <= 1:
        return None
    board = await best_runs.board_of(context, group, replace(by, best_per_project=True))
    return next(iter(await runs.require_many(best_runs.ids_in(board, Span(1)))), None)


def _best_first(run: Run) -> tuple[bool, str, float, str]:
    """Times come first. Values of another kind are ordered among themselves."""
    assert run.primary, "A ranked run has a primary measurement."
    unit, kind = run.primary.unit, units.kind_of(run.primary.unit)
    scale = units.UNITS[unit].scale if unit in units.UNITS else 1
    return kind != "time", kind, run.score * scale, run.order


def _left_open(exact: list[_Found], workloads: dict[str, Workload]) -> Iterator[str]:
    values = defaultdict[str, set[object]](set)
    for entry, group, _ in exact if len(exact) > 1 else ():
        stated = {name: str(size) for name, size in entry.constants.items()}
        stated |= names.parameters(workloads[group.workload]) | {"gpu": group.gpu}
        for name, value in stated.items():
            values[name].add(frozenset(number_types.named_in(value)) or value)
        values["type"] |= {entry.main_dtypes} if entry.main_dtypes else set()
    return (name for name, found in values.items() if len(found) > 1 and name != SEED)
