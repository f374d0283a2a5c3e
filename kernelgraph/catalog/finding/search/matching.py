"""Finds the search filters that a group fails, and by how much, to order the near misses."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.finding.operation_names import MODEL_TAG
from kernelgraph.catalog.finding.search import meanings, nearness
from kernelgraph.catalog.finding.search.entries import Entry, Stated
from kernelgraph.catalog.finding.search.index import Match
from kernelgraph.catalog.finding.search.nearness import Miss
from kernelgraph.catalog.finding.search.query import Query
from kernelgraph.catalog.finding.search.shapes import Shape
from kernelgraph.catalog.hardware import number_types
from kernelgraph.catalog.ranking.differences import Difference
from kernelgraph.catalog.ranking.groups import Group

_NOTHING = Stated({}, frozenset(), frozenset(), [], None)
# These outweigh the penalties of any words.
_OTHER_WORK, _MIXED_TYPES = 2000, 1000


@dataclass(frozen=True)
class Criteria:
    """A query whose names have been looked up in the database."""

    query: Query
    gpus: frozenset[str]
    # Maps the `project` and `source` filters, if given, to the slugs that they name.
    slugs: Mapping[str, frozenset[str]]
    entered: frozenset[str]  # the groups in which those projects rank
    licensed: frozenset[str]  # the groups in which a run ranks under the licence that is asked for
    workloads: Mapping[str, Stated] = field(default_factory=dict)
    # A search for fp8 finds a product of fp8 and fp4, but that is no answer to an ask for fp8.
    allows_mixed_types: bool = True
    _shapes: dict[tuple[str, ...], Shape] = field(default_factory=dict)

    def needs_workload(self, entry: Entry, group: Group) -> bool:
        """A group knows each axis's values, but only its workload tells which go together."""
        query = self.query
        needs_cases = query.has_axes and len(group.axes) > 1
        return needs_cases or bool(query.texts) or ("dtype" in query.filters and not entry.is_typed)

    def fit(self, match: Match) -> list[int]:
        """Less is better."""
        worse = _OTHER_WORK * match.other_work + _MIXED_TYPES * self.is_mixed(match.entry)
        return [worse + match.penalty, match.left_out]

    def is_mixed(self, entry: Entry) -> bool:
        """Whether it also computes in a type that was not asked for."""
        return bool(self._types and _number_types(entry.main_dtypes) - self._types)

    def operation_misses(self, entry: Entry) -> Iterator[Miss]:
        filters, family = self.query.filters, entry.operation.family
        if entry.is_typed:
            yield from self._dtype_misses(
                entry.dtypes, entry.main_dtypes, may_mix=self.allows_mixed_types
            )
        if "family" in filters and family not in map(slugify, filters["family"]):
            yield Miss(Difference("family", [self._asked("family"), family]))
        for name, prefix in (("tag", ""), ("model", MODEL_TAG)):
            if name in filters and entry.tags.isdisjoint(prefix + each for each in filters[name]):
                yield Miss(Difference(name, [self._asked(name), None]))

    def is_met_by(self, entry: Entry, group: Group) -> bool:
        """Whether it has no `group_misses`, which is far quicker to tell than what they are."""
        return not any(self._misses_beside_shape(entry, group)) and (
            not self.query.has_axes or self.shape(entry, group.axes).is_among(self._cases(group))
        )

    def group_misses(self, entry: Entry, group: Group) -> Iterator[Miss]:
        yield from self._misses_beside_shape(entry, group)
        if self.query.has_axes:
            yield from self.shape(entry, group.axes).misses(self._cases(group))

    def _misses_beside_shape(self, entry: Entry, group: Group) -> Iterator[Miss]:
        stated = self.workloads.get(group.workload, _NOTHING)
        if not entry.is_typed:
            # Some harnesses fill in columns of types that a kernel does not use.
            main = entry.main_dtypes or stated.main_dtypes
            may_mix = self.allows_mixed_types or not (entry.main_dtypes or "gemm" in entry.words)
            yield from self._dtype_misses(entry.dtypes | stated.dtypes, main, may_mix=may_mix)
        for name, wanted in self.query.texts.items():
            passes = [meanings.pass_in(name, each) for each in wanted]
            found = stated.pass_of(entry) if all(passes) else stated.texts.get(name)
            if found not in (passes if all(passes) else wanted):
                yield Miss(Difference(name, [" or ".join(wanted), found]))
        if "gpu" in self.query.filters and group.gpu not in self.gpus:
            yield Miss(Difference("gpu", [self._asked("gpu"), group.gpu]))
        if "project" in self.slugs and group.id not in self.entered:
            yield Miss(Difference("project", [self._asked("project"), None]))
        if "source" in self.slugs and self.slugs["source"].isdisjoint(dict(group.ranked_by_source)):
            yield Miss(Difference("source", [self._asked("source"), None]))
        if "license" in self.query.filters and group.id not in self.licensed:
            yield Miss(Difference("license", [self._asked("license"), None]))

    def shape(self, entry: Entry, own_axes: Collection[str]) -> Shape:
        """Groups come one operation after another, so only the last shape is worth keeping."""
        key = (entry.operation.id, *own_axes)
        if key not in self._shapes:
            self._shapes.clear()
            self._shapes[key] = Shape(self.query, entry, own_axes)
        return self._shapes[key]

    def could_be_met_by(self, entry: Entry) -> bool:
        return not any(self.operation_misses(entry)) and self.fits_fixed_sizes(entry)

    def fits_fixed_sizes(self, entry: Entry) -> bool:
        """Whether the operation could be measured on the shape that is asked for."""
        return all(miss.difference.values[1] is None for miss in self.shape(entry, ()).misses())

    def _cases(self, group: Group) -> list[dict[str, int]]:
        cases = self.workloads.get(group.workload, _NOTHING).cases
        return cases or [{name: n} for name, sizes in group.axes.items() for n in sizes] or [{}]

    @cached_property
    def _types(self) -> set[str]:
        return _number_types(self.query.filters.get("dtype", ()))

    def _dtype_misses(
        self, stated: frozenset[str], main: frozenset[str], *, may_mix: bool
    ) -> Iterator[Miss]:
        """A type that an operation only returns, or keeps its scales in, is not its type."""
        if not (asked := self.query.filters.get("dtype")):
            return
        computed = _number_types(main)
        fits = computed & self._types if may_mix else computed <= self._types
        if not stated.issuperset(asked) or (computed and self._types and not fits):
            is_variant = computed == self._types and "_" in "".join(asked)
            found = _label(each for each in stated if "_" in each) if is_variant else None
            values = ["/".join(asked), found or _label(main or (t for t in stated if "_" not in t))]
            yield Miss(Difference("dtype", values), nearness.of_types(self._types, computed))

    def _asked(self, name: str) -> str:
        return " or ".join(self.query.filters[name])


def _number_types(dtypes: Iterable[str]) -> set[str]:
    return number_types.named_in(" ".join(dtypes))


def _label(dtypes: Iterable[str]) -> str | None:
    """Beside `nvfp4`, `fp4` says nothing."""
    found = set(dtypes)
    return cut("/".join(sorted(found - {each[2:] for each in found}))) or None
