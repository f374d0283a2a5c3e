"""Every operation, by each name that it goes by."""

from collections.abc import Iterable

from catalog.digests import as_digest
from catalog.names import slugify
from catalog.operations import Operation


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
