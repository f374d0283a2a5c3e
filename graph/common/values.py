"""Small types that have no identity of their own."""

from collections.abc import Iterable
from typing import Self

import strawberry

from kernelgraph.catalog.ranking import differences
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import described
from kernelgraph.graph.common.scalars import JSON


@strawberry.type(description="A name and its text.")
class KeyValue:
    key: str = described("The name.")
    value: str = described("The text.")


def key_values(pairs: Iterable[tuple[str, str]]) -> list[KeyValue]:
    return [KeyValue(key=key, value=value) for key, value in pairs]


@strawberry.type(description="A field that differs.")
class Difference:
    path: str = described("Its root cause, such as `protocol.harness.version`.")
    values: list[JSON | None] = described(
        "One for each run. In a search: asked, then found.", metadata=cost(items=2)
    )

    @classmethod
    def of(cls, document: differences.Difference) -> Self:
        return cls(path=document.path, values=document.values)
