"""Has a release's own program write a small database that holds all that it could store.

    python -m tests.migrations.make_full_sample bbfe276

Beside the documents, the file lists the fields and kinds of event that the release's models have.
"""

import json
import re
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import httpx
from bson import json_util
from cryptography.hazmat.primitives.asymmetric import ec
from pymongo import MongoClient

from bench.clients import PUBLISH
from bench.factories import at_commit, bundle, entry, id_of, manifest, operation
from bench.processes import mongod_path, run_program, wait_for
from bench.releases import Release
from kernelgraph.db.admin.embedded import EmbeddedMongo
from tests.migrations.released import FORMATS
from tests.support import issuer as oidc
from tests.support.receiver import Receiver
from tests.support.source_code import with_text

SCOPES = ("publish", "attest", "moderate", "rerun")
SCHEMAS = """
import importlib, json, pkgutil, db
from catalog import events
from pydantic import TypeAdapter

modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(db.__path__, "db.")]
tables = [v for each in modules for v in vars(each).values() if type(v).__name__.endswith("Table")]
models = [(table.name, table.record) for table in tables if table.name != "events"]
if kinds := getattr(events.Event, "by_kind", None):
    del kinds["unknown"]
    models += [("events", each) for each in (*kinds.values(), db.engine.log.CacheHints)]
else:
    kinds, models = list(events.EventType), [*models, ("events", events.Event)]
schemas = [(name, TypeAdapter(model).json_schema(mode="serialization")) for name, model in models]
print(json.dumps([schemas, sorted(kinds)]))
"""
# This imports as a process does that dies before its backfill and its search for changes end.
CUT_OFF = """
import functools, runpy
from resolvers import detection, links

async def begin_only(store, ids):
    await store.write(functools.partial(links._advance, ids), large=True)

async def nothing(*_, **__):
    return True

links.RUNS_AT_ONCE, links._work_through, detection.catch_up = 1, begin_only, nothing
runpy.run_module("cli.main", run_name="__main__")
"""


class Site:
    def __init__(self, release, url, folder, issuer):
        self.release, self.url, self.folder, self.issuer = release, url, folder, issuer
        self.admin = self.token("admin", *(f"--scope={each}" for each in SCOPES))
        self.database = MongoClient(url).get_default_database()

    def token(self, name, *flags):
        return self.release.token(name, *flags, mongo_url=self.url)

    def command(self, *arguments, program=None):
        done = run_program(program or self.release.program, *arguments, mongo_url=self.url)
        assert done.returncode == 0, done.stdout + done.stderr

    def imports(self, *lines, program=None):
        (path := self.folder / "file.jsonl").write_text("\n".join(map(json.dumps, lines)))
        self.command("import", path, program=program)

    def serve(self):
        self.server = self.release.server(self.folder, mongo_url=self.url, **self.issuer.settings)
        return self.server

    def send(self, query, token=None, **variables):
        headers = {"authorization": f"Bearer {token or self.admin}"}
        asked = {"query": query, "variables": variables}
        answer = httpx.post(f"{self.server.url}/graphql", json=asked, headers=headers, timeout=60)
        [payload] = (answer.json().get("data") or {}).values() or [None]
        assert payload and payload["userErrors"] == [], answer.text
        return payload

    def mutate(self, call, fields="", token=None):
        return self.send(f"mutation {{ {call} {{ {fields} userErrors {{ message }} }} }}", token)

    def publish(self, *entries, token=None):
        self.send(PUBLISH, token, bundle=bundle(*entries))
        return list(map(id_of, entries))


def day(number):
    return f"2026-01-{number:02}T00:00:00Z"


def fill_as_format_1(site):
    """What every release can store."""
    measured = entry(100, "curated", interval=(90, 110), license="MIT")
    measured["runs"][0]["run"]["spec"]["timing"]["samples"] = 50
    policy = {"license": "MIT", "attribution": "Us", "url": "https://example.com", "terms": "Cite"}
    project = manifest("SoftwareProject", "acme", {"name": "Acme"})
    [implementation], [workload] = measured["implementations"], measured["workloads"]
    uuid = "11111111-1111-4111-8111-111111111111"
    rows = {
        "sources": {"id": "s", "slug": "lab", "name": "Lab", "kind": "paper", "policy": policy},
        "projects": {"id": "p", "slug": "acme", "name": "Acme", "manifest": project},
        "operations": {"id": "o", "slug": "rmsnorm", "tags": ["llm"], "manifest": operation()},
        "operation_aliases": {"operationId": "o", "alias": "rms"},
        "workloads": {"manifest": workload},
        "implementations": {"projectId": "p", "manifest": implementation["manifest"]},
        "benchmark_runs": {"id": uuid, "sourceId": "s", "manifest": measured["runs"][0]},
    }
    site.imports(*({"table": table, "row": row} for table, row in rows.items()))
    site.token("gone", "--scope=attest")
    site.command("token", "revoke", "gone")

    ada = site.issuer.token(sub="ada@example.com", scope=" ".join(SCOPES))
    named = {"sourceNative": {"source": "lab", "externalId": "7"}}
    with site.serve():
        [fast] = site.publish(entry(80, "fast", at=day(2)), token=ada)
        site.publish(entry(75, "fast", at=day(4)))
        cheat, old = site.publish(entry(5, "cheat"), entry(85, "fast"))
        site.publish(entry(7, "fast", size=2, **named), entry(None, "fast", status="runtime_error"))
        site.publish(*(entry(value, "fast", unit="tops") for value in (1, 2)))
        site.mutate(f'runRetract(id: "{cheat}", reason: "It cheated")', token=ada)
        site.mutate(f'runSupersede(id: "{old}", by: "{fast}", reason: "Measured again")')
        rerun = f"""mutation($bundle: JSON!) {{
          rerunRecord(id: "{fast}", bundle: $bundle) {{ userErrors {{ message }} }} }}"""
        site.send(rerun, bundle=entry(81, "fast", at=day(3)))
        said = f'run: "{fast}", evidenceUrl: "https://example.com/log"'
        attest = f"""attestationCreate(input: {{{said}, type: REPRODUCED, body: "Yes",
          observed: "82 ns", environmentSummary: "A B200", idempotencyKey: "one"}})"""
        id = site.mutate(attest, "attestation { id }", ada)["attestation"]["id"]
        site.mutate(f'attestationHide(id: "{id}", reason: "Rude")')
        report = f'reportCreate(input: {{{said}, reason: OTHER, detail: "Odd", contact: "Ada"}})'
        id = site.mutate(report, "report { id }", ada)["report"]["id"]
        site.mutate(f'reportClose(id: "{id}", state: RESOLVED, note: "Seen to")')


def fill_as_format_6(site):
    held = site.token("team", "--scope=publish", "--project=team")
    statuses, ended = [500, 204], threading.Event()
    with Receiver(lambda _: statuses.pop(0) if statuses else ended.wait() and 500) as receiver:
        group = site.database.runs.find_one()["group"]
        narrow = ["--project=acme", f"--group={group}", "--branch=main"]
        site.command("webhook", "add", receiver.url, "--name=narrow", *narrow)
        site.command("webhook", "remove", "narrow")
        site.command("webhook", "add", receiver.url)
        with site.serve() as server:
            code = with_text(
                "# SPDX-License-Identifier: MIT\n", 70, "coded", project="team", at=day(5)
            )
            site.send(PUBLISH, held, bundle=code)
            wait_for(lambda: receiver.accepted, "a delivery that succeeds")
            site.mutate(f'runRetract(id: "{id_of(code)}", reason: "Too soon")', token=held)
            site.mutate(f'runReinstate(id: "{id_of(code)}", reason: "It holds")', token=held)
            site.mutate('projectRename(slug: "acme", name: "Acme Inc.")')
            id = site.database.operations.find_one()["_id"]
            site.mutate(f'operationAliasRemove(id: "{id}", alias: "rms")')
            said = f'run: "{id_of(code)}", reason: OTHER, detail: "Odd", idempotencyKey: "two"'
            site.mutate(f"reportCreate(input: {{{said}}})")
            site.publish(*(at_commit(n, 1000 + 1000 * (n > 5), size=3) for n in range(12)))
            wait_for(lambda: site.database.events.find_one({"type": "change_detected"}), "a change")
            _sign_in(server, held)
            wait_for(lambda: receiver.posts[2:], "a delivery that is under way")
            server.kill()
        ended.set()
    late = bundle(*(entry(value, "fast", size=4) for value in (10, 11, 12)))
    cut_off = [*site.release.python, "-c", CUT_OFF]
    site.imports(late | {"workloads": []})
    site.imports(at_commit(12, 2000, size=3), late | {"runs": []}, program=cut_off)


def _sign_in(server, token):
    with httpx.Client(base_url=server.url, timeout=60) as client:
        assert client.post("/sign-in", data={"token": token}).status_code == 303
    with httpx.Client(base_url=server.url, timeout=60) as client:
        page = client.get("/sign-in/issuer", follow_redirects=True).text
        assert client.get(re.search('href="(.*?)"', page)[1]).status_code == 303


def _paths(schema, definitions, at):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for inner in filter(None, [*schema.get("anyOf", ()), schema.get("items")]):
        yield from _paths(inner, definitions, at)
    for name, inner in schema.get("properties", {}).items():
        yield (path := f"{at}.{'_id' if name == 'id' and '.' not in at else name}")
        yield from _paths(inner, definitions, path)


def make(commit, folder):
    release = Release.unpacked(commit, folder)
    oidc.KEY, oidc.ALGORITHM = ec.generate_private_key(ec.SECP256R1()), "ES256"  # 81cdd75 needs it.
    with EmbeddedMongo(folder, mongod_path).running() as url, oidc.running_issuer() as issuer:
        site = Site(release, url.replace("/?", "/sample?"), folder, issuer)
        format = site.database.meta.find_one("format")["version"]
        fill_as_format_1(site)
        if format >= 6:
            fill_as_format_6(site)
        site.command("verify")
        names = sorted(site.database.list_collection_names())
        stored = {name: [json_util.dumps(d) for d in site.database[name].find()] for name in names}
        indexes = {name: list(site.database[name].list_indexes()) for name in names}
    schemas, kinds = json.loads(subprocess.check_output([*release.python, "-c", SCHEMAS]))
    fields = {path for name, each in schemas for path in _paths(each, each.get("$defs"), name)}
    facts = {"token": site.admin, "fields": sorted(fields), "kinds": kinds, "indexes": indexes}
    lines = [f'"{key}": {json_util.dumps(value)}' for key, value in facts.items()]
    lists = (f'"{name}": [\n' + ",\n".join(each) + "\n]" for name, each in stored.items())
    lines.append('"collections": {\n' + ",\n".join(lists) + "\n}")
    (target := FORMATS / f"full_{format}").mkdir()  # It fails rather than replace a sample.
    (target / "database.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        make(sys.argv[1], Path(name))
