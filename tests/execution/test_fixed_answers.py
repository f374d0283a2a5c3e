"""The executor keeps the answers to fixed fields, so each must follow from its document alone."""

import inspect
import itertools
import os
import re
import sys
import time

import pytest
import strawberry
from graphql import get_named_type, is_leaf_type

from kernelgraph.catalog.common.times import now
from kernelgraph.graph.common.nodes import Node
from kernelgraph.graph.execution.plans import definition_of, is_fixed
from kernelgraph.graph.runs.runs import Run
from tests.migrations.released import FORMATS, restore
from tests.support.api import ROOT, open_api, replace_field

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


def fixed_answers(value, graphql_type):
    if isinstance(value, list):
        return [fixed_answers(each, graphql_type) for each in value]
    if value is None or is_leaf_type(graphql_type):
        return value
    answers = {}
    for name, field in graphql_type.fields.items():
        if is_fixed(field):
            found = getattr(value, (definition := definition_of(field)).python_name)
            found = found() if definition.base_resolver else found
            answers[name] = fixed_answers(found, get_named_type(field.type))
    return answers


async def looks_outside(api):
    """Each call that a fixed field makes to the outside, and each type whose answers vary."""
    found = set()

    def watch(frame, event, called):
        if event == "c_call":
            name = f"{called.__module__ or ''}.{called.__qualname__}".lstrip(".")
        else:
            name = "posix.environ" if frame.f_locals.get("self") is os.environ else ""
        if OUTSIDE.match(name):
            found.add(name)

    for kind, graphql_type in kept_types(api).items():
        once, again = [await api.service.store.reader.find(kind.noun.table, {}) for _ in "12"]
        assert once, kind
        # Pydantic reads the environment when it first uses a model, so this pass is not watched.
        first = fixed_answers(list(map(kind.of, once)), graphql_type)
        sys.setprofile(watch)
        try:
            if fixed_answers(list(map(kind.of, again)), graphql_type) != first:
                found.add(kind.__name__)
        finally:
            sys.setprofile(None)
    return found


@pytest.fixture(scope="module")
def every_field(mongo):
    """A database in which some document has each field that a release could store."""
    restore(FORMATS / "full_6/database.json", url := mongo("every_field"))
    return url


async def test_no_fixed_field_looks_beyond_its_document(every_field):
    async with open_api(every_field) as api:
        assert await looks_outside(api) == set(), ADVICE


@pytest.mark.parametrize(
    "look", [lambda: now().year, time.time, lambda: os.getenv("HOME"), itertools.count().__next__]
)
async def test_one_that_does_is_found(every_field, monkeypatch, look):
    def title(self) -> str | None:
        return str(look()) if self.document.commit else None

    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    monkeypatch.setattr(Run, "title", title)
    async with open_api(every_field) as api:
        assert await looks_outside(api)


async def test_a_type_whose_answers_are_kept_is_made_of_its_document_and_nothing_else(api):
    kinds = kept_types(api)
    assert {kind: len(inspect.signature(kind.of).parameters) for kind in kinds} == dict.fromkeys(
        kinds, 1
    )
    called = re.compile(rf"(?<!class )\b(?:{'|'.join(kind.__name__ for kind in kinds)})\(")
    modules = list(ROOT.glob("graph/**/*.py"))
    assert Run in kinds and modules
    assert [path for path in modules if called.search(path.read_text())] == [], "Use its `of`"
