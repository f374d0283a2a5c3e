"""Every operation, by each name that it goes by."""

from collections.abc import Iterable

from catalog.operations import Operation


class OperationNames:
    def __init__(self, operations: Iterable[Operation]) -> None:
        self.operations = sorted(operations, key=lambda each: (each.slug, each.id))
        # Where two operations claim a name, one from an export wins, and otherwise the older.
        by_priority = sorted(self.operations, key=lambda each: (not each.curated, each.arrival))
        self._named = {operation.id: operation for operation in by_priority}
        for operation in by_priority:
            self._named.setdefault(operation.slug, operation)
        self._aliased: dict[str, Operation] = {}
        for operation in by_priority:
            for alias in operation.aliases:
                self._aliased.setdefault(alias, operation)

    def named(self, name: str) -> Operation | None:
        """By digest, slug or alias."""
        found = (self._named.get(name), self._aliased.get(name))
        return min(filter(None, found), key=lambda each: not each.curated, default=None)

    def address(self, operation: Operation) -> str:
        """Its slug, unless another operation holds that."""
        holder = self.named(operation.slug)
        return operation.slug if holder and holder.id == operation.id else operation.id
