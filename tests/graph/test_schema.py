import subprocess
import sys

import graphql
import pytest

from bench.factories import entry
from bench.rig import DOSSIER
from graph.engine import Engine, Request, formatted
from graph.limits import Limits
from graph.schema import build_schema
from resolvers.context import Caller
from tests.support import ROOT, Api


def test_the_committed_schema_is_current():
    assert (ROOT / "schema.graphql").read_text() == build_schema().as_str() + "\n", "make schema"


def test_the_schema_meets_the_contract(shared):
    checking = [sys.executable, shared / "check-contract", ROOT / "schema.graphql"]
    done = subprocess.run(checking, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_type_field_and_argument_is_described():
    undescribed = []
    for name, kind in graphql.build_schema(build_schema().as_str()).type_map.items():
        parts = {name: kind}
        for field_name, field in getattr(kind, "fields", {}).items():
            parts[f"{name}.{field_name}"] = field
            parts |= {f"{field_name}({n}:)": a for n, a in getattr(field, "args", {}).items()}
        if not name.startswith("__"):
            undescribed += [path for path, part in parts.items() if not part.description]
    assert undescribed == []


async def test_the_examples_in_graphiql_are_valid(api):
    paths = list(ROOT.glob("server/examples/*.graphql"))
    kinds = {api.engine.prepare(Request(path.read_text())).type.value for path in paths}
    assert kinds == {"query", "mutation", "subscription"}


QUERIES = [
    DOSSIER,
    """query($id: ID!) {
      a: run(id: $id) { ...R } b: node(id: $id) { __typename ... on Run { ...R } } }
    fragment R on Run {
      id r: rank comparisonGroup { leaderboard(first: 2) { edges { node { id } } } } }""",
    """query($id: ID!, $no: Boolean = false) {
      run(id: $id) { id @skip(if: $no) rank @include(if: $no) } }""",
    """query($id: ID!) {
      run(id: $id) { id attestations(first: 101) { totalCount } } runs { totalCount } }""",
    """query($id: ID!) { runs { nodes { id comparisonGroup { placement(value: "x") { rank } } } }
      run(id: $id) { warnings { code } } }""",
    "query($id: ID!) { run(id: $id) { id } runs { nodes { id environment { name } } } }",
]


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
async def test_the_fast_executor_answers_as_the_stock_one_does(api, database, query):
    id, *_ = await api.publish(entry(30), entry(20, "b"), entry(None), entry(9, gpu="Lost GPU"))
    await api.attest(id)
    database.environments.delete_one({"gpu": "Lost GPU"})
    cold, warm = await api.answer(query, id=id), await api.answer(query, id=id)
    context = await api.engine.service.context(Caller())
    stock = await build_schema().execute(query, {"id": id}, context)
    for answer in (cold, warm):
        assert repr(answer["data"]) == repr(stock.data)
        errors = (answer.get("errors", []), formatted(stock.errors or []))
        assert sorted(map(repr, errors[0])) == sorted(map(repr, errors[1]))


def nested(depth):
    return (
        "{ runs(first: 1) { nodes { "
        + "comparisonGroup { leader { " * depth
        + "id"
        + " } }" * depth
        + " } } }"
    )


def doubling(levels):
    spreads = "".join(
        f"fragment F{n} on Run {{ ...F{n + 1} comparisonGroup {{ leader {{ ...F{n + 1} }} }} }}"
        for n in range(levels)
    )
    return f"{{ runs {{ nodes {{ ...F0 }} }} }} {spreads} fragment F{levels} on Run {{ id }}"


BOARDS = """query($n: Int = 100) { runs(first: $n) { nodes { ...Board } } }
fragment Board on Run { comparisonGroup { leaderboard(first: $n) { edges { node {
  attestations(first: $n) { totalCount } } } } } }"""


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        ("{" + "eventCursor " * 10_001 + "}", "MAX_TOKENS"),
        ("{" + "eventCursor " * 5000 + "}", "MAX_TOKENS"),
        (nested(10), "MAX_DEPTH"),
        (nested(1200), "MAX_DEPTH"),
        (doubling(40), "MAX_"),
        ("{" + " ".join(f"a{n}: eventCursor" for n in range(251)) + "}", "MAX_ALIASES"),
        (BOARDS, "MAX_COST"),
    ],
    ids=["tokens", "repeats", "depth", "recursion", "fragments", "aliases", "cost"],
)
async def test_a_query_past_a_limit_is_refused_before_it_runs(api, query, limit):
    answer = await api.answer(query)
    assert "data" not in answer
    assert f"KERNELGRAPH_{limit}" in answer["errors"][0]["message"]


async def test_what_is_within_the_limits_runs(api):
    assert await api(BOARDS, n=10) == {"nodes": []}
    assert await api(nested(8)) == {"nodes": []}
    assert (await api(graphql.get_introspection_query()))["queryType"]["name"] == "Query"


async def test_a_request_that_takes_too_long_is_stopped_in_mongodb_too(api, database):
    await api.publish(entry())
    query = '{ runs(filter: {project: "kernel"}) { totalCount } }'
    database.command("profile", 2)
    await api(query)
    database.command("profile", 0)
    sent = [entry["command"] for entry in database["system.profile"].find({"ns": "shared.runs"})]
    database["system.profile"].drop()
    assert sent and all(0 < command["maxTimeMS"] <= 10_000 for command in sent)
    hurried = Api(Engine(api.engine.service, Limits(seconds=1e-5)))
    assert "KERNELGRAPH_REQUEST_TIMEOUT" in await hurried.error(query)


async def test_an_integer_of_thousands_of_digits_is_the_clients_fault(api, caplog):
    answer = await api.answer(f"{{ runs(first: {'9' * 5000}) {{ totalCount }} }}")
    assert "Int" in answer["errors"][0]["message"]
    assert caplog.text == ""
