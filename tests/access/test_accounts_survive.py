"""What a backup and an export keep of people, their projects and contests."""

import json
from collections import defaultdict
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from bench.factories import bundle, entry, id_of
from bench.processes import command
from kernelgraph.resolvers.publishing.backfills import RUNS_AT_ONCE
from kernelgraph.resolvers.service import open_store
from tests.support import accounts
from tests.support.api import faults, unverified
from tests.support.backups import contents
from tests.support.source_code import FILES, with_text

SECRET, OPEN_CODE = "# A trade secret", "# The reference"
ENTRY = with_text(SECRET, 20, "fast", project="acme")
CONTEST = """id title description opensAt closesAt state groups { id }
  suspendedProjects { slug } withdrawnEntries { run { id } }
  standings { nodes {
    rank entered wins geomeanTimesBehindLeader project { slug } runs { id } } }"""
PROJECTS = """{ projects(first: 20, orderBy: NAME) { nodes {
  slug name runCount leadCount members { id name } suspended suspension { at reason } } } }"""


@pytest.fixture
async def site(store):
    async with accounts.open_to_all(store) as opened:
        yield opened


@pytest.fixture
async def cast(site):
    """An open contest with three entrants, of which `cheats` and the person `sam` are suspended."""
    ada = await accounts.founder(site, "ada", "acme")
    eve = await accounts.founder(site, "eve", "rival")
    cy = await accounts.founder(site, "cy", "cheats")
    bob, gone = [await accounts.member(site, login, "acme", ada) for login in ("bob", "gone")]
    sam = await accounts.signed_in(site, "sam")
    made = SimpleNamespace(ada=ada, eve=eve, cy=cy, bob=bob, gone=gone, sam=sam)
    made.token = await accounts.token_of(site, ada, "acme-ci", "acme")
    made.ended_token = await accounts.token_of(site, gone, "gone-ci", "acme")
    made.invitation = await accounts.invitation(site, "acme", ada)

    await site.send(with_text(OPEN_CODE, 50, "reference"))
    await accounts.contest_on(site, entry(60, "reference"), description="Be fair.")
    for sender, sent in (
        (made.token, ENTRY),
        (eve, entry(30, "rival", project="rival")),
        (cy, entry(10, "cheat", project="cheats")),
    ):
        assert (await site.send(sent, token=sender))["created"] == 1
    for person, body in ((eve, "It is that fast."), (sam, "Buy pills.")):
        assert await site.mutate(attesting(body), person) == []
    await moderate(site, await removal(site, gone), suspension("project", "Suspend", "cheats"))
    await moderate(site, suspension("person", "Suspend", await accounts.person_id(site, sam)))
    return made


def attesting(body):
    return f'attestationCreate(input: {{run: "{id_of(ENTRY)}", type: REPRODUCED, body: "{body}"}})'


def suspension(kind, act, id):
    return f'{kind}{act}({"slug" if kind == "project" else "id"}: "{id}", reason: "{kind} rules")'


async def removal(api, person):
    return f'memberRemove(project: "acme", member: "{await accounts.person_id(api, person)}")'


async def moderate(api, *calls):
    for call in calls:
        assert await api.mutate(call) == []


def url_of(api):
    return api.service.store.connection.url


def succeeding(url, *arguments):
    done = command(*arguments, mongo_url=url)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def exported(api, file):
    succeeding(url_of(api), "export", file)
    return file


def rows_of(file):
    rows = defaultdict(list)
    for line in map(json.loads, file.read_text().splitlines()):
        rows[line["table"]].append(line["row"])
    return rows


@asynccontextmanager
async def after(url, *arguments):
    """A new server on the database, once a command has filled it."""
    succeeding(url, *arguments)
    async with open_store(url) as store, accounts.open_to_all(store) as api:
        yield api
        assert await unverified(store) == []


async def public_part(api):
    attested = await api.run(id_of(ENTRY), "rank attestations { nodes { author body } }")
    return [await accounts.contest(api, CONTEST), await api(PROJECTS), attested]


async def code_seen_by(api, caller):
    run = await api(f'{{ run(id: "{id_of(ENTRY)}") {{ {FILES} }} }}', caller)
    return [file["text"] for file in run["implementation"]["files"]]


async def members(api):
    found = await api('{ project(slug: "acme") { members { name } } }')
    return [each["name"] for each in found["members"]]


async def refusal_to_publish(api, caller, project="acme"):
    sent = await api.send(entry(25, f"later {project}", project=project), token=caller)
    return [code for code, _ in faults(sent)]


async def test_a_backup_keeps_everyones_rights_and_the_contest(site, cast, new_url, tmp_path):
    moderator = await site.token()
    succeeding(url_of(site), "backup", tmp_path / "kg.backup")
    async with after(new_url, "restore", tmp_path / "kg.backup") as restored:
        was, now = contents(url_of(site)), contents(new_url)
        for name in ("people", "memberships", "invitations", "suspensions", "contests", "tokens"):
            assert now[name] == was[name]
            assert now[name]["documents"]
        assert await public_part(restored) == await public_part(site)
        assert await accounts.order(restored) == ["acme", "rival"]

        for reader in (cast.ada, cast.bob, cast.token, moderator):
            assert await code_seen_by(restored, reader) == [SECRET]
        for other in (cast.eve, cast.gone, None):
            assert await code_seen_by(restored, other) == []

        assert await refusal_to_publish(restored, cast.bob) == []
        assert await refusal_to_publish(restored, cast.token) == []
        assert await refusal_to_publish(restored, cast.gone) == ["FORBIDDEN"]
        assert await refusal_to_publish(restored, cast.ended_token) == ["UNAUTHENTICATED"]
        assert await refusal_to_publish(restored, cast.cy, "cheats") == ["FORBIDDEN"]
        assert faults(await restored.mutate(attesting("More"), cast.sam)) == [("FORBIDDEN", None)]

        newcomer = await accounts.signed_in(restored, "new")
        assert (
            await restored.mutate(f'invitationAccept(secret: "{cast.invitation}")', newcomer) == []
        )
        assert await members(restored) == ["ada", "bob", "new"]
        await accounts.close(restored)
        assert await code_seen_by(restored, None) == [SECRET]


async def test_an_export_holds_the_public_part_and_no_more(site, cast, tmp_path):
    file = exported(site, tmp_path / "all.jsonl")
    rows = rows_of(file)
    assert [each["title"] for each in rows["contests"]] == ["The cup"]
    joined = {(each["project"], each["name"]) for each in rows["memberships"] if not each["ended"]}
    assert joined == {("acme", "ada"), ("acme", "bob"), ("rival", "eve"), ("cheats", "cy")}
    assert [(each["id"], each["active"]) for each in rows["suspensions"]] == [("cheats", True)]
    assert rows.keys().isdisjoint({"people", "invitations", "tokens", "sign_ins", "text_senders"})
    assert [each["name"] for each in rows["memberships"] if each["ended"]] == [""]
    sam = await accounts.person_id(site, cast.sam)
    for private in (sam, "person rules", "Buy pills", SECRET, "github.com/", "acme-ci"):
        assert private not in file.read_text()


async def test_an_export_says_that_it_leaves_code_out_until_the_close(site, cast, tmp_path):
    file = tmp_path / "all.jsonl"
    said = " ".join(succeeding(url_of(site), "export", file).stderr.split())
    assert "leaves out 1 file of code" in said
    assert [each["text"] for each in rows_of(file)["source_texts"]] == [OPEN_CODE]

    await accounts.close(site)
    assert "leaves out" not in succeeding(url_of(site), "export", file).stderr
    assert {each["text"] for each in rows_of(file)["source_texts"]} == {OPEN_CODE, SECRET}


async def test_an_open_contest_goes_on_where_its_export_is_imported(site, cast, new_url, tmp_path):
    async with after(new_url, "import", exported(site, tmp_path / "all.jsonl")) as moved:
        assert await public_part(moved) == await public_part(site)
        assert await code_seen_by(moved, await moved.token()) == []
        # The export lacked the code, so its project sends it again.
        assert (await moved.send(ENTRY, token=await moved.held("acme")))["userErrors"] == []
        assert await code_seen_by(moved, await moved.held("acme")) == [SECRET]
        assert await code_seen_by(moved, None) == []
        assert await refusal_to_publish(moved, await moved.held("cheats"), "cheats") == [
            "FORBIDDEN"
        ]


async def test_closed_standings_are_the_same_where_an_export_is_imported(
    site, cast, new_url, tmp_path
):
    regretted, caught, replaced = (entry(n, f"rival {n}", project="rival") for n in (11, 12, 29))
    await site.send(bundle(regretted, caught, replaced), token=cast.eve)
    assert await site.retract(id_of(regretted), cast.eve) == []
    await accounts.close(site)
    assert await site.retract(id_of(caught)) == []
    final = await accounts.contest(site, CONTEST)

    await site.send(late := entry(1, "late", project="rival"), token=cast.eve)
    assert await site.reinstate(id_of(regretted), cast.eve) == []
    assert await site.supersede(id_of(replaced), id_of(late), cast.eve) == []
    assert await site.retract(id_of(ENTRY), cast.ada) == []
    async with after(new_url, "import", exported(site, tmp_path / "all.jsonl")) as moved:
        assert await accounts.contest(moved, CONTEST) == final
        assert [row["runs"] for row in final["standings"]["nodes"]] == [
            [{"id": id_of(each)}] for each in (ENTRY, replaced)
        ]
        assert await public_part(moved) == await public_part(site)
        assert await code_seen_by(moved, None) == [SECRET]


async def test_a_suspension_reaches_more_runs_than_one_write_takes(site, cast, new_url, tmp_path):
    many = [entry(1 + n, "flood", project="rival") for n in range(RUNS_AT_ONCE + 30)]
    assert (await site.send(bundle(*many), token=cast.eve))["created"] == len(many)
    await moderate(site, suspension("project", "Suspend", "rival"))
    async with after(new_url, "import", exported(site, tmp_path / "all.jsonl")) as moved:
        assert await public_part(moved) == await public_part(site)
        assert await accounts.order(moved) == ["acme"]
        assert (await moved.board(id_of(ENTRY)))[0] == (1, id_of(ENTRY))
        await moderate(moved, suspension("project", "Reinstate", "rival"))
        assert await accounts.order(moved) == ["rival", "acme"]


async def test_an_older_export_undoes_no_suspension_reinstatement_or_removal(site, cast, tmp_path):
    older = exported(site, tmp_path / "older.jsonl")
    await moderate(
        site,
        await removal(site, cast.bob),
        suspension("project", "Suspend", "rival"),
        suspension("project", "Reinstate", "cheats"),
        suspension("person", "Suspend", await accounts.person_id(site, cast.eve)),
        suspension("person", "Reinstate", await accounts.person_id(site, cast.sam)),
        'contestUpdate(slug: "cup", title: "The new cup")',
    )
    before = await public_part(site)
    async with after(url_of(site), "import", older) as again:
        assert await public_part(again) == before
        assert await accounts.order(again) == ["cheats", "acme"]
        assert await members(again) == ["ada"]
        assert await refusal_to_publish(again, cast.bob) == ["FORBIDDEN"]
        assert faults(await again.mutate(attesting("More"), cast.eve)) == [("FORBIDDEN", None)]
        assert await again.mutate(attesting("More"), cast.sam) == []


async def test_a_copy_follows_the_later_acts_in_either_order(site, cast, new_url, tmp_path):
    older = exported(site, tmp_path / "older.jsonl")
    await moderate(
        site,
        await removal(site, cast.bob),
        suspension("project", "Suspend", "rival"),
        suspension("project", "Reinstate", "cheats"),
    )
    succeeding(new_url, "import", older)
    for file in (exported(site, tmp_path / "newer.jsonl"), older):
        async with after(new_url, "import", file) as copy:
            assert await public_part(copy) == await public_part(site)
