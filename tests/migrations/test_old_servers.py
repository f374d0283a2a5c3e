"""Each release's own server and commands, left running while today's code upgrades the database."""

import json
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import httpx2
import pytest
from pymongo import MongoClient

from bench.clients import PUBLISH
from bench.factories import at_commit, bundle, entry, id_of
from bench.processes import ReplicaSet, Server, command, environment, mongos, wait_for
from bench.releases import RELEASES
from kernelgraph.resolvers.history import detection
from kernelgraph.resolvers.service import open_store
from tests.migrations.releases import unpacked
from tests.support.api import counts, open_api, unverified
from tests.support.forking import forked
from tests.support.receiver import Receiver

pytestmark = pytest.mark.bulk
RUNS = "{ runs(first: 100) { nodes { id rank attestations { nodes { body } } } } }"
ATTEST = """mutation($run: ID!) {
  attestationCreate(input: {run: $run, type: REPRODUCED, body: "Tried."}) { userErrors { code } }
}"""
SCOPES = ("--scope=publish", "--scope=attest", "--scope=moderate")


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    with ExitStack() as stack:

        def quick(commit):
            release = unpacked(commit, folder)
            starter = stack.enter_context(forked(release.python, [release.main, "server.app"]))
            return replace(release, starter=starter)

        yield {commit: quick(commit) for commit in RELEASES}


def unforked(release):
    """SIGSTOP would hold only a fork's stand-in still."""
    return replace(release, starter=())


@pytest.fixture(params=RELEASES)
def release(releases, request):
    return releases[request.param]


def post(server, token, query, **variables):
    asked, headers = {"query": query, "variables": variables}, {"authorization": f"Bearer {token}"}
    return httpx2.post(f"{server.url}/graphql", json=asked, headers=headers, timeout=60)


def write(server, token, query, **variables):
    [payload] = post(server, token, query, **variables).json()["data"].values()
    assert payload["userErrors"] == []


def contents(url):
    """Each table is sorted, since shards answer in any order."""
    with MongoClient(url) as client:
        database = client.get_default_database()
        names = database.list_collection_names()
        return {name: list(database[name].find().sort("_id")) for name in names}


def upgrade(url):
    done = command("verify", mongo_url=url)
    assert done.returncode == 0, done.stdout + done.stderr


async def assert_shut_out_by_an_upgrade(release, url, folder):
    token = release.token("admin", *SCOPES, mongo_url=url)
    made = [entry(100, "slow"), entry(90, "fast")]
    with release.server(folder, mongo_url=url) as old:
        write(old, token, PUBLISH, bundle=bundle(*made))
        write(old, token, ATTEST, run=id_of(made[0]))
        answer = post(old, token, RUNS).json()
        upgrade(url)
        upgraded = contents(url)
        assert httpx2.get(f"{old.url}/readyz").status_code == 503
        assert post(old, token, PUBLISH, bundle=entry(1, "late")).status_code == 503
        assert post(old, token, ATTEST, run=id_of(made[1])).status_code == 503
        assert post(old, token, RUNS).status_code == 503
        assert "A newer kernelgraph upgraded this database" in old.log.read_text()
    assert "Upgrade kernelgraph" in release.command("token", "list", mongo_url=url).stderr
    assert contents(url) == upgraded
    async with open_api(url) as api:
        assert await api.answer(RUNS, token) == answer
        await api(PUBLISH, token, bundle=entry(1, "new"))
        assert await api.ranks([id_of(entry(1, "new"))]) == [1]
        assert await unverified(api.service.store) == []


async def test_a_releases_server_stops_being_ready_and_writes_nothing(release, new_url, tmp_path):
    await assert_shut_out_by_an_upgrade(release, new_url, tmp_path)


@pytest.mark.cluster
async def test_a_user_with_only_readwrite_shuts_a_release_out(release, tmp_path):
    (key := tmp_path / "key").write_text("sharedsecret")
    key.chmod(0o600)
    with ReplicaSet(tmp_path, flags=[f"--keyFile={key}"]) as mongo:
        url = mongo.url.replace("//", "//{0}:{0}@") + "&authSource=admin"
        with MongoClient(mongo.url) as first:
            first.admin.command("createUser", "root", pwd="root", roles=["root"])
        with MongoClient(url.format("root")) as root:
            roles = [{"role": "readWrite", "db": "kernelgraph"}]
            root.admin.command("createUser", "plain", pwd="plain", roles=roles)
        await assert_shut_out_by_an_upgrade(release, url.format("plain"), tmp_path)


@pytest.mark.cluster
async def test_each_release_is_shut_out_of_a_sharded_database(releases, tmp_path):
    with (
        ReplicaSet(tmp_path, name="config", flags=["--configsvr"]) as config,
        ReplicaSet(tmp_path, name="one", flags=["--shardsvr"]) as one,
        ReplicaSet(tmp_path, name="two", flags=["--shardsvr"]) as two,
    ):
        router, url = mongos(tmp_path, config, [one, two])
        try:
            for commit, release in releases.items():
                assert release.command("shard", mongo_url=url + commit).returncode == 0
                await assert_shut_out_by_an_upgrade(release, url + commit, tmp_path)
        finally:
            router.kill()


async def test_a_releases_export_imports_whole(release, new_url, mongo, tmp_path):
    url, file = mongo(f"exported{release.folder.name}"), tmp_path / "export.jsonl"
    token, made = release.token("admin", *SCOPES, mongo_url=url), [entry(n) for n in (7, 8, 9)]
    retract = 'mutation($id: ID!) { runRetract(id: $id, reason: "No") { userErrors { code } } }'
    with release.server(tmp_path, mongo_url=url) as old:
        write(old, token, PUBLISH, bundle=bundle(*made))
        write(old, token, retract, id=id_of(made[0]))
        write(old, token, ATTEST, run=id_of(made[1]))
        answer = post(old, token, RUNS).json()
    assert release.command("export", file, mongo_url=url).returncode == 0
    done = command("import", file, "--json", mongo_url=new_url)
    assert (done.returncode, json.loads(done.stdout)["runs"]) == (0, counts(created=3))
    async with open_api(new_url) as api:
        assert await api.answer(RUNS) == answer


async def test_a_releases_import_that_is_under_way_stores_no_more(release, new_url, tmp_path):
    file = tmp_path / "runs.json"
    file.write_text(json.dumps(bundle(*(entry(100 + n, size=n % 50 + 1) for n in range(5000)))))
    argv, env = [*unforked(release).program, "import", file], environment({"mongo_url": new_url})
    with (
        MongoClient(new_url) as client,
        subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as old,
    ):
        try:
            wait_for(client.get_default_database().runs.find_one, "the first batch")
            old.send_signal(signal.SIGSTOP)  # It may have a transaction open, and even the turn.
            upgrade(new_url)
            upgraded = contents(new_url)
        finally:
            old.send_signal(signal.SIGCONT)
        old.communicate()
    assert old.returncode == 1
    assert 0 < len(upgraded["runs"]) < 5000
    assert contents(new_url) == upgraded


def test_a_private_server_of_a_release_answers_no_revoked_token(releases, new_url, tmp_path):
    release = releases["bbfe276"]
    token = release.token("ada", "--scope=read", mongo_url=new_url)
    with release.server(tmp_path, mongo_url=new_url, read_access="token") as old:
        assert post(old, token, RUNS).status_code == 200
        assert command("token", "revoke", "ada", mongo_url=new_url).returncode == 0
        assert post(old, token, RUNS).status_code == 503
        assert httpx2.get(old.url, headers={"authorization": f"Bearer {token}"}).status_code == 503


def test_a_releases_server_leaves_its_webhooks_to_a_new_one(releases, new_url, tmp_path):
    release, status = releases["bbfe276"], [500]
    token = release.token("admin", *SCOPES, mongo_url=new_url)
    made = [entry(100, "slow"), entry(90, "fast")]
    with Receiver(lambda post: status[0]) as failing, Receiver() as unserved:
        release.command("webhook", "add", failing.url, mongo_url=new_url)
        with unforked(release).server(tmp_path, mongo_url=new_url) as old:
            write(old, token, PUBLISH, bundle=made[0])
            wait_for(lambda: failing.posts, "the first try")
            # A server that is held still does not begin the new webhook's delivery.
            old.child.send_signal(signal.SIGSTOP)
            try:
                release.command("webhook", "add", unserved.url, mongo_url=new_url)
                upgrade(new_url)
            finally:
                old.child.send_signal(signal.SIGCONT)
            status[0] = 204
            with Server(tmp_path, mongo_url=new_url) as new:
                write(new, token, PUBLISH, bundle=made[1])
                wait_for(lambda: failing.messages[1:] and unserved.messages, "the messages")
    leaders = [
        [message["data"]["leaders"][0]["leader"]["id"] for message in receiver.messages]
        for receiver in (failing, unserved)
    ]
    assert leaders == [list(map(id_of, made)), [id_of(made[1])]]


TAKE_LEASES = """
import asyncio, sys
from db import webhooks
from resolvers.service import open_store

async def main():
    async with open_store(sys.argv[1]) as store:
        print("open", flush=True)
        input()
        for webhook in await webhooks.active(store.reader):
            lease = webhooks.Lease(store.connection, webhook)
            await lease.begin()
            print(await lease.take())

asyncio.run(main())
"""


def test_a_release_can_take_no_webhooks_lease(releases, new_url):
    release = releases["bbfe276"]
    release.command("webhook", "add", "http://127.0.0.1:1/before", mongo_url=new_url)
    argv = [*release.python, "-c", TAKE_LEASES, new_url]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as old:
        assert old.stdout.readline() == "open\n"
        command("webhook", "add", "http://127.0.0.1:1/after", mongo_url=new_url)
        upgraded = contents(new_url)
        assert old.communicate("\n")[0].split() == ["None", "None"]
    assert contents(new_url) == upgraded


async def test_what_format_1_wrote_under_format_6_is_mended(releases, new_url, tmp_path):
    first, second = releases["81cdd75"], releases["bbfe276"]
    token = first.token("admin", *SCOPES, mongo_url=new_url)
    rates = [entry(n, f"rate {n}", unit="tops", size=2, project="rates") for n in (1, 3, 2)]
    history = [at_commit(n, 100) for n in range(3)]
    with second.server(tmp_path, mongo_url=new_url) as server:
        write(server, token, PUBLISH, bundle=bundle(*history, rates[0]))
    with MongoClient(new_url) as client:
        # This lets the first release start, and leaves it as one that was never stopped.
        meta = client.get_default_database().meta
        format_6 = meta.find_one_and_update({"_id": "format"}, {"$set": {"version": 1}})
        with first.server(tmp_path, mongo_url=new_url) as left_over:
            meta.replace_one({"_id": "format"}, format_6)
            write(left_over, token, PUBLISH, bundle=bundle(*rates[1:]))
            write(left_over, token, ATTEST, run=id_of(history[0]))
    found = second.command("verify", mongo_url=new_url)
    assert all(kind in found.stdout + found.stderr for kind in ("score", "totals ", "series "))

    async with open_store(new_url) as store:
        assert await unverified(store) == []
        assert await detection.catch_up(store)
    async with open_api(new_url) as api:
        assert await api.ranks(map(id_of, rates)) == [3, 1, 2]
        assert await api('{ project(slug: "rates") { runCount } }') == {"runCount": 3}
        assert await api.run(id_of(rates[1]), "publishedBy") == {"publishedBy": "admin"}
