"""Writes and live events over real sockets."""

import asyncio
import json
import os
import signal
import time
from pathlib import Path

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed

from bench import clients
from bench.factories import bundle, entry, id_of, operation
from bench.processes import Server, command
from tests.support.api import ERRORS, faults
from tests.support.forking import UNFORKED
from tests.support.transports import TRANSPORTS

PUBLISHED = """subscription($operation: ID, $after: String) {
  runPublished(filter: {operation: $operation}, after: $after) { cursor run { id rank } } }"""
MUTATIONS = {
    "attest": 'attestationCreate(input: {run: "x", type: REPRODUCED, body: "b"})',
    "attest moderate": 'attestationHide(id: "x", reason: "r")',
    "publish": "runsPublish(bundle: {})",
    "rerun": 'rerunRecord(id: "x", bundle: {})',
    "moderate": 'runRetract(id: "x", reason: "r")',
    "moderate ": 'runSupersede(id: "x", by: "y", reason: "r")',
    "moderate  ": 'reportClose(id: "x", state: RESOLVED)',
}
SCOPES = ("attest", "publish", "moderate", "rerun")


@pytest.fixture(scope="module")
def tokens(server):
    return {scope: server.token(f"only {scope}", scope) for scope in SCOPES}


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_each_mutation_is_refused_without_its_scope(server, tokens, transport):
    async def send(*request):
        answer = await transport(*request)
        assert "errors" not in answer
        return next(iter(answer["data"].values()))

    for enough, call in MUTATIONS.items():
        query = f"mutation {{ {call} {{ {ERRORS} }} }}"
        for token in (None, "kg_forged"):
            assert faults(await send(server.url, token, query)) == [("UNAUTHENTICATED", None)]
        for scope, token in tokens.items():
            refused = faults(await send(server.url, token, query)) == [("FORBIDDEN", None)]
            assert refused == (scope not in enough.split()), (call, scope)


async def test_revoking_a_token_reaches_an_open_socket(server):
    async with clients.socket(server.url, server.token("brief", "attest")) as socket:
        await socket.start("{ viewer { name } }")
        assert await socket.next() == {"name": "brief"}
        command("token", "revoke", "brief", **server.settings)
        await socket.start(f"mutation {{ {MUTATIONS['attest']} {{ {ERRORS} }} }}")
        assert (await socket.next())["userErrors"][0]["message"] == "The token has been revoked"


async def test_two_servers_share_events_and_the_attestation_cap(server, admin, tmp_path):
    computed = operation("two-servers")
    attest = f"""mutation($run: ID!) {{
      attestationCreate(input: {{run: $run, type: REPRODUCED, body: "Yes"}}) {{ {ERRORS} }} }}"""
    with Server(tmp_path, **server.settings) as other:
        async with (
            clients.socket(other.url) as socket,
            clients.Http(other.url, server.admin) as there,
        ):
            await socket.start(
                PUBLISHED, operation="two-servers", after=await admin("{ eventCursor }")
            )
            [id] = await admin.publish(entry(of=computed))
            assert (await socket.next())["run"] == {"id": id, "rank": 1}

            await socket.start(f'subscription {{ attestationCreated(run: "{id}") {{ cursor }} }}')
            await socket.start("{ eventCursor }")
            await socket.next()
            replies = await asyncio.gather(*(ask(attest, run=id) for ask in [admin, there] * 20))
            assert (
                sorted(map(faults, replies))
                == [[]] * 20 + [[("RATE_LIMITED", ["input", "run"])]] * 20
            )
            assert len({(await socket.next())["cursor"] for _ in range(20)}) == 20
            counted = await there(f'{{ run(id: "{id}") {{ attestations {{ totalCount }} }} }}')
            assert counted == {"attestations": {"totalCount": 20}}


async def test_a_subscriber_resumes_after_its_cursor_with_fresh_fields(server, admin):
    computed = operation("resumed")
    start = await admin("{ eventCursor }")
    ids = [(await admin.publish(entry(value, of=computed)))[0] for value in (30, 20)]
    async with clients.socket(server.url) as socket:
        await socket.start(PUBLISHED, operation="resumed", after=start)
        first = await socket.next()
        assert first["run"] == {"id": ids[0], "rank": 2}
    async with clients.socket(server.url) as socket:
        await socket.start(PUBLISHED, operation="resumed", after=first["cursor"])
        assert (await socket.next())["run"] == {"id": ids[1], "rank": 1}
        await admin.publish(entry(5, of=operation("elsewhere")))
        [live] = await admin.publish(entry(25, of=computed))
        assert (await socket.next())["run"] == {"id": live, "rank": 2}
        await socket.start(PUBLISHED, after="forged")
        assert "is not a cursor" in (await socket.message())["payload"][0]["message"]


async def test_leader_changed_fires_for_a_better_run_and_for_a_retraction(server, admin):
    computed = operation("led")
    query = """subscription { leaderChanged(filter: {operation: "led"}) {
      leader { id } previous { id } } }"""
    async with clients.Http(server.url) as ask:
        accept = {"accept": "text/event-stream"}
        async with ask.client.stream(
            "GET", "/graphql", params={"query": query}, headers=accept
        ) as stream:
            ids = [(await admin.publish(entry(value, of=computed)))[0] for value in (20, 30, 10)]
            await admin(f'mutation {{ runRetract(id: "{ids[2]}", reason: "No") {{ {ERRORS} }} }}')
            heard = []
            async for line in stream.aiter_lines():
                if line.startswith("data: "):
                    event = json.loads(line[6:])["data"]["leaderChanged"]
                    heard.append((event["leader"]["id"], (event["previous"] or {}).get("id")))
                if len(heard) == 3:
                    break
    assert heard == [(ids[0], None), (ids[2], ids[0]), (ids[0], ids[2])]


@pytest.mark.bulk
@pytest.mark.serial  # Uvicorn drops a socket that has answered no ping for 40 seconds.
async def test_a_stalled_subscriber_holds_up_nobody_and_loses_nothing(server, admin, tmp_path):
    made, ids = entry(1, of=operation("flood")), []
    with open(path := tmp_path / "flood.jsonl", "w") as file:
        print(json.dumps({**made, "runs": []}), file=file)
        for value in range(1, 9001):
            made["runs"][0]["run"]["spec"]["timing"]["latencyNs"]["median"] = value
            print(json.dumps(made["runs"][0]), file=file)
            ids.append(id_of(made))
    start, heavy = (
        await admin("{ eventCursor }"),
        PUBLISHED.replace("id rank", "id a: manifest b: manifest"),
    )
    async with (
        clients.socket(server.url, ping_interval=None) as stalled,
        clients.socket(server.url) as brisk,
    ):
        await stalled.start(heavy, operation="flood", after=start)
        await brisk.start(PUBLISHED, operation="flood", after=start)
        importing = asyncio.create_task(
            asyncio.to_thread(command, "import", path, **server.settings)
        )
        assert [(await brisk.next())["run"]["id"] for _ in ids] == ids
        assert (await importing).returncode == 0
        assert [(await stalled.next())["run"]["id"] for _ in ids] == ids


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("null", 4400),
        ("{", 4400),
        ('{"type": "subscribe"}', 4400),
        ('{"type": "connection_init"}', 4429),
    ],
)
async def test_a_message_outside_the_protocol_closes_the_socket(server, message, code):
    async with clients.socket(server.url) as socket:
        await socket.connection.send(message)
        with pytest.raises(ConnectionClosed) as closed:
            await socket.message()
    assert closed.value.rcvd.code == code


async def test_sigterm_finishes_requests_and_tells_subscribers_to_come_back(new_url, tmp_path):
    with Server(tmp_path, program=UNFORKED, mongo_url=new_url) as server:
        token = server.token("last", "publish")
        async with clients.socket(server.url) as socket, clients.Http(server.url, token) as ask:
            await socket.start(PUBLISHED, operation="none")
            asked = {"query": PUBLISHED.replace("$operation}", '$operation, project: "none"}')}
            accept = {"accept": "text/event-stream"}
            async with ask.client.stream("POST", "/graphql", json=asked, headers=accept) as stream:
                body = json.dumps(
                    {"query": clients.PUBLISH, "variables": {"bundle": bundle(entry())}}
                )

                async def slowly():
                    yield body[:50].encode()
                    await asyncio.sleep(0.3)
                    server.child.terminate()
                    await asyncio.sleep(0.7)
                    yield body[50:].encode()

                started, kind = time.monotonic(), {"content-type": "application/json"}
                reply = await ask.client.post("/graphql", content=slowly(), headers=kind)
                assert reply.json()["data"]["runsPublish"]["created"] == 1
                assert b"complete" not in await stream.aread()
            with pytest.raises(ConnectionClosed) as closed:
                await socket.message()
        assert closed.value.rcvd.code == 1012
        assert server.child.wait(10) == 0
        assert time.monotonic() - started < 10
        with pytest.raises(httpx2.ConnectError):
            httpx2.get(server.url)


async def subscribers(url, expected):
    """Waits until /metrics gives this many."""
    async with asyncio.timeout(30), clients.Http(url) as ask:
        while (
            f"kernelgraph_subscribers {expected}.0" not in (await ask.client.get("/metrics")).text
        ):
            await asyncio.sleep(0.05)


async def test_a_subscriber_who_leaves_is_no_longer_counted(server):
    asked = {"params": {"query": PUBLISHED}, "headers": {"accept": "text/event-stream"}}
    async with clients.socket(server.url) as socket, clients.Http(server.url) as ask:
        id = await socket.start(PUBLISHED)
        async with ask.client.stream("GET", "/graphql", **asked):
            await subscribers(server.url, 2)
        await subscribers(server.url, 1)
        await socket.send(type="complete", id=id)
        await subscribers(server.url, 0)


@pytest.mark.bulk
async def test_a_dead_workers_subscribers_are_no_longer_counted(server, tmp_path):
    with Server(tmp_path, "--workers=2", program=UNFORKED, **server.settings) as pool:
        async with clients.socket(pool.url) as socket:
            await socket.start(PUBLISHED)
            await subscribers(pool.url, 1)
            pid = pool.child.pid
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes():
                    os.kill(int(child), signal.SIGKILL)
            await asyncio.to_thread(pool.wait)
            await subscribers(pool.url, 0)


@pytest.mark.parametrize(
    ("query", "name", "cause"),
    [
        ("{", None, "Syntax Error"),
        ("", None, "The query is empty"),
        ("{ nothing }", None, "Cannot query field"),
        ("query A { eventCursor } query B { eventCursor }", None, "Must provide operation name"),
        ("query A { eventCursor }", "B", "Unknown operation named 'B'"),
        ("fragment F on Run { id }", None, "Must provide an operation"),
    ],
)
async def test_a_bad_request_gets_its_cause_on_each_transport(server, query, name, cause):
    asked = {"query": query, "operationName": name}
    async with clients.socket(server.url) as socket, clients.Http(server.url) as ask:
        await socket.send(type="subscribe", id="bad", payload=asked)
        refusal = await socket.message()
        assert (refusal["type"], cause in refusal["payload"][0]["message"]) == ("error", True)
        await socket.start("{ eventCursor }")
        assert await socket.next()
        for accept in ("application/json", "text/event-stream"):
            reply = await ask.client.post("/graphql", json=asked, headers={"accept": accept})
            assert (reply.status_code, cause in reply.text) == (200, True)


async def test_a_page_on_another_origin_may_open_a_socket(server):
    async with clients.socket(server.url, origin="https://app.example") as socket:
        await socket.start("{ eventCursor }")
        assert await socket.next()


async def test_a_client_that_takes_json_and_streams_gets_a_stream_only_for_a_subscription(server):
    both = {"accept": "application/json, text/event-stream"}
    async with clients.Http(server.url) as ask:
        reply = await ask.client.post("/graphql", json={"query": "{ __typename }"}, headers=both)
        assert reply.json() == {"data": {"__typename": "Query"}}
        asked = {"query": PUBLISHED, "variables": {"after": "forged"}}
        reply = await ask.client.post("/graphql", json=asked, headers=both)
    opening, refusal, ending = reply.text.strip().split("\n\n")
    assert (opening, ending) == (":", "event: complete\ndata:")
    assert list(json.loads(refusal.removeprefix("event: next\ndata: "))) == ["errors"]
