"""Every operation, by each name that it goes by."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice

from kernelgraph.catalog.common.digests import as_digest
from kernelgraph.catalog.common.garbage import cached_property
from kernelgraph.catalog.common.limits import MOST_ENTRIES, cut_names
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.finding.gists import Gist, gist_of
from kernelgraph.catalog.runs.names import operation_name
from kernelgraph.catalog.runs.operations import Operation

MODEL_TAG = "model:"


class OperationNames:
    def __init__(self, operations: Iterable[Operation]) -> None:
        self.operations = sorted(operations, key=lambda each: (each.slug, each.id))
        # Where two operations claim a name, one from an export wins, and otherwise the older.
        by_priority = sorted(self.operations, key=lambda each: (not each.curated, each.arrival))
        self._by_id = {operation.id: operation for operation in by_priority}
        # Within an export, a slug comes before any alias.
        claims = [(each.slug, each) for each in by_priority if each.curated]
        claims += [(name, each) for each in by_priority for name in (each.slug, *each.aliases)]
        self._named: dict[str, Operation] = {}
        for name, operation in claims:
            # Readers take `my_op` for `my-op`, so a held token could draw files away with it.
            older = self._named.get(slugify(name)) if operation.provisional else None
            self._named.setdefault(name, older or operation)

    def named(self, name: str) -> Operation | None:
        """By digest, slug or alias. A digest comes first, since a slug can spell its digits."""
        return self._by_id.get(as_digest(name)) or self._named.get(name)

    def address(self, operation: Operation) -> str:
        """Its slug, unless another operation holds that."""
        holder = self.named(operation.slug)
        return operation.slug if holder and holder.id == operation.id else operation.id

    def printed_as(self, name: str) -> list[Operation]:
        """Those with this name for people, whatever its letter case and its spacing."""
        return self._by_printed_name.get(_plain(name), [])

    def printed_like(self, operation: Operation) -> list[Operation]:
        """The others of its name. Those of held tokens count only for each other."""
        return [
            other
            for other in self.printed_as(operation_name(operation))
            if other.id != operation.id and (operation.provisional or not other.provisional)
        ]

    def namesakes(self, operation: Operation) -> list[Operation]:
        """The same operation as other harnesses wrote it down, whose results go with its own."""
        alike = self.printed_like(operation)
        return [each for each in alike if each.signature_key == operation.signature_key]

    def tags_with_namesakes(self) -> dict[str, frozenset[str]]:
        """Each operation's tags, and the models that only a trusted namesake of it names."""
        found = {}
        for alike in self._by_printed_name.values():
            models = defaultdict[Hashable, set[str]](set)
            for each in alike if len(alike) > 1 else ():
                tags = () if each.provisional else cut_names(each.tags)
                models[each.signature_key].update(t for t in tags if t.startswith(MODEL_TAG))
            for each in alike:
                shared = islice(models[each.signature_key], MOST_ENTRIES) if models else ()
                found[each.id] = frozenset(map(str.lower, (*cut_names(each.tags), *shared)))
        return found

    def with_gist_of(self, operation: Operation) -> list[tuple[Gist, Operation]]:
        """Those whose names differ from its own at most in sizes and types, and itself."""
        found = self._by_gist.get(gist_of(operation_name(operation)).key, [])
        return [pair for pair in found if operation.provisional or not pair[1].provisional]

    @cached_property
    def _by_gist(self) -> dict[str, list[tuple[Gist, Operation]]]:
        found = defaultdict(list)
        for operation in self.operations:
            gist = gist_of(operation_name(operation))
            found[gist.key].append((gist, operation))
        return dict(found)

    @cached_property
    def _by_printed_name(self) -> dict[str, list[Operation]]:
        found = defaultdict(list)
        for operation in self.operations:
            found[_plain(operation_name(operation))].append(operation)
        return dict(found)

    @cached_property
    def by_family(self) -> list[Operation]:
        return sorted(self.operations, key=lambda each: each.family)

    @cached_property
    def families(self) -> dict[str, int]:
        """How many operations each family has, the largest first."""
        return dict(Counter(each.family for each in self.by_family).most_common())

    @cached_property
    def models(self) -> dict[str, list[Operation]]:
        """The operations that each model uses, by its slug."""
        found = defaultdict(list)
        for operation in self.operations:
            for tag in dict.fromkeys(operation.tags):
                if tag.startswith(MODEL_TAG) and tag != MODEL_TAG:
                    found[tag.removeprefix(MODEL_TAG)].append(operation)
        return dict(sorted(found.items()))


def _plain(name: str) -> str:
    """Other punctuation counts, since `fill<int>` is not `fill<int*>`."""
    return re.sub(r"[\s_-]+", "", name.casefold())
