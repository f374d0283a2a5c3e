"""The quick version of the drills in bench/, and a sharded cluster."""

import json
import signal
import time
from contextlib import ExitStack

import httpx2
import pytest
from pymongo import MongoClient

from bench import clients
from bench.factories import at_commit, bundle, entry
from bench.faults import Drill
from bench.processes import ReplicaSet, Server, command, mongos, wait_for
from kernelgraph.catalog.publishing.flat import ExportFilter
from kernelgraph.resolvers.history import detection
from tests.migrations.released import FORMATS, restore
from tests.support.api import ERRORS, disagreements_with_kernelindex, open_api, unverified
from tests.support.backups import back_up, contents
from tests.support.busy import BusyWriter, brief_snapshots, exported, table
from tests.support.forking import UNFORKED

pytestmark = pytest.mark.cluster


@pytest.mark.parametrize(
    ("members", "victims"),
    [
        (1, ["server", "mongod", "importer", "server"]),
        # A member that stalls for three seconds would bring about one more election.
        pytest.param(3, ["mongod", "mongod"], marks=pytest.mark.serial),
    ],
    ids=["one member", "failover"],
)
async def test_sigkill_loses_no_write_and_no_event(tmp_path, members, victims):
    with (
        ReplicaSet(tmp_path, members) as mongo,
        Server(tmp_path, program=UNFORKED, mongo_url=mongo.url) as server,
    ):
        found = await Drill(tmp_path, mongo, server).run(victims)
    assert found.acknowledged >= 5 * len(victims)
    assert (found.lost, found.missed, found.doubled, found.verified) == (0, 0, 0, True)


@pytest.mark.serial  # A request must fail within two seconds.
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_while_mongodb_is_away_requests_fail_quickly_and_then_it_recovers(tmp_path, how):
    with ReplicaSet(tmp_path) as mongo, Server(tmp_path, mongo_url=mongo.url) as server:

        def ask():
            return httpx2.post(f"{server.url}/graphql", json={"query": "{ runs { totalCount } }"})

        assert ask().is_success
        member = mongo.primary()
        member.child.send_signal(how)
        wait_for(lambda: not server.ready(), "/readyz to fail", 10)
        reply = ask()
        assert (reply.status_code, reply.json()["errors"][0]["extensions"]) == (
            503,
            {"code": "UNAVAILABLE"},
        )
        assert reply.elapsed.total_seconds() < 2
        assert httpx2.get(server.url).status_code == 503
        assert httpx2.get(f"{server.url}/healthz").is_success
        member.kill()
        member.spawn()
        server.wait()
        assert ask().json() == {"data": {"runs": {"totalCount": 0}}}
    assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def routers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        config = stack.enter_context(ReplicaSet(folder, name="config", flags=["--configsvr"]))
        shards = [
            stack.enter_context(ReplicaSet(folder, name=n, flags=["--shardsvr"])) for n in "ab"
        ]
        urls = []
        for _ in range(2):
            router, url = mongos(folder, config, shards)
            stack.callback(router.kill)
            urls.append(url)
        yield urls


@pytest.fixture
def cluster(routers):
    return routers[0]


def runs_by_shard(url):
    with MongoClient(url) as client:
        rows = client.get_default_database().runs.aggregate([{"$collStats": {"count": {}}}])
        return [row["count"] for row in rows]


async def test_workers_and_servers_share_a_sharded_database(cluster, tmp_path):
    made = [entry(100 + n, f"kernel {n}") for n in range(40)]
    (path := tmp_path / "runs.json").write_text(json.dumps(bundle(*made)))
    assert command("import", path, mongo_url=cluster).returncode == 0
    for _ in range(2):
        done = command("shard", mongo_url=cluster)
        assert "over a, b" in done.stdout, done.stderr
    assert min(runs_by_shard(cluster)) > 0
    with (
        Server(tmp_path, "--workers=2", mongo_url=cluster) as one,
        Server(tmp_path, mongo_url=cluster) as two,
    ):
        token = one.token("operator", "publish", "moderate")
        async with clients.Http(one.url, token) as ask, clients.socket(two.url) as socket:
            query = "subscription($c: String) { leaderChanged(after: $c) { leader { id rank } } }"
            await socket.start(query, c=await ask("{ eventCursor }"))
            [id] = await ask.publish(entry(1, "best"))
            started = time.monotonic()
            assert await socket.next() == {"leader": {"id": id, "rank": 1}}
            assert time.monotonic() - started < 5
            await ask(f'mutation {{ runRetract(id: "{id}", reason: "No") {{ {ERRORS} }} }}')
            assert (await socket.next())["leader"]["id"] != id
            ranks = [run["rank"] for run in await clients.every_run(ask, "rank")]
            assert sorted(filter(None, ranks)) == list(range(1, 41))
            assert "kernelgraph_request_seconds_count" in (await ask.client.get("/metrics")).text
    assert command("verify", mongo_url=cluster).returncode == 0
    assert "Exported 41 runs" in command("export", tmp_path / "out.jsonl", mongo_url=cluster).stderr


async def test_series_and_baselines_are_found_among_sharded_runs(cluster):
    url = f"{cluster}_history"
    assert command("shard", mongo_url=url).returncode == 0
    async with open_api(url) as api:
        made = [at_commit(n, 100 + 20 * (n >= 10), size=size) for n in range(20) for size in (1, 2)]
        ids = await api.publish(*made)
        await detection.catch_up(api.service.store)
        found = await api("""{ project(slug: "kernel") { series { nodes {
          level { value } changes { nodes { run { id } } }
          group { runsBy(name: "kernel") { totalCount nodes { id } } } } } } }""")
    assert min(runs_by_shard(url)) > 0
    nodes = found["series"]["nodes"]
    assert [each["level"]["value"] for each in nodes] == [120, 120]
    assert {each["changes"]["nodes"][0]["run"]["id"] for each in nodes} == set(ids[20:22])
    standing = [run["id"] for each in nodes for run in each["group"]["runsBy"]["nodes"]]
    assert sorted(standing) == sorted(ids[-2:])


async def test_a_backup_of_sharded_runs_has_the_writes_made_beside_it(cluster, new_url, tmp_path):
    url = f"{cluster}_backed_up"
    assert command("shard", mongo_url=url).returncode == 0
    async with open_api(url) as api:
        await api.publish(*(entry(100 + n, f"kernel {n}") for n in range(20)))
        late = iter(range(1, 4))

        async def write(part):
            if getattr(part, "collection", None) == "runs" and (n := next(late, None)):
                await api.publish(*(entry(n, f"late {n} {m}") for m in range(5)))

        await back_up(api.service.store.connection, file := tmp_path / "backup", write)
    assert command("restore", file, mongo_url=new_url).returncode == 0
    assert len(contents(new_url)["runs"]["documents"]) > 20
    assert command("verify", mongo_url=new_url).returncode == 0


async def test_a_write_through_one_router_is_read_at_once_through_another(routers):
    one, two = (f"{url}_routers" for url in routers)
    async with open_api(one) as writer, open_api(two) as reader:
        [slowest] = await writer.publish(entry(100, "slowest"))
        for rank in range(1, 6):
            assert await reader.run(slowest, "rank") == {"rank": rank}
            await writer.publish(entry(100 - rank, f"kernel {rank}"))


async def test_export_and_verify_keep_their_moment_beside_another_routers_writes(routers):
    one, two = (f"{url}_moments" for url in routers)
    assert command("shard", mongo_url=one).returncode == 0
    with MongoClient(one) as client, ExitStack() as stack:
        for shard in client.admin.command("listShards")["shards"]:
            stack.enter_context(brief_snapshots(f"mongodb://{shard['host'].partition('/')[2]}", 1))
        async with open_api(one) as writer, open_api(two) as reader:
            await (busy := BusyWriter(writer)).write(13)
            store = reader.service.store
            before = await exported(store)
            assert await busy.beside(exported(store)) == before
            before = await table(reader, ExportFilter())
            assert await busy.beside(table(reader, ExportFilter())) == before
            assert await busy.beside(unverified(store)) == []
    assert min(runs_by_shard(one)) > 0


async def test_the_catalog_gives_the_same_answers_when_sharded(cluster, export, tmp_path):
    url = f"{cluster}_catalog"
    assert command("shard", mongo_url=url).returncode == 0
    assert command("import", export, mongo_url=url).returncode == 0
    assert len(runs_by_shard(url)) == 2
    assert min(runs_by_shard(url)) > 3000
    with Server(tmp_path, "--workers=2", mongo_url=url) as server:
        async with clients.Http(server.url) as ask:
            assert await disagreements_with_kernelindex(ask) == []


async def test_a_sharded_database_of_format_1_is_upgraded(cluster):
    url = f"{cluster}_upgraded"
    assert command("shard", mongo_url=url).returncode == 0
    with MongoClient(url) as client:
        client.get_default_database().meta.delete_many({})
    ids = restore(FORMATS / "rates/database.json", url)["runs"]
    assert min(runs_by_shard(url)) > 0
    async with open_api(url) as api:
        assert await api.ranks([ids["fast"], ids["slow"]]) == [1, 7]
    assert command("verify", mongo_url=url).returncode == 0
