import asyncio
import itertools
import shutil
import stat
import subprocess
from contextlib import closing
from types import SimpleNamespace

import pytest
from pymongo import MongoClient

from bench import clients
from bench.factories import at_commit, entry
from bench.processes import Server, command, environment, wait_for
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.cli.backup import backup
from kernelgraph.cli.common.progress import Progress
from kernelgraph.db.admin.backups import restoring, taking
from kernelgraph.db.admin.backups.file import FIRST_LINE, Copied, End, encoded, parts_of
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.table import FORMAT
from tests.migrations import released
from tests.support.api import open_api, unverified
from tests.support.backups import back_up, contents
from tests.support.forking import UNFORKED


@pytest.fixture
def source(mongo, new_url):
    """A second new database."""
    url = new_url.replace("?", "_source?")
    yield url
    with MongoClient(url) as client:
        client.drop_database(client.get_default_database())


@pytest.fixture
async def file(api, cli):
    """A backup of the shared database, which has two runs."""
    await api.publish(entry(1), entry(2))
    path = cli.folder / "kg.backup"
    assert command("backup", path, **at(api)).returncode == 0
    return path


def at(api):
    return {"mongo_url": api.service.store.connection.url}


def refusal(*arguments, **settings):
    done = command(*arguments, **settings)
    assert done.returncode == 1, done.stdout
    assert "Traceback" not in done.stderr
    return " ".join(done.stderr.split())


async def restore(file, url, *show):
    with closing(Connection(url)) as connection, file.open("rb") as stream:
        await restoring.restore(connection, stream, *show)


@pytest.mark.bulk
async def test_a_backup_beside_a_busy_server_is_restored_in_another_folder(tmp_path):
    old, new, file = tmp_path / "old", tmp_path / "new", tmp_path / "kg.backup"
    with Server(tmp_path, data_dir=old) as server:
        token, acknowledged = server.token("ci", "publish"), []
        async with clients.Http(server.url, token) as ask:
            cursor = await ask("{ eventCursor }")
            acknowledged += await ask.publish(entry(1000))
            backing_up = asyncio.create_task(
                asyncio.to_thread(command, "backup", file, data_dir=old)
            )
            while not backing_up.done():
                acknowledged += await ask.publish(at_commit(len(acknowledged), 100))
    assert backing_up.result().returncode == 0, backing_up.result().stderr
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    shutil.rmtree(old)
    assert "Restored the database" in command("restore", file, data_dir=new).stdout
    with Server(tmp_path, data_dir=new) as server:
        assert "0 differences" in command("verify", data_dir=new).stdout
        async with clients.Http(server.url, token) as ask, clients.socket(server.url) as socket:
            kept = {run["id"] for run in await clients.every_run(ask, "id")}
            assert len(kept) > 1
            assert kept == set(acknowledged[: len(kept)])
            query = "subscription($c: String) { runPublished(after: $c) { run { id } } }"
            await socket.start(query, c=cursor)
            expected = acknowledged[: len(kept)] + await ask.publish(entry(1, "restored"))
            assert [(await socket.next())["run"]["id"] for _ in expected] == expected


@pytest.mark.parametrize("seconds", [0, 1000], ids=["changes read often", "changes read last"])
async def test_a_backup_equals_one_moment_though_writes_go_on_to_its_end(
    source, new_url, tmp_path, monkeypatch, seconds
):
    monkeypatch.setattr(taking, "_SECONDS_BETWEEN_CHANGES", seconds)
    monkeypatch.setattr(taking, "_DOCUMENTS_AT_ONCE", 15)
    async with open_api(source) as api:
        ids = await api.publish(*(entry(100 + n, f"kernel {n}") for n in range(20)))
        numbers, marks, moments = itertools.count(), [], []
        database = api.service.store.connection.majority
        await database.extra.insert_many([{"_id": n} for n in range(20)])

        async def write(part):
            """It writes in the midst of copying runs, and of each reading of the changes."""
            mark = await database.meta.find_one("backup")
            if mark in marks and not (isinstance(part, Copied) and part.collection == "runs"):
                return
            marks.append(mark)
            n = next(numbers)
            await api.publish(entry(1000 - n, f"late {n}"))
            moments.append(contents(source))
            if n < 5:
                await api.retract(ids[n])
                moments.append(contents(source))
                await database.extra.delete_one({"_id": n})
                moments.append(contents(source))

        await back_up(api.service.store.connection, file := tmp_path / "backup", write)
    await restore(file, new_url)
    restored = contents(new_url)
    assert restored in moments[1:-1]
    assert len(restored["extra"]["documents"]) < 20
    async with open_api(new_url) as api:
        assert await unverified(api.service.store) == []


async def test_a_document_that_the_copy_met_twice_is_restored_as_it_ended(file, new_url):
    with file.open("rb") as stream:
        *parts, end = parts_of(stream)
    [runs] = [part for part in parts if isinstance(part, Copied) and part.collection == "runs"]
    file.write_bytes(FIRST_LINE + b"".join(map(encoded, [*parts, runs, end])))
    await restore(file, new_url)
    assert len(contents(new_url)["runs"]["documents"]) == 2


def test_neither_command_upgrades_what_an_older_release_stored(source, new_url, tmp_path):
    released.restore(released.FORMATS / "full_6/database.json", source)
    before = contents(source)
    assert command("backup", tmp_path / "old", mongo_url=source).returncode == 0
    assert command("restore", tmp_path / "old", mongo_url=new_url).returncode == 0
    assert contents(source) == before == contents(new_url)
    assert command("verify", mongo_url=new_url).returncode == 0


@pytest.mark.parametrize("how", ["format", "drop"])
async def test_an_upgrade_during_a_backup_fails_it(source, tmp_path, how):
    async with open_api(source) as api:
        await api.publish(entry())
        connection = api.service.store.connection

        async def upgrade(_):
            if how == "drop":
                await connection.majority.drop_collection("groups")
            else:
                await connection.majority.meta.update_one(FORMAT, {"$set": {"version": 99}})

        with pytest.raises(ExpectedError, match="upgraded or dropped during the backup"):
            await back_up(connection, tmp_path / "backup", upgrade)


@pytest.mark.bulk
async def test_a_killed_backup_leaves_the_last_one_whole_and_the_database_free(
    api, database, file, new_url
):
    older = file.read_bytes()
    database.ballast.insert_many({"_id": n} for n in range(200_000))
    try:
        with subprocess.Popen([*UNFORKED, "backup", file], env=environment(at(api))) as child:
            part = file.with_name(f".{file.name}.{child.pid}.part")
            wait_for(lambda: part.exists() and part.stat().st_size, "the backup to begin")
            child.kill()
    finally:
        database.ballast.drop()
    assert file.read_bytes() == older
    assert stat.S_IMODE(part.stat().st_mode) == 0o600
    assert "cut short" in refusal("restore", part, mongo_url=new_url)
    assert await api.ranks(await api.publish(entry(3))) == [3]


async def test_a_backup_replaces_only_an_earlier_backup(api, cli, file):
    file.chmod(0o644)
    assert command("backup", file, **at(api)).returncode == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "is not a backup" in refusal("backup", notes := cli.file("notes", "mine"), **at(api))
    assert notes.read_text() == "mine"
    assert "is not a file" in refusal("backup", cli.folder, **at(api))
    assert "Cannot write" in refusal("backup", cli.folder / "missing/kg.backup", **at(api))


def test_a_database_that_is_empty_or_another_does_not_replace_a_backup(file, new_url):
    older = file.read_bytes()
    assert "nothing to back up" in refusal("backup", file, mongo_url=new_url)
    assert contents(new_url) == {}
    assert command("verify", mongo_url=new_url).returncode == 0
    assert "nothing to back up" in refusal("backup", file, mongo_url=new_url)
    assert command("token", "create", "ci", "--scope=publish", mongo_url=new_url).returncode == 0
    assert "a backup of another database" in refusal("backup", file, mongo_url=new_url)
    assert file.read_bytes() == older


async def test_a_restored_copy_does_not_replace_a_newer_backup(api, file, new_url):
    await restore(file, new_url)
    await api.publish(entry(3))
    assert command("backup", file, **at(api)).returncode == 0
    newer = file.read_bytes()
    assert "has writes that this database lacks" in refusal("backup", file, mongo_url=new_url)
    for name in "abcde":
        assert command("token", "create", name, "--scope=read", mongo_url=new_url).returncode == 0
    assert "has writes that this database lacks" in refusal("backup", file, mongo_url=new_url)
    assert file.read_bytes() == newer


async def test_a_restored_copy_does_not_replace_writes_made_during_a_backup(api, file, new_url):
    await restore(file, new_url)

    async def write(part):
        if isinstance(part, Copied) and part.collection == "runs":
            await api.publish(entry(3))

    await back_up(api.service.store.connection, file, write)
    assert "has writes that this database lacks" in refusal("backup", file, mongo_url=new_url)


async def test_a_slow_backup_does_not_replace_a_newer_one(api, file, monkeypatch):
    parts = taking.parts

    async def overtaken(*arguments):
        async for part in parts(*arguments):
            if isinstance(part, End):
                assert command("token", "create", "ci", "--scope=read", **at(api)).returncode == 0
                assert command("backup", file, **at(api)).returncode == 0
            yield part

    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", at(api)["mongo_url"])
    monkeypatch.setattr(taking, "parts", overtaken)
    with pytest.raises(ExpectedError, match="A newer backup was written"):
        await asyncio.to_thread(backup, file)


@pytest.mark.parametrize("kept", [len(FIRST_LINE), 500, -1])
def test_a_backup_that_is_cut_short_is_not_replaced(api, file, kept):
    file.write_bytes(file.read_bytes()[:kept])
    assert "is not a backup that this kernelgraph can read" in refusal("backup", file, **at(api))


async def test_a_restored_copy_replaces_the_backup_that_it_came_from(file, new_url):
    await restore(file, new_url)
    assert command("token", "create", "ci", "--scope=read", mongo_url=new_url).returncode == 0
    assert command("backup", file, mongo_url=new_url).returncode == 0


async def test_a_file_that_appears_during_a_backup_is_not_replaced(api, tmp_path, monkeypatch):
    await api.publish(entry())
    notes = tmp_path / "notes"
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", at(api)["mongo_url"])
    monkeypatch.setattr(Progress, "show", lambda *_: notes.write_text("mine"))
    with pytest.raises(ExpectedError, match="is not a backup"):
        await asyncio.to_thread(backup, notes)
    assert notes.read_text() == "mine"


async def test_what_an_open_export_still_needs_is_not_backed_up(api, database, new_url, tmp_path):
    ids = await api.publish(entry(1), entry(2))
    async with api.service.store.moment():
        await api.retract(ids[0])

        async def write(part):
            if isinstance(part, Copied) and part.collection == "runs":
                await api.retract(ids[1])

        await back_up(api.service.store.connection, tmp_path / "backup", write)
        assert database.copies.count_documents({"table": "runs"}) == 2
    await restore(tmp_path / "backup", new_url)
    assert contents(new_url)["copies"]["documents"] == []


async def test_a_restore_overwrites_nothing(api, file):
    await api.publish(entry(3))
    before = contents(at(api)["mongo_url"])
    assert "overwrites nothing" in refusal("restore", file, **at(api))
    assert contents(at(api)["mongo_url"]) == before


async def test_of_two_restores_at_once_one_is_refused(file, new_url):
    both = [restore(file, new_url), restore(file, new_url)]
    [failure] = filter(None, await asyncio.gather(*both, return_exceptions=True))
    assert "overwrites nothing" in str(failure)
    assert len(contents(new_url)["runs"]["documents"]) == 2


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: whole[:-1], "cut short or damaged"),
        (lambda whole: whole[: len(FIRST_LINE)], "cut short or damaged"),
        (lambda whole: whole[:500] + bytes([whole[500] ^ 1]) + whole[501:], "cut short or damaged"),
        (lambda _: FIRST_LINE + encoded(SimpleNamespace()), "cut short or damaged"),
        (lambda whole: whole.replace(b"backup 1", b"backup 2", 1), "a later kernelgraph"),
        (lambda whole: b'{"table": "runs"}\n', "For an export, use `import`"),
    ],
    ids=["last byte", "no parts", "one bit", "unknown part", "later", "export"],
)
def test_a_file_that_is_no_whole_backup_restores_nothing(file, new_url, spoil, said):
    file.write_bytes(spoil(file.read_bytes()))
    assert said in refusal("restore", file, mongo_url=new_url)
    assert contents(new_url) == {}


async def test_a_restore_that_was_cut_off_opens_for_nothing_but_another_restore(api, file, new_url):
    def stop(doing, share):
        if doing == "Indexing runs":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        await restore(file, new_url, stop)
    assert "only half restored" in refusal("verify", mongo_url=new_url)
    assert "only half restored" in refusal("backup", file, mongo_url=new_url)
    await api.publish(entry(3))
    assert command("backup", file, **at(api)).returncode == 0
    assert command("restore", file, mongo_url=new_url).returncode == 0
    assert contents(new_url) == contents(at(api)["mongo_url"])
