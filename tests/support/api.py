"""The API and the command line, as tests use them."""

import asyncio
import gzip
import json
import threading
from contextlib import aclosing, asynccontextmanager, contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import strawberry
from strawberry.schema.schema_converter import GraphQLCoreConverter
from typer.testing import CliRunner

from bench import clients
from bench.factories import bundle, id_of
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.cli.main import app
from kernelgraph.db.admin.verification import Verification
from kernelgraph.db.runs.references import OPERATIONS
from kernelgraph.graph.execution.errors import answer_of
from kernelgraph.graph.execution.limits import Limits
from kernelgraph.graph.runs.runs import Run
from kernelgraph.graph.schema import build_schema
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.common.context import Caller, Options
from kernelgraph.resolvers.service import open_service, open_store

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
ERRORS = "userErrors { code field message }"
_CONVERTER = "strawberry.schema.schema.GraphQLCoreConverter"


def _caller(token):
    return token if isinstance(token, Caller) else Caller(token=token)


class Api:
    """GraphQL in this process, over a real MongoDB."""

    def __init__(self, service, limits=None, extensions=()):
        self.service = service
        self.schema = build_schema(service, limits or Limits(), extensions)
        self._tokens = {}

    async def token(self, name="admin", scopes=tuple(Scope), projects=()):
        if name not in self._tokens:
            self._tokens[name] = await tokens.issue(self.service.store, name, scopes, projects)
        return self._tokens[name]

    async def held(self, project, name=None):
        """A token that may publish for this project alone."""
        return await self.token(name or project, [Scope.PUBLISH], [project])

    async def answer(self, query, token=None, **variables):
        return await self.schema.answer(query, variables, _caller(token))

    async def __call__(self, query, token=None, **variables):
        """The value of the first root field."""
        answer = await self.answer(query, token, **variables)
        assert "errors" not in answer, answer["errors"]
        return next(iter(answer["data"].values()))

    @asynccontextmanager
    async def subscribe(self, query, token=None, **variables):
        """Gives a function that waits for the next answer. Every later event is heard."""
        context = await self.service.context(_caller(token))
        async with aclosing(await self.schema.stream(query, variables, context)) as results:

            async def heard():
                async with asyncio.timeout(30):
                    return answer_of(await anext(results))

            yield heard

    async def error(self, query, token=None, **variables):
        return (await self.answer(query, token, **variables))["errors"][0]["message"]

    async def publish(self, *entries):
        payload = await self(clients.PUBLISH, await self.token(), bundle=bundle(*entries))
        assert payload["userErrors"] == []
        return [id_of(entry) for entry in entries]

    async def send(self, given, fields="created unchanged", dry_run=False, token=None):
        query = f"""mutation($bundle: JSON!, $dry: Boolean!) {{
          runsPublish(bundle: $bundle, dryRun: $dry) {{ {fields} {ERRORS} }} }}"""
        return await self(query, token or await self.token(), bundle=given, dry=dry_run)

    async def imports(self, fields="id", token=None, dry_run=False, **given):
        query = f"""mutation($input: ResultsInput!, $dry: Boolean!) {{
          importCreate(input: $input, dryRun: $dry) {{
            import {{ {fields} }} refusals {{ file line cause }} warnings {ERRORS}
            questions {{ field text choices suggestion }}
          }} }}"""
        return await self(query, token, input=given, dry=dry_run)

    async def run(self, id, fields):
        return await self(f"query($id: ID!) {{ run(id: $id) {{ {fields} }} }}", id=id)

    async def group(self, run, fields):
        return (await self.run(run, f"comparisonGroup {{ {fields} }}"))["comparisonGroup"]

    async def ranks(self, ids):
        return [(await self.run(id, "rank"))["rank"] for id in ids]

    async def board(self, run, field="leaderboard(first: 100)"):
        edges = (await self.group(run, f"b: {field} {{ edges {{ rank node {{ id }} }} }}"))["b"]
        return [(edge["rank"], edge["node"]["id"]) for edge in edges["edges"]]

    async def mutate(self, call, token=None):
        """The `userErrors` of a mutation, which a moderator sends unless a token is given."""
        query = f"mutation {{ {call} {{ {ERRORS} }} }}"
        return (await self(query, token or await self.token()))["userErrors"]

    async def retract(self, id, token=None):
        return await self.mutate(f'runRetract(id: "{id}", reason: "It cheated")', token)

    async def supersede(self, id, by, token=None):
        call = f'runSupersede(id: "{id}", by: "{by}", reason: "Measured again")'
        return await self.mutate(call, token)

    async def reinstate(self, id, token=None):
        return await self.mutate(f'runReinstate(id: "{id}", reason: "It did not")', token)

    async def rerun(self, id, entry, holder="lab"):
        query = f"""mutation($id: ID!, $bundle: JSON!) {{
          rerunRecord(id: $id, bundle: $bundle) {{ run {{ evidenceLevel }} {ERRORS} }} }}"""
        return await self(query, await self.token(holder, [Scope.RERUN]), id=id, bundle=entry)

    async def attest(self, run, type="REPRODUCED", author="reader", **more):
        query = f"""mutation($input: AttestationInput!) {{ attestationCreate(input: $input) {{
          attestation {{ id author deviation observed {{ display }} }} {ERRORS} }} }}"""
        given = {"run": run, "type": type, "body": "Tried it.", **more}
        return await self(query, await self.token(author, [Scope.ATTEST]), input=given)


@asynccontextmanager
async def api_over(store):
    async with open_service(store, Options(public_url="https://kg.example"), live=False) as service:
        yield Api(service)


@asynccontextmanager
async def open_api(url):
    """With a connection and caches of its own, as another server would have."""
    async with open_store(url) as store, api_over(store) as api:
        yield api


class Cli:
    """Commands in this process, over a real MongoDB."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments):
        result = CliRunner().invoke(app, list(map(str, arguments)), env={"COLUMNS": "200"})
        if not isinstance(result.exception, SystemExit | ExpectedError | None):
            raise result.exception
        return result

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def imports(self, *arguments):
        return json.loads(self("import", "--json", *arguments).stdout)

    def query(self, text):
        answer = json.loads(self("query", text).stdout)
        assert "errors" not in answer, answer["errors"]
        return next(iter(answer["data"].values()))

    def runs(self, fields):
        return self.query(f"{{ runs(first: 100) {{ nodes {{ {fields} }} }} }}")["nodes"]


def counts(created=0, unchanged=0, skipped=0, refused=0):
    return {"created": created, "unchanged": unchanged, "skipped": skipped, "refused": refused}


def faults(payload):
    errors = payload["userErrors"] if isinstance(payload, dict) else payload
    return [(error["code"], error["field"]) for error in errors]


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving_files(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{httpd.server_port}"
        finally:
            httpd.shutdown()


async def disagreements_with_kernelindex(ask):
    """Each run of the real catalog on which the API and KernelIndex differ."""
    fields = """digest upstreamId comparisonKey rank evidenceLevel source { name }
      comparisonGroup { leader { id } } implementation { project { name } }"""
    ours = {
        run["digest"]: {
            **{key: run[key] for key in ("upstreamId", "comparisonKey", "rank", "evidenceLevel")},
            "leader": (run["comparisonGroup"]["leader"] or {}).get("id"),
            "project": run["implementation"]["project"]["name"],
            "source": run["source"]["name"],
        }
        for run in await clients.every_run(ask, fields)
    }
    with gzip.open(SHARED / "catalog/expected.jsonl.gz") as lines:
        expected = [json.loads(line) for line in lines]
    assert len(ours) == len(expected) == 7857
    assert sum(run["rank"] is not None for run in ours.values()) == 7771
    return [
        (theirs, ours[theirs["digest"]])
        for theirs in expected
        if not ours[theirs["digest"]].items() <= theirs.items()
    ]


@contextmanager
def sharing_graphql_types():
    """Strawberry converts our types only for the first schema, which is most of its work."""
    converters = []

    def first(*arguments, **options):
        if not converters:
            converters.append(GraphQLCoreConverter(*arguments, **options))
        return converters[0]

    first.DEFINITION_BACKREF = GraphQLCoreConverter.DEFINITION_BACKREF
    with patch(_CONVERTER, first):
        yield


def replace_field(monkeypatch, kind, name, field):
    """Swaps a field of one of our types, in the schemas that are built during this test."""
    monkeypatch.setattr(_CONVERTER, GraphQLCoreConverter)
    definition = kind.__strawberry_definition__
    stand_in = strawberry.type(type("StandIn", (), {name: field}))
    fields = [each for each in definition.fields if each.python_name != name]
    monkeypatch.setattr(definition, "fields", fields + stand_in.__strawberry_definition__.fields)


class Moderators(strawberry.BasePermission):
    message = "Only moderators may see a title"

    def has_permission(self, source, info):
        return bool(info.context.viewer and Scope.MODERATE in info.context.viewer.scopes)


def guard_titles(monkeypatch):
    """Puts a permission on `Run.title`, a nested field without arguments."""

    def title(self) -> str | None:
        return self.document.heading.title

    replace_field(
        monkeypatch, Run, "title", strawberry.field(title, permission_classes=[Moderators])
    )


async def unverified(store, project=None):
    """What `kernelgraph verify` would find."""
    async with store.moment() as view:
        return [fault async for fault in Verification(view, project).faults()]


@contextmanager
def profiled(database):
    """Gives the commands that MongoDB served meanwhile, once the block ends."""
    commands = []
    database.command("profile", 2)
    try:
        yield commands
    finally:
        database.command("profile", 0)
        commands += database["system.profile"].find()
        database["system.profile"].drop()


async def tag(api, slug, *tags):
    """Tags an operation, as an export would."""

    async def work(write):
        found = await write.first(OPERATIONS, {"slug": slug})
        write.put(OPERATIONS, replace(found, tags=tags))

    await api.service.store.write(work)
