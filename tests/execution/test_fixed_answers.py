"""The executor keeps the answers to fixed fields, so each must follow from its document alone."""

import inspect
import os
import re
import sys
import time

import pytest
import strawberry
from graphql import get_named_type, is_leaf_type

from bench.factories import entry
from kernelgraph.catalog.common.times import now
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.execution.plans import definition_of, is_fixed
from kernelgraph.graph.runs.runs import Run
from tests.support.api import ROOT, Api, replace_field

# Whatever reads the clock, chance, the environment or a file ends in one of these.
OUTSIDE = re.compile(
    r"(time|posix|_io|_socket)\.|Random\.|ContextVar\.get|(datetime|date)\.(now|utcnow|today)"
)
ADVICE = "Give the field an `info` parameter, and its answer is worked out for each request"


def kept_types(api):
    """Each type whose answers are kept, with its GraphQL type."""
    types = api.schema._schema.type_map
    nodes = api.schema._schema.get_possible_types(types["Node"])
    kinds = {api.schema.get_type_by_name(each.name).origin: each for each in nodes}
    return {kind: each for kind, each in kinds.items() if kind.made_from is not Node.made_from}


def answer_fixed_fields(value, graphql_type):
    if isinstance(value, list):
        for each in value:
            answer_fixed_fields(each, graphql_type)
    elif value is not None and not is_leaf_type(graphql_type):
        for field in filter(is_fixed, graphql_type.fields.values()):
            found = getattr(value, (definition := definition_of(field)).python_name)
            found = found() if definition.base_resolver else found
            answer_fixed_fields(found, get_named_type(field.type))


async def calls_to_the_outside(api):
    calls = set()

    def watch(frame, event, called):
        if event == "c_call":
            owner = called.__module__ or ""
            name = f"{owner}.{called.__qualname__}".lstrip(".")
        else:
            name = "posix.environ" if frame.f_locals.get("self") is os.environ else ""
        if OUTSIDE.match(name):
            calls.add(name)

    for kind, graphql_type in kept_types(api).items():
        [first, *_] = await api.service.store.reader.find(kind.noun.table, {})
        # Pydantic reads the environment when it first uses a model.
        answer_fixed_fields(kind.of(first), graphql_type)
        for document in await api.service.store.reader.find(kind.noun.table, {}):
            sys.setprofile(watch)
            try:
                answer_fixed_fields(kind.of(document), graphql_type)
            finally:
                sys.setprofile(None)
    return calls


async def test_no_fixed_field_looks_beyond_its_document(api):
    first, second, third = await api.publish(*(entry(n, license="MIT") for n in (1, 2, 3)))
    assert await api.retract(first) == await api.supersede(second, by=third) == []
    assert await calls_to_the_outside(api) == set(), ADVICE


@pytest.mark.parametrize("look", [now, time.time, lambda: os.getenv("HOME")])
async def test_one_that_does_is_found(api, monkeypatch, look):
    def title(self) -> str:
        return str(look())

    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    monkeypatch.setattr(Run, "title", title)
    await api.publish(entry())
    assert await calls_to_the_outside(Api(api.service))


async def test_a_type_whose_answers_are_kept_is_made_of_its_document_and_nothing_else(api):
    kinds = kept_types(api)
    assert {kind: len(inspect.signature(kind.of).parameters) for kind in kinds} == dict.fromkeys(
        kinds, 1
    )
    called = re.compile(rf"(?<!class )\b(?:{'|'.join(kind.__name__ for kind in kinds)})\(")
    modules = list(ROOT.glob("graph/**/*.py"))
    assert Run in kinds and modules
    assert [path for path in modules if called.search(path.read_text())] == [], "Use its `of`"
