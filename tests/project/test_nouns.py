"""Forgetting a part of a noun fails here, or when the schema is built."""

import pkgutil
from dataclasses import replace
from importlib import import_module

import pytest
import strawberry

from bench.factories import entry
from kernelgraph import db, graph, resolvers
from kernelgraph.db.engine.copies import COPIES
from kernelgraph.db.engine.log import EVENTS
from kernelgraph.db.engine.table import Table
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.graph import schema
from kernelgraph.graph.nodes import check_node_types
from kernelgraph.resolvers.access import projects
from kernelgraph.resolvers.common.noun import Noun, PlainRows
from kernelgraph.resolvers.nouns import NOUNS
from kernelgraph.resolvers.publishing.restoring import PLAIN_TABLES
from kernelgraph.resolvers.review import reports
from kernelgraph.resolvers.runs import sources
from kernelgraph.sources.formats.export import reading
from kernelgraph.sources.reading import Reading


def defined_in(package):
    modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    return [value for each in modules for value in vars(import_module(each.name)).values()]


def test_every_table_has_one_listed_noun():
    tables = {each.name for each in defined_in(db) if isinstance(each, Table)}
    tables -= {EVENTS.name, COPIES.name}
    declared = {each.table.name for each in defined_in(resolvers) if isinstance(each, Noun)}
    listed = sorted(noun.table.name for noun in NOUNS)
    assert sorted(tables) == sorted(declared) == listed, "Declare it, and list it in nouns.py"


@pytest.mark.parametrize(
    ("ending", "root"),
    [
        ("Queries", schema.Query),
        ("Mutations", schema.Mutation),
        ("Subscriptions", schema.Subscription),
    ],
)
def test_every_root_field_is_in_the_schema_once(ending, root):
    parts = {t for t in defined_in(graph) if isinstance(t, type) and t.__name__.endswith(ending)}
    assert parts == set(root.__bases__), "Add it to graph/schema.py"
    fields = [field for part in parts for field in part.__strawberry_definition__.fields]
    assert len(fields) == len(root.__strawberry_definition__.fields)


def test_plain_rows_take_no_table_that_an_export_has_already():
    taken = reading._Tables(Reading()).readers.keys() | reading._DERIVED
    assert PLAIN_TABLES.keys() & taken == set()


def test_a_node_needs_both_a_prefix_and_a_type():
    built = strawberry.Schema(schema.Query, config=schema.CONFIG)
    check_node_types(built, NOUNS)
    with pytest.raises(TypeError, match="The sources have a node_prefix, but no Node type"):
        check_node_types(built, [*NOUNS, replace(sources.NOUN, node_prefix="source:")])
    with pytest.raises(TypeError, match=r"Report\.noun must be a noun"):
        check_node_types(built, [noun for noun in NOUNS if noun is not reports.NOUN])


def test_a_private_noun_cannot_be_exported():
    with pytest.raises(TypeError, match="The reports are private"):
        replace(reports.NOUN, export=PlainRows())


async def test_a_write_makes_a_documents_old_key_stale_as_well_as_its_new_one(api):
    [id] = await api.publish(entry(project="old"))
    ranked_in = api.service.cache[projects.GROUPS_RANKED_IN]
    [group] = await ranked_in.load("old")
    assert await ranked_in.load("new") == set()

    async def move(write):
        [run] = await write.find(RUNS, {"_id": id})
        write.put(RUNS, replace(run, project="new"))

    await api.service.store.write(move)
    await api.service.follower.catch_up()
    assert await ranked_in.load_many(["old", "new"]) == {"old": set(), "new": {group}}
