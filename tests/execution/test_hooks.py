"""Strawberry's own hooks work on our schema."""

import asyncio
from contextlib import AsyncExitStack

import strawberry
from strawberry.extensions import FieldExtension, SchemaExtension

from bench.factories import entry
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.graph.common.values import KeyValue
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.runs.runs import Run
from kernelgraph.resolvers.access import tokens
from tests.support.api import Api, Moderators, guard_titles, replace_field

TITLES = "subscription { runPublished { run { title } } }"


async def test_a_schema_extension_sees_each_step_and_each_field(api):
    seen = []

    class Spy(SchemaExtension):
        def on_parse(self):
            seen.append("parse")

        def on_validate(self):
            seen.append("validate")

        def on_execute(self):
            seen.append("execute")

        def resolve(self, next, root, info, **arguments):
            seen.append(info.field_name)
            return next(root, info, **arguments)

        def get_results(self):
            return {"steps": len(seen)}

    [id] = await api.publish(entry())
    answer = await Api(api.service, extensions=[Spy]).answer(f'{{ run(id: "{id}") {{ id rank }} }}')
    assert seen == ["parse", "validate", "execute", "run", "id", "rank"]
    assert answer["extensions"] == {"steps": 6}


async def test_a_field_extension_wraps_a_field_without_arguments(api, monkeypatch):
    class Shout(FieldExtension):
        def resolve(self, next, source, info):
            return next(source, info).upper()

    def name(self) -> str:
        return self.document.heading.name

    replace_field(monkeypatch, Run, "name", strawberry.field(name, extensions=[Shout()]))
    [id] = await api.publish(entry())
    assert await Api(api.service).run(id, "name") == {"name": "RUN"}


async def test_a_resolver_on_the_short_path_gets_the_whole_info(api, monkeypatch):
    def selected(self, info: strawberry.Info) -> KeyValue:
        names = [each.name for each in info.selected_fields[0].selections]
        return KeyValue(key=".".join(info.path.as_list()), value=" ".join(names))

    replace_field(monkeypatch, Run, "selected", strawberry.field(selected))
    [id] = await api.publish(entry())
    found = await Api(api.service).run(id, "selected { value key }")
    assert found == {"selected": {"value": "value key", "key": "run.selected"}}


async def test_a_document_is_parsed_and_validated_once(api):
    queries, rules = [], []

    class Spy(SchemaExtension):
        def on_execute(self):
            queries.append(self.execution_context.graphql_document)
            rules.append(bool(self.execution_context.validation_rules))

    spied = Api(api.service, extensions=[Spy])
    for _ in range(2):
        await spied("{ eventCursor }")
        assert "conflict" in await spied.error("{ a: eventCursor a: viewer { name } }")
    assert queries[0] is queries[1]
    assert rules == [True, False]


async def test_what_an_extension_raises_is_masked(api, caplog):
    class Broken(SchemaExtension):
        def on_execute(self):
            raise KeyError("a secret")

    broken = Api(api.service, extensions=[Broken])
    async with broken.subscribe(TITLES) as heard:
        answers = [await broken.answer("{ eventCursor }"), await heard()]
    error = {"message": "Something went wrong on the server", "extensions": {"code": "INTERNAL"}}
    assert answers == [{"errors": [error]}] * 2
    assert "a secret" in caplog.text


async def test_subscribers_share_an_answer_only_with_the_same_viewer(api, monkeypatch):
    asked = []

    def title(self, info: strawberry.Info) -> str:
        asked.append(info.context.viewer.name if info.context.viewer else "anonymous")
        return asked[-1]

    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    ann, bob = [await api.token(name, [Scope.ATTEST]) for name in ("ann", "bob")]
    served = Api(api.service)
    async with AsyncExitStack() as stack:
        subscribers = [
            await stack.enter_async_context(served.subscribe(TITLES, token))
            for token in (ann, None, bob, None, ann)
        ]
        await api.publish(entry())
        answers = await asyncio.gather(*(heard() for heard in subscribers))
    titles = [answer["data"]["runPublished"]["run"]["title"] for answer in answers]
    assert titles == ["ann", "anonymous", "bob", "anonymous", "ann"]
    assert sorted(asked) == ["ann", "anonymous", "bob"]


async def test_subscribers_with_other_variables_get_answers_of_their_own(api):
    query = "subscription($day: Date) { runPublished { run { citation(accessed: $day) } } }"
    async with (
        api.subscribe(query, day="2026-01-01") as one,
        api.subscribe(query, day="2026-02-02") as two,
    ):
        await api.publish(entry())
        assert "2026-01-01" in str(await one())
        assert "2026-02-02" in str(await two())


async def test_revoking_a_token_reaches_an_open_subscription(api, monkeypatch):
    guard_titles(monkeypatch)
    token = await api.token("brief", [Scope.MODERATE])
    async with Api(api.service).subscribe(TITLES, token) as heard:
        await api.publish(entry(1))
        assert await heard() == {"data": {"runPublished": {"run": {"title": "A run of kernel"}}}}
        await tokens.revoke(api.service.store, "brief")
        await api.publish(entry(2))
        assert (await heard())["errors"][0]["message"] == Moderators.message


async def test_an_event_that_takes_too_long_is_stopped_and_the_next_one_comes(api, monkeypatch):
    async def title(self) -> str:
        await asyncio.sleep(60 if self.document.primary.value == 1 else 0)
        return "quick"

    replace_field(monkeypatch, Run, "title", strawberry.field(title))
    async with Api(api.service, Limits(seconds=0.5)).subscribe(TITLES) as heard:
        await api.publish(entry(1), entry(2))
        slow, quick = await heard(), await heard()
    assert slow["data"] is None
    assert "KERNELGRAPH_REQUEST_TIMEOUT" in slow["errors"][0]["message"]
    assert quick == {"data": {"runPublished": {"run": {"title": "quick"}}}}


async def test_hooks_end_in_reverse_order_and_hear_what_a_later_one_raised(api):
    seen = []

    class Outer(SchemaExtension):
        async def on_execute(self):
            try:
                yield
            except ValueError:
                seen.append("outer")

    class Inner(SchemaExtension):
        def on_execute(self):
            try:
                yield
            except KeyError:
                seen.append("inner")
                raise ValueError from None

    class Broken(SchemaExtension):
        async def on_execute(self):
            raise KeyError

    broken = Api(api.service, extensions=[Outer, Inner, Broken])
    assert await broken.error("{ eventCursor }") == "Something went wrong on the server"
    assert seen == ["inner", "outer"]
