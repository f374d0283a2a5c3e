"""`/export/runs.jsonl`, and the lines that it shares with the command."""

import asyncio
import json
import socket
from contextlib import ExitStack, contextmanager, nullcontext

import httpx2
import pandas as pd
import pytest
from pymongo import MongoClient, errors
from starlette.requests import ClientDisconnect

from bench.factories import at_commit, bundle, entry, id_of, operation
from bench.processes import Server, command, wait_for
from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.catalog.publishing import table_lines
from kernelgraph.catalog.publishing.flat import ExportFilter
from kernelgraph.db.engine.table import COUNTERS
from kernelgraph.db.runs import listings
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.resolvers.publishing import flat_export
from kernelgraph.server.publishing import exports
from kernelgraph.server.publishing.exports import PATH
from tests.publishing.test_flat_export import on_workload, with_axes

RUNS = {
    "main": at_commit(1, 1000, "main", project="acme"),
    "both": at_commit(2, 900, "main", "next", project="acme"),
    "rival": at_commit(3, 500, "next", name="rival"),
    "gemm": entry(name="other", of=operation("gemm"), gpu="NVIDIA H100"),
    "wide": with_axes("wide", **{f"{'a' * 60}{number}": number for number in range(200)}),
}
# Their rows are far more than the sockets' buffers hold, so a client that does not read stalls.
BULKY = [
    on_workload(entry(value, "bulky"), RUNS["wide"]["workloads"][0]) for value in range(1, 801)
]


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    made = bundle(*RUNS.values(), BULKY[0])
    made["runs"] += [each["runs"][0] for each in BULKY[1:]]
    (folder / "runs.json").write_text(json.dumps(made))
    with Server(folder, mongo_url=mongo("exports"), trusted_proxies="127.0.0.1") as running:
        assert command("import", folder / "runs.json", **running.settings).returncode == 0
        yield running
    assert "Traceback" not in running.log.read_text()


def frame_of(lines):
    columns, _, chunks, _ = table_lines.read(lines)
    return pd.DataFrame([row for chunk in chunks for row in chunk], columns=list(columns))


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def test_the_route_gives_what_the_command_writes(server, get, tmp_path):
    command("export", tmp_path / "runs", "--format=parquet", **server.settings)
    local, reply = pd.read_parquet(tmp_path / "runs"), get(PATH)
    served = frame_of(reply.iter_lines())
    assert (list(served), len(served)) == (list(local), len(RUNS) + len(BULKY))
    assert records(served) == records(local)
    assert reply.headers["cache-control"] == "no-store"
    assert 'route="/export"' in get("/metrics").text


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("project=acme", "main both"),
        ("operation=gemm", "gemm"),
        ("gpu=h100", "gemm"),
        ("branch=next", "both rival"),
        ("branch=refs/heads/next&project=acme", "both"),
        ("branch=main&gpu=b200", "main both"),
        ("gpu=h10", ""),
        ("source=elsewhere", ""),
        ("operation=unknown", ""),
    ],
)
def test_a_filter_keeps_its_runs(get, query, names):
    found = frame_of(get(f"{PATH}?{query}").iter_lines())["run"]
    assert sorted(found) == sorted(id_of(RUNS[name]) for name in names.split())


def test_a_filter_chooses_the_axes_and_changes_no_rank(get):
    some, every = get(PATH, params={"project": "acme"}), get(PATH)
    frame = frame_of(some.iter_lines())
    assert (list(frame.filter(like="axis_")), list(frame["rank"].dropna())) == (
        ["axis_batch_size"],
        [2],
    )
    assert list(frame["unranked_because"].dropna()) == ["older_commit"]
    assert [table_lines.read([each.content]).has_more_axes for each in (some, every)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("projet=acme", "no filter 'projet'. Use project, operation, gpu, source, branch"),
        ("gpu=a&gpu=b", "gpu is given twice"),
        ("project=", "project is empty"),
        ("branch=a+b", "is not a branch"),
    ],
)
def test_a_bad_filter_is_refused(get, query, cause):
    reply = get(f"{PATH}?{query}")
    [error] = reply.json()["errors"]
    assert (reply.status_code, error["extensions"]["code"]) == (400, "INVALID")
    assert cause in error["message"]


@contextmanager
def unread_export(server, client):
    with socket.socket() as held:
        held.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        held.settimeout(30)
        held.connect(("127.0.0.1", server.port))
        held.sendall(
            f"GET {PATH} HTTP/1.1\r\nHost: kg\r\nX-Forwarded-For: {client}\r\n\r\n".encode()
        )
        assert held.recv(12) == b"HTTP/1.1 200"
        yield


def test_a_client_has_one_export_and_a_worker_two_until_they_leave(server):
    def ask(client):
        return httpx2.get(f"{server.url}{PATH}?gpu=h100", headers={"x-forwarded-for": client})

    with ExitStack() as held:
        held.enter_context(unread_export(server, "127.0.0.2"))
        again = ask("127.0.0.2")
        assert ask("127.0.0.3").status_code == 200
        held.enter_context(unread_export(server, "127.0.0.3"))
        for reply, cause in ((again, "one export at a time"), (ask("127.0.0.4"), "busy")):
            assert (reply.status_code, reply.headers["retry-after"]) == (429, "5")
            assert cause in reply.text
    wait_for(lambda: ask("127.0.0.2").is_success and ask("127.0.0.3").is_success, "a place", 20)


async def begun(api):
    await api.publish(entry(1000))
    lines = flat_export.lines(await api.service.context(Caller()), ExportFilter())
    return await anext(lines), lines


async def test_a_write_after_the_first_line_is_not_in_the_export(api):
    first, lines = await begun(api)
    await api.publish(entry(500, "faster"))
    frame = frame_of([first, *[some async for some in lines]])
    assert frame[["run", "rank"]].values.tolist() == [[id_of(entry(1000)), 1]]


@pytest.mark.parametrize(
    ("failure", "code", "cause"),
    [
        (errors.AutoReconnect("gone"), "UNAVAILABLE", "MongoDB is unavailable"),
        (KeyError("secret"), "INTERNAL", "failed: Something went wrong on the server$"),
    ],
)
async def test_a_failure_midway_reaches_the_reader(api, monkeypatch, failure, code, cause):
    async def fail(*_):
        raise failure

    first, lines = await begun(api)
    monkeypatch.setattr(listings.Ranked, "ladder", fail)
    with pytest.raises(ExpectedError, match=cause) as raised:
        frame_of([first, *[some async for some in lines]])
    assert raised.value.code == code


async def test_a_server_that_stops_says_so(api):
    first, lines = await begun(api)
    api.service.follower.close()
    with pytest.raises(ExpectedError, match="The server is stopping"):
        frame_of([first, *[some async for some in lines]])


@pytest.mark.parametrize("failure", [None, errors.AutoReconnect("gone")])
async def test_spaces_keep_the_reply_alive_until_the_runs_are_listed(api, monkeypatch, failure):
    [id], sent, has_waited = await api.publish(entry()), [], asyncio.Event()
    by_group = listings.by_group

    async def slowly(*arguments):
        await has_waited.wait()
        if failure:
            raise failure
        return await by_group(*arguments)

    async def send(message):
        sent.append(message.get("body", b""))
        if sent.count(b" ") == 3:
            has_waited.set()

    monkeypatch.setattr(listings, "by_group", slowly)
    monkeypatch.setattr(exports, "SILENT_SECONDS", 0.01)
    scope = {"type": "http", "method": "GET", "headers": []}
    await exports._stream(api, ExportFilter(), scope, send)
    with pytest.raises(ExpectedError, match="unavailable") if failure else nullcontext():
        assert list(frame_of([b"".join(sent)])["run"]) == [id]


@pytest.mark.parametrize(("size", "is_cut_off"), [(1, True), (10_000_000, False)])
async def test_a_client_that_never_stalls_is_still_cut_off_if_it_is_slow(
    monkeypatch, size, is_cut_off
):
    monkeypatch.setattr(exports, "SPARE_SECONDS", 0.05)
    send = exports._Impatient(lambda message: asyncio.sleep(0.02))
    with pytest.raises(ClientDisconnect) if is_cut_off else nullcontext():
        for _ in range(10):
            await send({"body": bytes(size)})


def test_head_writes_nothing(server):
    with MongoClient(server.settings["mongo_url"]) as client:
        meta = client.get_default_database().meta
        before = meta.find_one(COUNTERS).get("newest_moment")
        assert httpx2.head(server.url + PATH).headers["content-type"] == "application/x-ndjson"
        assert meta.find_one(COUNTERS).get("newest_moment") == before
