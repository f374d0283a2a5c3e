"""No OpenID `sub` is stored, shown or exported, and its holder still owns what is theirs.

Release bbfe276 wrote the database and the export in formats/subjects/. Ada, who has no name but her
`sub`, published, retracted, superseded, attested, hid, reported and signed in. Bob reran and
attested. Both are held to the project `team`, and so is the token that published `coded`.
"""

import asyncio
import hashlib
import json
import re
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest
from bson import json_util
from pymongo import MongoClient
from xopen import xopen

from bench.factories import entry, id_of
from kernelgraph.catalog.access.viewers import holder_key
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.common.times import now
from kernelgraph.db.migrations.steps import to_format_7
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.access import sign_ins
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.server.runtime import configured_service
from kernelgraph.server.settings import Settings
from tests.migrations.released import FORMATS, restore
from tests.support.api import Api, Cli, faults, unverified
from tests.support.issuer import running_issuer

RELEASED = FORMATS / "subjects"
IDS = json_util.loads((RELEASED / "database.json").read_text())["ids"]
ADA, BOB, SECRET = "ada@example.com", "bob@example.com", "s" * 32
ATTEST = """mutation($run: ID!) {
  attestationCreate(input: {run: $run, type: REPRODUCED, body: "Yes"}) { attestation { id author } }
}"""


@pytest.fixture(scope="module")
def issuer():
    with running_issuer() as running:
        yield running


@pytest.fixture
def other_url(new_url):
    url = new_url.replace("?", "b?")
    yield url
    with MongoClient(url) as client:
        client.drop_database(client.get_default_database())


@pytest.fixture
def at(monkeypatch, tmp_path):
    """Gives the command line of the database at a URL."""

    def cli_of(url, secret=""):
        monkeypatch.setenv("KERNELGRAPH_MONGO_URL", url)
        monkeypatch.setenv("KERNELGRAPH_SUBJECT_SECRET", secret)
        return Cli(tmp_path)

    return cli_of


@pytest.fixture
def serving(issuer):
    @asynccontextmanager
    async def serve(url, secret=None):
        given = {"mongo_url": url, "subject_secret": secret, "oidc_project_claim": "projects"}
        async with configured_service(Settings(**given, **issuer.settings)) as service:
            api = Api(service)
            api.user = lambda sub, **claims: issuer.token(
                sub=sub, scope="attest publish rerun", projects="team", **claims
            )
            yield api

    return serve


def run(work):
    """The commands start event loops of their own, so these tests cannot be in one."""
    return asyncio.run(work())


def everything_in(url):
    with MongoClient(url) as client:
        database = client.get_default_database()
        names = sorted(database.list_collection_names())
        return json_util.dumps([list(database[name].find()) for name in names])


def exported(cli):
    assert cli("export", cli.folder / "all.jsonl").exit_code == 0
    return (cli.folder / "all.jsonl").read_text()


def assert_no_subject(text):
    for sub in (ADA, BOB, "user-4711"):
        hashes = (hashlib.sha256(each.encode()).hexdigest() for each in (sub, f"oidc:{sub}"))
        assert not [each for each in (sub, *hashes) if each in text]


async def assert_each_owns_what_they_did(api):
    ada, bob = api.user(ADA), api.user(BOB, name="Bob")
    shown = await api.run(IDS["standing"], "evidenceLevel attestations { nodes { author } }")
    pseudonym = (await api("{ viewer { name } }", ada))["name"]
    assert {each["author"] for each in shown["attestations"]["nodes"]} == {pseudonym, "Bob"}
    assert shown["evidenceLevel"] == "VERIFIED"
    rerun = f"""mutation($bundle: JSON!) {{
      rerunRecord(id: "{IDS["standing"]}", bundle: $bundle) {{ userErrors {{ code field }} }} }}"""
    again = entry(99, "standing", project="team")
    assert faults(await api(rerun, bob, bundle=again)) == []
    assert faults(await api(rerun, ada, bundle=again)) == [("CONFLICT", ["bundle"])]
    for call in (
        f'attestationHide(id: "{IDS["ada"]}", reason: "No")',
        f'runReinstate(id: "{IDS["retracted"]}", reason: "No")',
        f'runReinstate(id: "{IDS["superseded"]}", reason: "No")',
        f'runRetract(id: "{IDS["standing"]}", reason: "No")',
    ):
        assert [code for code, _ in faults(await api.mutate(call, bob))] == ["FORBIDDEN"]
        assert await api.mutate(call, ada) == []
    assert await unverified(api.service.store) == []


@pytest.mark.parametrize(
    ("claims", "shown"),
    [
        ({}, None),
        ({"preferred_username": "Ada@Example.com"}, None),
        ({"preferred_username": ADA, "name": "Ada"}, "Ada"),
    ],
)
def test_what_a_user_does_leaves_no_trace_of_their_sub(new_url, serving, at, claims, shown):
    async def act():
        async with serving(new_url) as api:
            ada, made = api.user(ADA, **claims), entry(project="team")
            await api.send(made, token=ada)
            author = (await api(ATTEST, ada, run=id_of(made)))["attestation"]["author"]
            assert author == shown or (shown is None and re.fullmatch("user [0-9a-f]{8}", author))
            assert await api.retract(id_of(made), ada) == []
            report = f'reportCreate(input: {{run: "{id_of(made)}", reason: OTHER, detail: "Odd"}})'
            assert await api.mutate(report, ada) == []
            await sign_ins.with_token(await api.service.context(Caller()), ada)
            assert await api.run(id_of(made), "publishedBy moderation { by }") == {
                "publishedBy": shown,
                "moderation": [{"by": shown}],
            }

    run(act)
    assert_no_subject(everything_in(new_url).lower())
    assert_no_subject(text := exported(at(new_url)))
    assert at(new_url)("secret").stdout.strip() not in text


@pytest.mark.parametrize("secret", [None, SECRET])
async def test_a_releases_database_loses_its_subs_and_keeps_its_owners(new_url, serving, secret):
    released = restore(RELEASED / "database.json", new_url)
    with MongoClient(new_url) as client:
        later = dict.fromkeys(("expires_at", "renew_at"), now() + timedelta(days=1))
        client.get_default_database().sign_ins.update_many({}, {"$set": later})
    async with serving(new_url, secret) as api:
        assert_no_subject(everything_in(new_url))
        signed_in = await api.service.context(Caller(sign_in=released["cookie"]))
        assert signed_in.viewer == (await api.service.context(Caller(token=api.user(ADA)))).viewer
        assert await api.retract(IDS["coded"], released["token"]) == []
        await assert_each_owns_what_they_did(api)


async def test_the_first_releases_database_does_too(new_url, serving):
    ids = restore(FORMATS / "owners/database.json", new_url)["runs"]
    async with serving(new_url) as api:
        assert_no_subject(everything_in(new_url))
        context = await api.service.context(Caller(token=api.user("user-4711")))
        stored = await context.cache[RUNS].require_many([ids["newer"], ids["cheat"]])
    assert stored[0].publisher == holder_key(context.viewer.id)
    assert stored[1].retraction.actor == context.viewer.id


async def test_an_upgrade_that_is_cut_off_hides_nothing_twice(new_url, serving, monkeypatch):
    restore(RELEASED / "database.json", new_url)
    hidden = to_format_7._hidden

    def fail_at_the_log(collection, *more):
        if collection == "events":
            raise InterruptedError
        return hidden(collection, *more)

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(to_format_7, "_hidden", fail_at_the_log)
        async with serving(new_url):
            pass
    async with serving(new_url) as api:
        assert_no_subject(everything_in(new_url))
        await assert_each_owns_what_they_did(api)


def test_a_releases_export_keeps_its_owners_and_leaks_no_more(new_url, serving, at):
    cli = at(new_url)
    for created in (5, 0):
        summary = cli.imports(RELEASED / "export.jsonl.zst")
        assert (summary["runs"]["created"], summary["refusals"]) == (created, [])
    assert_no_subject(everything_in(new_url) + exported(cli))

    async def act():
        async with serving(new_url) as api:
            assert await api.retract(IDS["coded"], await api.held("team")) == []
            await assert_each_owns_what_they_did(api)

    run(act)


def test_the_first_releases_export_leaks_no_more(new_url, at):
    assert at(new_url).imports(FORMATS / "owners/export.jsonl.zst")["refusals"] == []
    assert_no_subject(everything_in(new_url) + exported(at(new_url)))


@pytest.mark.parametrize("given_to", ["the import", "the server", "neither"])
def test_ownership_survives_an_export_with_the_secret(new_url, other_url, serving, at, given_to):
    restore(RELEASED / "database.json", new_url)
    assert_no_subject(exported(cli := at(new_url)))
    secret = cli("secret").stdout.strip()
    cli = at(other_url, secret if given_to == "the import" else "")
    warnings = "".join(cli.imports(cli.folder / "all.jsonl")["warnings"])
    assert ("KERNELGRAPH_SUBJECT_SECRET" in warnings) == (given_to != "the import")

    async def act():
        async with serving(other_url, secret if given_to == "the server" else None) as api:
            if given_to == "neither":
                refusal = await api.retract(IDS["standing"], api.user(ADA))
                assert faults(refusal) == [("FORBIDDEN", ["id"])]
            else:
                await assert_each_owns_what_they_did(api)

    run(act)


def test_a_secret_that_would_disown_users_is_refused_and_a_dry_run_makes_none(new_url, at):
    assert at(new_url)("import", "--dry-run", RELEASED / "export.jsonl.zst").exit_code == 0
    assert "no secret yet" in str(at(new_url)("secret").exception)
    assert at(new_url, SECRET)("secret").stdout == f"{SECRET}\n"
    for secret, cause in (("t" * 32, "is not the secret that this"), ("short", "at least 32")):
        error = at(new_url, secret)("token", "list").exception
        assert isinstance(error, ExpectedError)
        assert cause in str(error) and "KERNELGRAPH_SUBJECT_SECRET" in str(error)
        assert secret not in str(error) and SECRET not in str(error)


@pytest.mark.parametrize("by_export", [False, True])
def test_a_name_that_is_the_sub_in_other_letters_goes_too(new_url, at, by_export):
    cli = at(new_url)
    if by_export:
        with xopen(RELEASED / "export.jsonl.zst") as lines:
            rows = list(map(json.loads, lines))
        for row in (each["row"] for each in rows):
            if row.get("publisherKey") == holder_key(f"oidc:{ADA}"):
                row["publishedBy"] = ADA.upper()
                row["moderation"] = [a | {"by": ADA.upper()} for a in row.get("moderation") or ()]
        assert ADA.upper() in str(rows)
        cli.imports(cli.file("old.jsonl", "\n".join(map(json.dumps, rows))))
    else:
        restore(RELEASED / "database.json", new_url)
        with MongoClient(new_url) as client:
            hers = {"publisher": holder_key(f"oidc:{ADA}"), "moderation.0": {"$exists": True}}
            names = dict.fromkeys(["published_by", "moderation.0.by"], ADA.upper())
            assert (
                client.get_default_database().runs.update_many(hers, {"$set": names}).matched_count
            )
    exported = cli("export", "-").stdout
    assert "benchmark_runs" in exported and ADA not in exported.lower()
