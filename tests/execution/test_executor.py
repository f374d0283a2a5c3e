"""The fast executor, held against Strawberry's own on generated queries."""

import asyncio
import contextvars
import gc
import random
import re
import weakref

import graphql
import pytest
import strawberry
from strawberry.extensions import ParserCache, ValidationCache

from bench.factories import entry, operation
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.client import deadline
from kernelgraph.graph.execution.errors import answer_of, mask
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.execution.schema import CONFIG
from kernelgraph.graph.runs.runs import Run
from kernelgraph.graph.schema import Mutation, Query, Subscription, print_schema
from kernelgraph.resolvers.common.context import Caller
from tests.support.api import Api, guard_titles, replace_field


class Generator:
    """Random valid queries, with aliases, repeats, fragments, directives and bad arguments."""

    def __init__(self, chance, ids):
        self.chance, self.schema = chance, graphql.build_schema(print_schema())
        named = [f'"{id}"' for id in ids]
        self.values = {
            "id": [*named, *named, '"abc"', '"nobody"'],
            "baseline": named,
            "candidate": named,
            "runs": [f"[{named[0]}, {named[1]}]", f"[{named[0]}, {named[3]}]", f"[{named[0]}]"],
            "groups": [f"[{each}]" for each in named],
            "first": ["1", "2", "3", "3", "$size", "101"],
            "ids": [f"[{named[0]}, {named[1]}]", '["nobody"]'],
            "group": named,
            "name": ['"b200"', '"kernel"'],
            "asks": ['[{operation: "rmsnorm", gpu: "b200"}, {operation: "", gpu: ""}]', "[]"],
            "manifests": ["[]"],
            "digest": named,
            "revision": ['"main"', '"v1"'],
            "base": ['"main"'],
            "head": ['"main"', '"v1"'],
            "digits": ['"abcdef0"'],
            "since": ['"0"'],
            "secret": ['"none"'],
            "bins": ["3", "0"],
            "project": ['"kernel"'],
            "slug": ['"kernel"'],
            "query": ['"rmsnorm"', '"rmsnorm h100"'],
            "value": ['"15 ns"', '"soon"'],
            "at": ['"2026-06-01"'],
            "by": ["{bestPerProject: true}", "{}"],
        }

    def query(self):
        self.fragments = []
        body = self.selections(self.schema.query_type, depth=self.chance.randint(2, 6))
        # These two use both variables, since validation refuses one that is never used.
        used = "__typename @skip(if: $flag) operations(first: $size) { totalCount }"
        return f"query($flag: Boolean!, $size: Int!) {{ {used} {body} }} {' '.join(self.fragments)}"

    def selections(self, kind, depth):
        if graphql.is_abstract_type(kind):
            members = self.chance.sample(list(self.schema.get_possible_types(kind)), 5)
            inner = (f"... on {m.name} {{ {self.selections(m, depth)} }}" for m in members)
            return f"__typename id {' '.join(inner)}"
        # A request may have one check only, which starts a process.
        fields = [each for each in kind.fields.items() if each[0] != "check"]
        leaves = [f for f in fields if graphql.is_leaf_type(graphql.get_named_type(f[1].type))]
        objects = [f for f in fields if f not in leaves] if depth else []
        chosen = [
            *(self.chance.choices(leaves, k=self.chance.randint(0, 3)) if leaves else ()),
            *(self.chance.choices(objects, k=self.chance.randint(1, 3)) if objects else ()),
        ]
        self.chance.shuffle(chosen)
        text = " ".join(self.field(kind, *each, depth) for each in chosen) or "__typename"
        if self.chance.random() < 0.1:
            self.fragments.append(f"fragment F{len(self.fragments)} on {kind.name} {{ {text} }}")
            return f"...F{len(self.fragments) - 1}"
        return text

    def field(self, parent, name, field, depth):
        given = ", ".join(
            f"{a}: {self.chance.choice(self.values[a])}" for a in field.args if a in self.values
        )
        # Fields merge only where they agree, so a response name says what it stands for.
        alias = f"{parent.name}_{name}_{self.chance.randrange(10**6 if given else 2)}"
        directive = self.chance.choice([""] * 30 + [" @skip(if: $flag)", " @include(if: $flag)"])
        text = f"{alias}: {name}{f'({given})' if given else ''}{directive}"
        kind = graphql.get_named_type(field.type)
        return (
            text
            if graphql.is_leaf_type(kind)
            else f"{text} {{ {self.selections(kind, depth - 1)} }}"
        )


def comparable(answer):
    """The data in its order, the errors that made only their own field null, and the other nulls.

    An error in a non-null field makes its parent null. Which of several such errors is reported
    for that parent depends on timing, in the stock executor too.
    """
    own, parents = [], set()
    for error in answer.get("errors", ()):
        value, reached = answer["data"], []
        for key in error["path"]:
            if value is not None:
                value, reached = value[key], [*reached, key]
        if reached == error["path"]:
            own.append(repr(error))
        parents.add(tuple(reached))
    return repr(answer["data"]), sorted(own), parents


@pytest.fixture
def no_automatic_gc():
    """Python 3.11 fails to filter a warning that a collection raises inside a named tuple."""
    gc.disable()
    yield
    gc.collect()
    gc.enable()


# After an error, the stock executor cancels some tasks before they have started, and that warns.
@pytest.mark.usefixtures("no_automatic_gc")
@pytest.mark.filterwarnings("ignore:coroutine '(Executor|GraphQLCoreConverter)[.]:RuntimeWarning")
async def test_the_fast_executor_answers_as_the_stock_one_does(
    api, database, monkeypatch, fuzz_rounds
):
    made = [entry(30), entry(20, "b"), entry(None), entry(9, gpu="Lost GPU"), entry(31)]
    ids = await api.publish(*made, entry(5, of=operation("gemm"), unit="tflops"))
    await api.attest(ids[0], observed="31 ns")
    await api.supersede(ids[4], ids[0])
    ids += [
        run[key] for run in database.runs.find().limit(1) for key in ("group", "implementation")
    ]
    database.environments.delete_one({"gpu": "Lost GPU"})
    guard_titles(monkeypatch)
    api = Api(api.service, Limits(cost=10**15, aliases=10**4, tokens=10**5))
    stock = strawberry.Schema(
        Query, Mutation, Subscription, config=CONFIG, extensions=[ParserCache, ValidationCache]
    )
    monkeypatch.setattr("logging.Logger.error", lambda *args, **kwargs: None)
    chance = random.Random(1)
    generator, seen = Generator(chance, ids), set()
    # Random queries seldom reach the lost environment, and which do changes with the schema.
    lost = "{ runs { nodes { id environment { id } } } }"
    for round in range(fuzz_rounds):
        gc.collect(0)
        query = generator.query() if round else lost
        if chance.random() < 0.5:
            query = re.sub(r" @\w+\(if: \$flag\)|\$flag: Boolean!, ", "", query)
        # The second time, the plans are made and the cache is warm.
        for cold in (True, False):
            variables = {"flag": chance.random() < 0.5, "size": chance.randint(0, 3)}
            context = await api.service.context(Caller())
            if cold:
                context.use_own_cache()
            fast = await api.schema.answer(query, variables, context)
            result = await stock.execute(query, variables, await api.service.context(Caller()))
            mask(result)
            assert comparable(fast) == comparable(answer_of(result)), query
            seen |= {error.get("extensions", {}).get("code") for error in fast.get("errors", ())}
            seen.add("errors" in fast)
    assert seen >= {"INVALID", "INTERNAL", True, False}


async def test_a_deadline_beside_a_waiting_sibling_stays_its_own(api, monkeypatch):
    whose = contextvars.ContextVar("whose", default="nobody's")

    def waiting(name):
        async def resolve(self) -> str:
            assert whose.get() == "nobody's"
            token = whose.set(name)
            with deadline(5):
                await asyncio.sleep(0.01)
            found = whose.get()
            whose.reset(token)
            return found

        return strawberry.field(resolve)

    for name in ("name", "title", "url"):
        replace_field(monkeypatch, Run, name, waiting(name))
    [id] = await api.publish(entry())
    found = await Api(api.service).run(id, "name title url")
    assert found == {"name": "name", "title": "title", "url": "url"}


async def test_siblings_that_wait_do_so_at_the_same_time(api, monkeypatch):
    everyone = asyncio.Barrier(6)

    async def meet(self) -> str:
        await everyone.wait()
        return "met"

    replace_field(monkeypatch, Run, "name", strawberry.field(meet))
    await api.publish(*(entry(value) for value in (1, 2, 3)))
    found = await Api(api.service)("{ runs { nodes { a: name b: name } } }")
    assert found["nodes"] == [{"a": "met", "b": "met"}] * 3


async def test_the_items_of_a_list_share_one_read_for_each_noun(api, database, monkeypatch):
    monkeypatch.setattr(
        time_share, "SLICE_SECONDS", 60
    )  # On a busy machine, a slice could end early.
    await api.publish(*(entry(10, f"kernel {n}", size=n + 1) for n in range(20)))
    database.command("profile", 2)
    await api("{ runs { nodes { implementation { name } workload { label } rank } } }")
    database.command("profile", 0)
    read = [each["ns"] for each in database["system.profile"].find()]
    database["system.profile"].drop()
    assert read.count("shared.implementations") == read.count("shared.workloads") == 1


async def test_a_documents_fixed_fields_are_answered_once_until_it_changes(api, monkeypatch):
    asked = []

    def title(self) -> str:
        asked.append(self.document.id)
        return "retracted" if self.document.retraction else "standing"

    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    [id] = await api.publish(entry(20))
    served = Api(api.service)
    assert await served.run(id, "rank title") == {"rank": 1, "title": "standing"}
    await api.publish(entry(30, "slower", size=2))
    assert await served.run(id, "rank title") == {"rank": 1, "title": "standing"}
    assert asked == [id]
    await api.retract(id)
    assert await served.run(id, "rank title") == {"rank": None, "title": "retracted"}


async def test_a_schema_is_freed_once_nothing_uses_it(api):
    """Each one that stayed would make every full collection of garbage longer."""
    await api.publish(entry())
    other = Api(api.service)
    await other("{ runs { nodes { primaryMeasurement { value } } } }")
    kept = weakref.ref(other.schema)
    del other
    gc.collect()
    assert kept() is None
