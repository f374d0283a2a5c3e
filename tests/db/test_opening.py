import asyncio
import stat
from pathlib import Path

import httpx
import pytest
from pymongo import MongoClient

from bench import processes
from bench.processes import Server, command, free_port, wait_for
from catalog.errors import ExpectedError
from db import migrations
from db.store import open_store


def mongod_pid(folder):
    return int((folder / "mongodb/data/mongod.lock").read_text() or 0)


def tcp_listeners(pid):
    own = {link.readlink().name for link in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return [row for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_commands_share_the_embedded_server_and_the_last_one_out_stops_it(tmp_path):
    with Server(tmp_path, data_dir=tmp_path) as server:
        pid = mongod_pid(tmp_path)
        assert tcp_listeners(pid) == [] != tcp_listeners(server.child.pid)
        assert stat.S_IMODE((tmp_path / "mongodb").stat().st_mode) == 0o700
        assert server.token("early", "attest").startswith("kg_")
        assert mongod_pid(tmp_path) == pid
    assert mongod_pid(tmp_path) == 0


def test_an_embedded_server_left_by_a_killed_process_is_adopted(tmp_path):
    server = Server(tmp_path, data_dir=tmp_path)
    token = server.token("kept", "attest")
    pid = mongod_pid(tmp_path)
    server.kill()
    server.spawn()
    with server:
        server.wait()
        assert mongod_pid(tmp_path) == pid
        asked = {"query": "{ viewer { name } }"}
        reply = httpx.post(f"{server.url}/graphql", json=asked, headers={"authorization": token})
        assert reply.json() == {"data": {"viewer": {"name": "kept"}}}
    assert mongod_pid(tmp_path) == 0


def test_an_unreachable_server_gets_advice():
    done = command("verify", mongo_url=f"mongodb://127.0.0.1:{free_port()}")
    assert done.returncode == 1
    assert "Cannot reach MongoDB" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_server_that_is_no_replica_set_gets_advice(tmp_path):
    port = free_port()
    with processes.mongod(tmp_path, port) as standalone:
        wait_for(lambda: "Waiting for connections" in standalone.log.read_text(), "mongod")
        assert "--replSet" in command("verify", mongo_url=f"mongodb://127.0.0.1:{port}").stderr


def test_a_failed_download_gets_advice(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    nowhere = (tmp_path / "no-channel").as_uri()
    done = command(
        "verify", data_dir=tmp_path, cache_dir=tmp_path, conda_channel=nowhere, mongod=""
    )
    assert done.returncode == 1
    assert "Could not download MongoDB" in done.stderr
    assert "KERNELGRAPH_MONGO_URL" in done.stderr


async def test_a_migration_runs_once_and_a_newer_format_is_refused(new_url):
    ran = []

    async def step(database):
        await asyncio.sleep(0.2)
        ran.append(database.name)

    async with open_store(new_url) as store:
        database, steps = store.connection.majority, [*migrations.MIGRATIONS, step]
        await asyncio.gather(*(migrations.prepare(database, steps) for _ in range(3)))
    assert len(ran) == 1
    with MongoClient(new_url) as client:
        version = client.get_default_database().meta.find_one("format")["version"]
    with pytest.raises(ExpectedError, match=f"has storage format {version}"):
        async with open_store(new_url):
            pass
