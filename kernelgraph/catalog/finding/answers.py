"""Which operations an ask means, which of their groups come nearest, and what to say of those."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL, cut
from kernelgraph.catalog.finding.computations import SEED
from kernelgraph.catalog.finding.gists import gist_of
from kernelgraph.catalog.finding.search import nearness
from kernelgraph.catalog.finding.search.entries import Stated
from kernelgraph.catalog.finding.search.index import Match
from kernelgraph.catalog.finding.search.matching import Criteria
from kernelgraph.catalog.finding.search.meanings import STAGES
from kernelgraph.catalog.finding.search.nearness import Miss
from kernelgraph.catalog.finding.search.query import Query
from kernelgraph.catalog.finding.search.shapes import AxesRead
from kernelgraph.catalog.finding.wording import off_in_words
from kernelgraph.catalog.hardware import number_types
from kernelgraph.catalog.ranking.differences import Difference
from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.catalog.runs import names

INDICATIVE = "These results are from different groups, so their order is only indicative."
_MOST_NAMED = 3


class Found(NamedTuple):
    match: Match
    group: Group
    misses: list[Miss]

    @property
    def closeness(self) -> tuple[int, float]:
        """Of its shape and its type."""
        return nearness.closeness(self.misses)[:2]

    @property
    def order(self) -> tuple[object, ...]:
        return nearness.closeness(self.misses), -self.group.ranked_count, self.group.id

    def is_as_near_as(self, other: "Found") -> bool:
        return nearness.closeness(self.misses) == nearness.closeness(other.misses)

    def missing(self, path: str, asked: object, found: object, distance: float = 0) -> "Found":
        miss = Miss(Difference(path, [asked, found]), distance)
        return self._replace(misses=[miss, *self.misses])

    def with_workload(self, stated: Stated, query: Query) -> "Found":
        """A suite has many shapes, a backward pass is other work, and memory is no speed."""
        found = self
        is_asked = bool(query.passes) or "backward" in self.match.entry.words
        if stated.stated_pass not in (None, "forward") and not is_asked:
            found = found.missing("pass", "forward", stated.stated_pass, distance=1)
        if self.group.measures_memory:
            found = found.missing("metric", "speed", self.group.metric, distance=math.inf)
        return found.missing("workload", names.SINGLE_CASE, stated.suite) if stated.suite else found


def best_named(matches: Sequence[Match]) -> list[Match]:
    """Keeps the plainest matches: `rmsnorm` finds a fused RMSNorm only if there is no plain one."""
    # A held token could otherwise hide the catalog's operations behind a better name.
    trusted = [match for match in matches if not match.entry.operation.provisional]
    least = min((match.other_work for match in trusted or matches), default=0)
    return [match for match in matches if match.other_work <= least]


def listed(matches: Iterable[Match]) -> str:
    """Their names, with one for all that differ only in their sizes."""
    by_gist = defaultdict(list)
    for name in dict.fromkeys(names.operation_name(match.entry.operation) for match in matches):
        by_gist[gist_of(name)[:2]].append(name)
    each = [
        alike[0] + (" (and other sizes)" if len(alike) > 1 else "") for alike in by_gist.values()
    ]
    more = f" and {len(each) - _MOST_NAMED:,} more" if len(each) > _MOST_NAMED else ""
    return ", ".join(each[:_MOST_NAMED]) + more


def how_it_was_read(query: Query, shown: Sequence[Found]) -> Iterator[str]:
    matches = [each.match for each in shown]
    if any(match.other_work for match in matches) or query.left_out:
        yield (
            f"Nothing measured is just {quoted(query.text)}. "
            f"The nearest by name may do other work: {listed(matches)}."
        )
    elif any(match.left_out for match in matches) or query.corrections or query.readings:
        yield f"{quoted(query.text)} was read as {listed(matches)}."
    if projecting := [match for match in matches if match.entry.has_projections]:
        yield f"{listed(projecting)} takes a layer's input, so its time includes the projections."


def explain_axes(query: Query, read: AxesRead) -> None:
    if read.synonyms:
        query.complain(f"The axes were read so: {'; '.join(map(' → '.join, read.synonyms))}.")
    if read.complain_of_unknown(query):
        query.complain(f"The axes here are {cut(', '.join(sorted(read.stored)), LONGEST_LABEL)}.")


def how_far_off(
    query: Query, first: Found, others: Iterable[Found], gpus: Collection[str]
) -> Iterator[str]:
    """`gpus` are those that were asked for."""
    if first.group.gpu not in gpus:
        yield (
            f"It has no result under the GPU name {quoted(query.filters['gpu'][0])}. "
            f"These are from the nearest GPU that has one, the {first.group.gpu}."
        )
    if any(miss.difference.path == "workload" for miss in first.misses):
        yield "The first is the score of a whole suite, and may not be the time of your shape."
    if (times := nearness.times_off(first.misses)) > nearness.FAR_TIMES:
        yield f"Even the nearest shape is far from yours: {off_in_words(times)}."
    elsewhere = (each for each in others if each.group.gpu != first.group.gpu)
    nearest = min(elsewhere, key=lambda each: each.closeness, default=first)
    if nearest.closeness < first.closeness and nearest.group.gpu not in gpus:
        yield f"On the {nearest.group.gpu}, {listed([nearest.match])} is nearer in shape or type."


def what_else(query: Query, shown: Sequence[Found], found: Iterable[Found]) -> Iterator[str]:
    """What the ask may have meant, though the results do not show it."""
    on_gpu = [each for each in found if each.group.gpu == shown[0].group.gpu]
    stages = {word for each in on_gpu for word in STAGES if word in each.match.entry.words}
    if len(stages) > 1 and stages.isdisjoint(query.words):
        yield "It was measured as a decode and as a prefill. Add the one that you mean."
    seen = {each.match.entry.operation.id for each in shown}
    unplaced = [
        each.match
        for each in on_gpu
        if each.misses and each.match.entry.operation.id not in seen
        if all(miss.is_axis and miss.difference.values[1] is None for miss in each.misses)
    ]
    if unplaced and any(shown[0].closeness):
        yield f"These may fit better, but do not state all of your axes: {listed(unplaced)}."


def unasked(found: Found, criteria: Criteria) -> str:
    """The sizes of a single case that the ask says nothing of."""
    group = found.group
    wanted = criteria.shape(found.match.entry, group.axes).wanted
    used = {SEED}.union(*(each.way.needs for each in wanted if each.way))
    sizes = (f"{name} = {values[0]}" for name, values in group.axes.items() if name not in used)
    return cut(", ".join(sizes), LONGEST_LABEL)


def left_open(shown: Sequence[Found], workloads: Mapping[str, Stated]) -> str | None:
    """What sets apart results that meet the ask equally well."""
    values = defaultdict[str, set[object]](set)
    for match, group, _ in shown:
        stated = workloads[group.workload]
        sizes = match.entry.constants | ({} if stated.suite else stated.cases[0])
        for name, value in (*sizes.items(), *stated.texts.items(), ("gpu", group.gpu)):
            values[name].add(frozenset(number_types.named_in(str(value))) or value)
        values["type"] |= {match.entry.main_dtypes} if match.entry.main_dtypes else set()
    differing = sorted(name for name, found in values.items() if len(found) > 1 and name != SEED)
    return cut(", ".join(differing), LONGEST_LABEL) or None
