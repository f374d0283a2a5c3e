"""Data from before the limits opens whole, and is shown cut short."""

import json

import httpx2
import pytest
from graphql import build_schema, get_named_type, is_leaf_type, is_object_type, is_required_argument

from bench.clients import PUBLISH
from bench.factories import digest, entry, id_of
from bench.processes import command
from kernelgraph.catalog.common.limits import LONGEST_TEXT, MOST_ENTRIES
from tests.support import oversized
from tests.support.api import ROOT

pytestmark = pytest.mark.bulk

MADE = oversized.manifests()
RUNS = oversized.runs_of(MADE)
IDS = list(map(digest, RUNS))
USUAL = entry()


def kernelgraph(server, *arguments):
    done = command(*arguments, **server.settings)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def ask(server, query, **variables):
    asked = {"query": query, "variables": variables}
    headers = {"authorization": f"Bearer {server.admin}"}
    answer = httpx2.post(f"{server.url}/graphql", json=asked, headers=headers, timeout=60).json()
    assert "errors" not in answer, answer["errors"]
    return next(iter(answer["data"].values()))


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("old") / "export.jsonl"
    path.write_text(oversized.export(MADE))
    printed = kernelgraph(server, "import", path)
    assert "4 created" in printed
    assert "z" * 201 not in printed and len(printed) < 20_000
    ask(server, PUBLISH, bundle=USUAL)
    return server


def selections(kind, path=()):
    """Each field that needs no argument, but for manifests, down to where a type comes again."""
    for name, field in kind.fields.items():
        inner = get_named_type(field.type)
        # `plottedGroups` has what `comparisonGroups` has, and costs too much to be asked for all.
        if name in ("manifest", "plottedGroups") or any(
            map(is_required_argument, field.args.values())
        ):
            continue
        if is_leaf_type(inner):
            yield name
        elif is_object_type(inner) and inner.name not in ("Run", *path) and len(path) < 3:
            first = "(first: 1)" if "first" in field.args else ""
            if fields := " ".join(selections(inner, (*path, kind.name))):
                yield f"{name}{first} {{ {fields} }}"


def too_large(value, path=""):
    if isinstance(value, str):
        if len(value) > LONGEST_TEXT:
            yield path
    elif isinstance(value, list):
        # A case's parameters are its axes and its scalars, each of which has a limit.
        if len(value) > 2 * MOST_ENTRIES + 1:
            yield path
        yield from (found for each in value for found in too_large(each, path))
    elif isinstance(value, dict):
        yield from too_large(list(value), path)
        yield from (found for k, v in value.items() for found in too_large(v, f"{path}.{k[:30]}"))


@pytest.mark.parametrize("id", IDS, ids=["case", "suite", "retracted", "superseded"])
def test_every_field_of_the_api_is_cut_short(site, id):
    types = build_schema((ROOT / "schema.graphql").read_text()).type_map
    for fields in selections(types["Run"]):
        assert set(too_large(ask(site, f'{{ run(id: "{id}") {{ {fields} }} }}'))) == set()


def test_names_and_lists_end_in_an_ellipsis(site):
    fields = "labels { key } workload { label operation { aliases tags } } source { name }"
    run = ask(site, f'{{ run(id: "{IDS[0]}") {{ {fields} }} }}')
    operation = run["workload"]["operation"]
    assert run["source"]["name"] == run["labels"][0]["key"] == "z" * 199 + "…"
    assert run["labels"][-1]["key"] == operation["aliases"][-1] == operation["tags"][-1] == "…"
    assert run["workload"]["label"].endswith("…")


def test_differences_and_search_are_cut_short(site):
    query = "query($runs: [ID!]!) { compare(runs: $runs) { differences { path values } } }"
    for other in (IDS[1], id_of(USUAL)):
        found = ask(site, query, runs=[IDS[0], other])
        assert found["differences"] and not set(too_large(found))
    found = ask(site, '{ search(query: "old fp8") { near { mismatches { path values } } } }')
    assert found["near"] and not set(too_large(found))


def test_every_page_stays_small(site):
    groups = [ask(site, f'{{ run(id: "{id}") {{ comparisonGroup {{ id }} }} }}') for id in IDS[:2]]
    for path in (
        "/",
        "/search",
        "/search?q=old+fp8",
        "/operations/old",
        f"/compare?run={IDS[0]}&run={IDS[1]}&run={id_of(USUAL)}",
        *(f"/runs/{id}" for id in IDS),
        *(f"/groups/{each['comparisonGroup']['id']}?value=1+us" for each in groups),
    ):
        page = httpx2.get(site.url + path, timeout=60)
        assert (page.status_code, "z…" in page.text) == (200, True), path
        assert len(page.content) < (120_000 if "/runs/" in path else 70_000), path


def test_commands_print_little(site):
    for arguments in (("search", "old"), ("compare", IDS[0], id_of(USUAL))):
        printed = kernelgraph(site, *arguments)
        assert "…" in printed and "z" * 201 not in printed and len(printed) < 80_000


def test_manifests_stay_whole(site):
    assert httpx2.get(f"{site.url}/runs/{IDS[0]}.json", timeout=60).json() == {
        "run": RUNS[0],
        "protocol": MADE["BenchmarkProtocol"],
        "environment": MADE["ExecutionEnvironment"],
    }
    workload = ask(site, f'{{ run(id: "{IDS[0]}") {{ workload {{ manifest }} }} }}')["workload"]
    assert workload["manifest"] == MADE["WorkloadCase"]


def test_new_runs_join_it_and_it_verifies_and_survives_an_export(site, new_url, tmp_path):
    run = entry(unit="ns")["runs"][0]["run"]
    run["spec"] |= {k: v for k, v in RUNS[0]["spec"].items() if k.endswith("Digest")}
    assert ask(site, PUBLISH, bundle=run)["created"] == 1
    table = tmp_path / "table.csv"
    table.write_text("M,kernel\n1,2.5\n")
    kernelgraph(site, "import", table, "--gpu=B200", "--unit=ms", "--operation=old", "--axes=M")
    assert "0 differences" in kernelgraph(site, "verify")

    exported = kernelgraph(site, "export", "-")
    rows = [json.loads(line)["row"] for line in exported.splitlines()]
    assert "…" not in exported
    assert sum("alias" in row for row in rows) == oversized.TOO_MANY
    assert [row["body"] for row in rows if "body" in row] == [oversized.HUGE]
    (tmp_path / "again").write_text(exported)
    assert command("import", tmp_path / "again", mongo_url=new_url).returncode == 0
    assert command("export", "-", mongo_url=new_url).stdout == exported
