"""Queries that are as costly as the default limits allow."""

import math
import random
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import graphql
import strawberry
from graphql import GraphQLField, GraphQLObjectType, GraphQLSchema

from kernelgraph.graph.execution import checking
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.schema import CONFIG
from kernelgraph.graph.schema import Query

Shape = Callable[[int], str]  # It gives a query that repeats some field this many times.
_LIMITS = Limits()


@cache
def _schema() -> GraphQLSchema:
    return strawberry.Schema(Query, config=CONFIG)._schema


def cost_of(query: str) -> float:
    """The sum of its fields' costs, or infinity for a query that passes some other limit."""
    try:
        surveys, _ = checking.validate(checking.parse(query, _LIMITS), _schema(), (), _LIMITS)
    except checking.InvalidQuery:
        return math.inf
    [total] = (survey.total({}) for survey in surveys.values())
    return total.work if total.fields <= _LIMITS.cost else math.inf


def largest_allowed(shape: Shape) -> str | None:
    counts = range(1, _LIMITS.aliases + 1)
    most = bisect_right(counts, float(_LIMITS.work), key=lambda count: cost_of(shape(count)))
    return shape(most) if most else None


def aliased(count: int, field: Callable[[int], str]) -> str:
    return " ".join(f"a{number}: {field(number)}" for number in range(count))


def instant(number: int) -> str:
    """A time after all of the catalog's runs. Each number gives another, to defeat the caches."""
    return f'"2026-12-01T{number // 3600 % 24:02}:{number // 60 % 60:02}:{number % 60:02}Z"'


class Generator:
    """Walks a random path down the schema, and repeats one field on it as often as is allowed."""

    def __init__(self, seed: int, ids: Mapping[str, Sequence[str]]) -> None:
        """`ids` has some stored documents for each type, by the type's name."""
        self._chance, self._ids = random.Random(seed), ids

    def query(self) -> str:
        """A query that takes at least a tenth of the limit on cost."""
        while True:
            shape = self._shape()
            # The cost grows by the same amount with each repeat.
            once, twice = cost_of(shape(1)), cost_of(shape(2))
            dear = once + (twice - once) * (_LIMITS.aliases - 1) >= _LIMITS.work / 10
            if dear and (found := largest_allowed(shape)):
                return found

    def _shape(self) -> Shape:
        path: list[tuple[str, GraphQLField]] = []
        kind: object = _schema().query_type
        while isinstance(kind, GraphQLObjectType):
            fields = list(kind.fields.items())
            # Lists multiply the work, and fields with arguments do the most of it.
            weights = [
                1 + 4 * bool(field.args) + 8 * ("[" in str(field.type)) * (len(path) < 6)
                for _, field in fields
            ]
            path += self._chance.choices(fields, weights)
            kind = graphql.get_named_type(path[-1][1].type)
        end = "" if graphql.is_leaf_type(kind) else "{ id }"
        repeated, seed = self._chance.randrange(len(path)), self._chance.random()

        def text(depth: int, count: int, chance: random.Random) -> str:
            if depth == len(path):
                return end

            def field(_: int) -> str:
                name, definition = path[depth]
                return (
                    f"{name}{self._arguments(definition, chance)} {text(depth + 1, count, chance)}"
                )

            return f"{{ {aliased(count, field) if depth == repeated else field(0)} }}"

        return lambda count: text(0, count, random.Random(seed))

    def _arguments(self, field: GraphQLField, chance: random.Random) -> str:
        def id_of(kind: str) -> str:
            return f'"{chance.choice(self._ids.get(kind) or self._ids["Run"])}"'

        at, words = instant(chance.randrange(86_400)), ("", "gemm", "norm b200", "atention n=7")
        values = {
            "first": "100",
            "bins": "100",
            "id": id_of(graphql.get_named_type(field.type).name),
            "baseline": id_of("Implementation"),
            "candidate": id_of("Implementation"),
            "runs": f"[{', '.join(id_of('Run') for _ in range(8))}]",
            "slug": f'"project-{chance.randrange(1000)}"',
            "query": f'"{chance.choice(words)}"',
            "asks": f'{{operation: "{chance.choice(words)}", gpu: "nvidia", by: {{asOf: {at}}}}}',
            "value": f'"{chance.randint(1, 5000)} us"',
            "at": at,
            "by": f"{{asOf: {at}, bestPerProject: {chance.choice(['true', 'false'])}}}",
            "filter": f'{{observedBefore: {at}, gpu: "nvidia"}}',
        }
        given = ", ".join(f"{name}: {values[name]}" for name in field.args if name in values)
        return f"({given})" if given else ""
