import subprocess
import sys

import graphql
import pytest

from bench.factories import entry
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.schema import print_schema
from tests.support.api import ROOT, Api


def test_the_committed_schema_is_current():
    assert (ROOT / "schema.graphql").read_text() == print_schema() + "\n", "make schema"


def test_the_schema_breaks_no_client_of_the_last_release():
    released = graphql.build_schema((ROOT / "tests/execution/released.graphql").read_text())
    changes = graphql.find_breaking_changes(released, graphql.build_schema(print_schema()))
    assert [change.description for change in changes] == []


def test_the_schema_meets_the_contract(shared):
    checking = [sys.executable, shared / "check-contract", ROOT / "schema.graphql"]
    done = subprocess.run(checking, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_type_field_and_argument_is_described():
    undescribed = []
    for name, kind in graphql.build_schema(print_schema()).type_map.items():
        parts = {name: kind}
        for field_name, field in getattr(kind, "fields", {}).items():
            parts[f"{name}.{field_name}"] = field
            parts |= {f"{field_name}({n}:)": a for n, a in getattr(field, "args", {}).items()}
        if not name.startswith("__"):
            undescribed += [path for path, part in parts.items() if not part.description]
    assert undescribed == []


def test_the_examples_in_graphiql_are_valid():
    paths = list(ROOT.glob("kernelgraph/server/examples/*.graphql"))
    queries = [graphql.parse(path.read_text()) for path in paths]
    schema = graphql.build_schema(print_schema())
    assert [error for each in queries for error in graphql.validate(schema, each)] == []
    kinds = {graphql.get_operation_ast(each).operation.value for each in queries}
    assert kinds == {"query", "mutation", "subscription"}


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
    hurried = Api(api.service, Limits(seconds=1e-5))
    assert "KERNELGRAPH_REQUEST_TIMEOUT" in await hurried.error(query)


async def test_an_integer_of_thousands_of_digits_is_the_clients_fault(api, caplog):
    answer = await api.answer(f"{{ runs(first: {'9' * 5000}) {{ totalCount }} }}")
    assert "Int" in answer["errors"][0]["message"]
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "empty"),
        ("query A { eventCursor } query B { eventCursor }", "Must provide operation name"),
        ("fragment F on Run { id }", "operation"),
        ("query($n: Int!) { runs(first: $n) { totalCount } }", "$n"),
        ("subscription { runPublished { cursor } }", "WebSocket"),
    ],
)
async def test_a_request_that_cannot_run_has_a_cause_and_no_data(api, caplog, query, cause):
    answer = await api.answer(query)
    assert list(answer) == ["errors"]
    assert cause in answer["errors"][0]["message"]
    assert caplog.text == ""


async def test_a_page_size_counts_towards_the_cost_however_it_is_written(api):
    assert await api(BOARDS, n=10) == {"nodes": []}
    assert "KERNELGRAPH_MAX_COST" in await api.error(BOARDS, n=100.0)


async def test_an_error_in_choosing_the_root_fields_gives_null_data(api):
    answer = await api.answer("query($x: Boolean = true) { eventCursor @skip(if: $x) }", x=None)
    assert (answer["data"], len(answer["errors"])) == (None, 1)
