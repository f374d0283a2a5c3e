import asyncio
import re
import stat
from pathlib import Path

import httpx2
import pytest
from pymongo import MongoClient
from ruamel.yaml import YAML

from bench import processes
from bench.factories import entry
from bench.processes import ReplicaSet, Server, command, free_port, wait_for
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.admin.embedded import EmbeddedMongo
from kernelgraph.db.engine.formats import CURRENT_FORMAT
from kernelgraph.db.migrations import upgrade
from kernelgraph.resolvers.service import open_store
from tests.support.api import ROOT, open_api, unverified
from tests.support.busy import BusyWriter
from tests.support.forking import UNFORKED


def mongod_pid(folder):
    return int((folder / "mongodb/data/mongod.lock").read_text() or 0)


def tcp_listeners(pid):
    # Unlike `readlink`, this allows for a file that has been closed since it was listed.
    own = {link.resolve().name for link in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_commands_share_the_embedded_server_and_the_last_one_out_stops_it(tmp_path):
    with Server(tmp_path, program=UNFORKED, data_dir=tmp_path) as server:
        pid = mongod_pid(tmp_path)
        assert tcp_listeners(pid) == [] != tcp_listeners(server.child.pid)
        assert stat.S_IMODE((tmp_path / "mongodb").stat().st_mode) == 0o700
        made = command("token", "create", "early", "--scope=attest", data_dir=tmp_path)
        assert made.stdout.startswith("kg_")
        assert mongod_pid(tmp_path) == pid
    assert mongod_pid(tmp_path) == 0


@pytest.mark.bulk
def test_an_embedded_server_left_by_a_killed_process_is_adopted(tmp_path):
    server = Server(tmp_path, program=UNFORKED, data_dir=tmp_path)
    token = server.token("kept", "attest")
    pid = mongod_pid(tmp_path)
    server.kill()
    server.spawn()
    with server:
        server.wait()
        assert mongod_pid(tmp_path) == pid
        asked = {"query": "{ viewer { name } }"}
        reply = httpx2.post(f"{server.url}/graphql", json=asked, headers={"authorization": token})
        assert reply.json() == {"data": {"viewer": {"name": "kept"}}}
    assert mongod_pid(tmp_path) == 0


def test_an_unreachable_server_gets_advice():
    done = command("verify", mongo_url=f"mongodb://127.0.0.1:{free_port()}")
    assert done.returncode == 1
    assert "Cannot reach MongoDB" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.cluster
def test_a_server_that_is_no_replica_set_gets_advice(tmp_path):
    port = free_port()
    with processes.mongod(tmp_path, port) as standalone:
        wait_for(lambda: "Waiting for connections" in standalone.log.read_text(), "mongod")
        assert "--replSet" in command("verify", mongo_url=f"mongodb://127.0.0.1:{port}").stderr


async def test_a_migration_runs_once_and_a_newer_format_is_refused(new_url):
    ran = []

    async def step(database, show):
        await asyncio.sleep(0.2)
        ran.append(database.name)

    later = upgrade.Migration(CURRENT_FORMAT + 1, step, needs_rebuild=False)
    async with open_store(new_url) as store:
        connection, steps = store.connection, [*upgrade.MIGRATIONS, later]
        await asyncio.gather(*(upgrade.prepare(connection, [], steps) for _ in range(3)))
    assert len(ran) == 1
    with MongoClient(new_url) as client:
        version = client.get_default_database().meta.find_one("format")["version"]
    with pytest.raises(ExpectedError, match=f"has storage format {version}"):
        async with open_store(new_url):
            pass


def fake_mongod(folder, script):
    path = folder / "mongod"
    path.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] && echo "db version v8.0.0" && exit\n{script}'
    )
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (
            """echo '{"s":"I","msg":"Hi"}\n{"s":"F","msg":"Bad kernel"}'; exit 1""",
            "said: Bad kernel",
        ),
        ("echo 'libssl.so.3: cannot open' >&2; exit 127", "said: libssl.so.3: cannot open"),
        ("kill -ILL $$", "(exit status -4). It printed nothing"),
    ],
    ids=["json", "text", "signal"],
)
def test_a_mongod_that_fails_before_it_has_a_log_is_quoted(tmp_path, script, said):
    embedded = EmbeddedMongo(tmp_path, lambda: fake_mongod(tmp_path, script))
    with pytest.raises(ExpectedError, match=re.escape(said)) as failure, embedded.running():
        pass
    assert "mongod.log" not in str(failure.value)


def test_mongodb_starts_in_the_environment_that_compose_gives_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0")  # The image sets this.
    compose = YAML(typ="safe").load(ROOT / "compose.yaml")
    for name, value in compose["services"]["mongo"]["environment"].items():
        monkeypatch.setenv(name, value)
    with (
        EmbeddedMongo(tmp_path, processes.mongod_path).running() as url,
        MongoClient(url) as client,
    ):
        assert client.admin.command("hello")["isWritablePrimary"]


@pytest.mark.cluster
async def test_a_missing_privilege_is_told_apart_from_wrong_credentials(tmp_path):
    (key := tmp_path / "key").write_text("sharedsecret")
    key.chmod(0o600)
    with ReplicaSet(tmp_path, flags=[f"--keyFile={key}"]) as mongo:

        def signed_in(credentials):
            return mongo.url.replace("//", f"//{credentials}") + "&authSource=admin"

        async def refusal(credentials):
            with pytest.raises(ExpectedError) as failure:
                async with open_store(signed_in(credentials) if credentials else mongo.url):
                    pass
            return str(failure.value)

        with MongoClient(mongo.url) as first:
            first.admin.command("createUser", "root", pwd="root", roles=["root"])
        with MongoClient(signed_in("root:root@")) as root:
            for name in ("read", "readWrite"):
                roles = [{"role": name, "db": "kernelgraph"}]
                root.admin.command("createUser", name, pwd="right", roles=roles)
        assert "lacks the privilege to run `update`" in await refusal("read:right@")
        assert "refused our credentials" in await refusal("read:wrong@")
        assert "refused our credentials" in await refusal("")
        async with open_api(signed_in("readWrite:right@")) as api:
            assert await api.ranks(await api.publish(entry())) == [1]
            busy = BusyWriter(api)
            assert await busy.beside(unverified(api.service.store)) == [] and busy.writes
        file, url = tmp_path / "kg.backup", signed_in("readWrite:right@")
        assert command("backup", file, mongo_url=url).returncode == 0
        with MongoClient(signed_in("root:root@")) as root:
            root.drop_database("kernelgraph")
        assert command("restore", file, mongo_url=url).returncode == 0
