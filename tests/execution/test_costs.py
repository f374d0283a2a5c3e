"""What a query costs, and the limits on its variables and its reply."""

import re

import graphql
import orjson
import pytest
import strawberry
from strawberry.extensions import SchemaExtension

from bench import fairness
from bench.costly import aliased, cost_of
from bench.factories import entry
from bench.rig import DOSSIER
from kernelgraph.db.engine.reader import Reader
from kernelgraph.graph.common import costs
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.plans import definition_of
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.server.pages.common.queries import query_of
from tests.support.api import ROOT, Api, replace_field


def without_cost(api):
    """Only an `async` field can read MongoDB, so this covers every field that aggregates."""
    found = []
    for kind in api.schema._schema.type_map.values():
        for name, field in kind.fields.items() if graphql.is_object_type(kind) else ():
            if (definition := definition_of(field)) and not definition.is_subscription:
                declared = costs.declared_cost(definition)
                is_list = graphql.is_list_type(graphql.get_nullable_type(field.type))
                if (definition.is_async and not declared) or (
                    is_list and not (declared and declared.items)
                ):
                    found.append(f"{kind.name}.{name}")
    return found


async def test_every_field_that_reads_or_gives_a_list_declares_its_cost(api, monkeypatch):
    assert without_cost(api) == [], "Give each of these `metadata=cost(...)`"

    async def counted(self) -> int: ...

    def listed(self) -> list[int]: ...

    replace_field(monkeypatch, Run, "counted", strawberry.field(counted))
    replace_field(monkeypatch, Run, "listed", strawberry.field(listed, metadata=costs.cost(5)))
    assert without_cost(Api(api.service)) == ["Run.counted", "Run.listed"]


def a_query_for_each_field(schema, arguments):
    """Each takes the shortest path to its field's type, starting with `run` where it can."""
    paths = [(schema.query_type, "{{ {} }}")]
    for kind, path in paths:
        for name in sorted(kind.fields, key=lambda name: name != "run"):
            field = kind.fields[name]
            given = [f"{each}: {arguments[each]}" for each in field.args if each in arguments]
            asked = f"{name}({', '.join(given)})" if given else name
            inner = graphql.get_named_type(field.type)
            yield path.format(asked if graphql.is_leaf_type(inner) else f"{asked} {{ __typename }}")
            if graphql.is_object_type(inner) and all(inner is not each for each, _ in paths):
                nested = asked.replace("{", "{{").replace("}", "}}") + " {{ {} }}"
                paths.append((inner, path.replace("{}", nested)))


async def test_no_field_sends_a_query_of_its_own_for_the_cost_of_a_look_up(api, monkeypatch):
    id, _ = await api.publish(entry(30), entry(20, "b"))
    await api.attest(id)
    prefix = f'"{id[7:27]}"'
    arguments = {"id": prefix, "runs": f"[{prefix}, {prefix}]", "value": '"25 ns"'}
    arguments |= {"by": "{sourceAvailable: false}", "at": '"2026-06-01"', "query": '"rmsnorm"'}
    sent, querying, read = [], {}, Reader._read
    monkeypatch.setattr(Reader, "_read", lambda *given: sent.append(1) or read(*given))

    class Twice(SchemaExtension):
        """The first call fills the caches, so any read of the second is the field's own."""

        async def resolve(self, next, root, info, **arguments):
            field = definition_of(info.schema.get_field(info.parent_type, info.field_name))
            if not (field and field.is_async):
                return next(root, info, **arguments)
            await next(root, info, **arguments)
            sent.clear()
            value = await next(root, info, **arguments)
            if sent:
                querying[f"{info.parent_type}.{info.field_name}"] = costs.declared_cost(field).work
            return value

    spied = Api(api.service, extensions=[Twice])
    for query in a_query_for_each_field(spied.schema._schema, arguments):
        await spied.answer(query)
    assert querying.keys() >= {"Query.run", "Query.records", "Run.attestations"}
    cheap = {name for name, work in querying.items() if work in range(costs.QUERY)}
    assert cheap == set()


@pytest.mark.parametrize(
    ("query", "cost"),
    [
        ("{ eventCursor }", 1),
        ("{ runs(first: 100) { nodes { rank manifest } } }", 2321),
        ("{ runs(first: 100) { totalCount } }", 1120),
        ('{ run(id: "x") { attestations(first: 100) { totalCount } } }', 141),
        ('{ workload(id: "x") { cases { axes { name } } } }', 83),
        ('{ search(query: "", first: 10) { groups { nodes { id } } } }', 1022),
        ('{ node(id: "x") { ... on Run { a: name } ... on ComparisonGroup { a: title } } }', 20),
    ],
)
def test_a_fields_cost_follows_its_work(query, cost):
    assert cost_of(query) == cost


@pytest.mark.parametrize("name", fairness.SHAPES)
async def test_a_heavy_field_is_refused_under_many_aliases_and_runs_under_one(api, name):
    count, shape = fairness.SHAPES[name]
    assert "KERNELGRAPH_MAX_COST" in await api.error(shape(count))
    assert "errors" not in await api.answer(shape(1))


def test_our_own_queries_and_ordinary_ones_are_within_the_defaults():
    dossier = re.search(r"run\(id: \$id\) (\{.*\})\s*\}", DOSSIER, re.S)[1]
    manifests = "manifest workload { manifest operation { manifest } } implementation { manifest }"
    queries = [
        *map(
            query_of,
            {path.stem for path in ROOT.glob("kernelgraph/server/pages/queries/*")} - {"fragments"},
        ),
        graphql.get_introspection_query(True, True, True, True, True),
        f"{{ runs(first: 100) {{ totalCount nodes {dossier} }} }}",
        f"{{ runs(first: 100) {{ nodes {{ {manifests} }} }} }}",
    ]
    reads = [query for query in queries if not query.startswith("mutation")]
    assert [query for query in reads if cost_of(query) > Limits().work] == []


def test_a_page_costs_the_same_from_either_end():
    costs = {
        cost_of(f"{{ runs({size}) {{ nodes {{ id }} }} }}")
        for size in ("first: 90", "last: 90", "first: 2, last: 90")
    }
    assert len(costs) == 1 and costs.pop() > cost_of("{ runs { nodes { id } } }")


@pytest.mark.parametrize(
    ("operations", "groups", "fields"),
    [
        (25, 25, "workload { cases { axes { name value } } }"),
        (100, 25, "leaderboard(first: 1) { totalCount }"),
        (100, 25, "leader { id warnings { code } } workload { manifest }"),
        (100, 50, "workload { parameters { key value } }"),
        (25, 10, "standings(by: {bestPerProject: true}, first: 3) { edges { node { id } } }"),
        (1, 10, 'leaderboard { edges { node { rankAsOf(at: "2026-01-01") } } }'),
        (1, 50, "leaderboard { edges { node { warnings { code } measurements { display } } } }"),
    ],
)
def test_a_harmless_query_that_the_release_answered_is_allowed(operations, groups, fields):
    inner = f"comparisonGroups(first: {groups}) {{ nodes {{ {fields} }} }}"
    assert (
        cost_of(f"{{ operations(first: {operations}) {{ nodes {{ {inner} }} }} }}") <= Limits().work
    )


async def test_the_limit_on_cost_counts_plain_fields_too(api):
    query = "{ runs(first: 100) { nodes { id title } } }"
    assert "202 fields" in await Api(api.service, Limits(cost=201)).error(query)
    assert await Api(api.service, Limits(cost=202))(query) == {"nodes": []}


@pytest.mark.parametrize("fields", ["manifest", "cases { axes { value } }"])
async def test_a_reply_of_very_many_small_objects_is_stopped(api, monkeypatch, fields):
    await api.publish(*(entry(size=size) for size in range(1, 11)))
    query = f"{{ runs {{ nodes {{ workload {{ {fields} }} }} }} }}"
    assert await api(query)
    monkeypatch.setattr("kernelgraph.graph.execution.limits._MOST_OBJECTS", 40)
    monkeypatch.setattr("kernelgraph.graph.execution.limits._BYTES_PER_OBJECT", 10**9)
    assert "40 objects" in await api.error(query)
    assert "40 objects" in await Api(api.service).error(query)


@pytest.mark.parametrize("text", ["x" * 150, "\x01" * 150, "語" * 150])
async def test_a_reply_may_have_just_as_many_bytes_as_its_limit(api, text):
    await api.publish(*(entry(value, text, project="team") for value in (1, 2, 3)))
    query = "{ runs { nodes { rank title manifest implementation { name } labels { key } } } }"
    size = len(orjson.dumps((await api.answer(query))["data"]))
    for _ in ("cold", "with kept answers"):
        assert "errors" not in await Api(api.service, Limits(reply_bytes=size)).answer(query)
        answer = await Api(api.service, Limits(reply_bytes=size - 1)).answer(query)
        [error] = answer["errors"]
        assert (answer["data"], error["extensions"]) == (None, {"code": "LIMIT_EXCEEDED"})
        assert "KERNELGRAPH_MAX_REPLY_BYTES" in error["message"]


async def test_a_reply_is_stopped_as_soon_as_it_is_too_large(api, monkeypatch):
    calls = []

    def title(self, info: strawberry.Info) -> str | None:
        calls.append(1)
        return "x" * 1000

    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    [id] = await api.publish(entry())
    limited = Api(api.service, Limits(reply_bytes=10_000))
    query = f'{{ run(id: "{id}") {{ {aliased(200, lambda _: "title")} }} }}'
    assert "KERNELGRAPH_MAX_REPLY_BYTES" in await limited.error(query)
    assert len(calls) <= 10
    assert "errors" not in await limited.schema.answer(query, {}, Caller(is_page=True))


async def test_an_event_that_is_too_large_is_stopped_and_the_next_one_comes(api):
    limited = Api(api.service, Limits(reply_bytes=100))
    async with limited.subscribe("subscription { runPublished { run { title } } }") as heard:
        await api.publish(entry(1, "long " * 30), entry(2, "short"))
        large, small = await heard(), await heard()
    assert "KERNELGRAPH_MAX_REPLY_BYTES" in large["errors"][0]["message"]
    assert small == {"data": {"runPublished": {"run": {"title": "A run of short"}}}}


@pytest.mark.parametrize("runs", [["x"] * 10_001, ["x" * 250_001], [[{"a": [0] * 10_000}]]])
async def test_huge_variables_are_refused_before_their_types_are_checked(api, runs):
    query = "query($runs: [ID!]!) { compare(runs: $runs) { url } }"
    assert "KERNELGRAPH_MAX_TOKENS" in await api.error(query, runs=runs)


async def test_a_bundle_is_not_held_to_the_limit_on_other_variables(api):
    strict = Api(api.service, Limits(tokens=60))
    assert (await strict.send(entry()))["created"] == 1


async def test_a_query_of_few_tokens_may_not_be_endless(api):
    assert "250,000 characters" in await api.error(" " * 250_000 + "{ eventCursor }")
    for line_break in ("\n", "\r", "\r\n"):
        assert "10,000 lines" in await api.error(line_break * 10_001 + "{ eventCursor }")
        assert await api(line_break * 10_000 + "{ eventCursor }")
