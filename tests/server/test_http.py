import asyncio
import hashlib
import json
import random
import re

import httpx2
import pytest
from websockets.exceptions import ConnectionClosed

from bench import clients
from bench.factories import entry, operation
from bench.processes import Server, command
from bench.rig import DOSSIER
from tests.support.api import ERRORS

JSON = {"content-type": "application/json"}


@pytest.fixture
def web(server):
    with httpx2.Client(base_url=server.url) as client:
        yield client


def metric(url, name):
    text = httpx2.get(f"{url}/metrics").text
    return sum(map(float, re.findall(rf"^kernelgraph_{name}(?:{{.*}})? (.+)$", text, re.M)))


@pytest.mark.parametrize(
    "body",
    [
        b"null",
        b'"x"',
        b"[]",
        b"\xff\xfe",
        b"",
        b'{"query": 1}',
        b'{"query": "\\ud800"}',
        b"[" * 5000,
    ],
    ids=range(8),
)
def test_a_body_that_is_no_request_is_a_400(web, body):
    reply = web.post("/graphql", content=body, headers=JSON)
    assert reply.status_code == 400
    assert reply.json()["errors"][0]["message"]


def test_a_mutation_by_get_is_refused(web, server):
    query = f"mutation {{ runsPublish(bundle: {{}}) {{ {ERRORS} }} }}"
    for accept in ("application/json", "text/event-stream"):
        headers = {"authorization": f"Bearer {server.admin}", "accept": accept}
        assert web.get("/graphql", params={"query": query}, headers=headers).status_code == 405


def test_a_get_that_names_none_of_its_operations_is_refused_in_json(web):
    query = "mutation B { __typename } query A { __typename }"
    assert web.get("/graphql", params={"query": query}).json()["errors"]
    named = web.get("/graphql", params={"query": query, "operationName": "A"})
    assert named.json() == {"data": {"__typename": "Query"}}


async def test_a_get_has_an_etag_that_holds_until_the_answer_changes(web, admin):
    asked = {"query": "{ runs { totalCount } }"}
    known = {"if-none-match": web.get("/graphql", params=asked).headers["etag"]}
    assert web.get("/graphql", params=asked, headers=known).status_code == 304
    await admin.publish(entry(of=operation("etag")))
    assert web.get("/graphql", params=asked, headers=known).status_code == 200


def test_a_large_reply_is_compressed_for_those_who_ask(web):
    asked = {"query": "{ __schema { types { name description } } }"}
    packed = web.post("/graphql", json=asked)
    plain = web.post("/graphql", json=asked, headers={"accept-encoding": "gzip;q=0"})
    assert (packed.headers["content-encoding"], plain.headers.get("content-encoding")) == (
        "gzip",
        None,
    )
    assert packed.content == plain.content


def test_a_persisted_query_is_asked_for_once(web):
    query = "{ persisted: __typename }"
    digest = hashlib.sha256(query.encode()).hexdigest()
    known = {"extensions": {"persistedQuery": {"version": 1, "sha256Hash": digest}}}
    assert (
        web.post("/graphql", json=known).json()["errors"][0]["message"] == "PersistedQueryNotFound"
    )
    assert web.post("/graphql", json={**known, "query": "{ eventCursor }"}).status_code == 400
    web.post("/graphql", json={**known, "query": query})
    by_get = web.get("/graphql", params={"extensions": json.dumps(known["extensions"])})
    assert by_get.json() == {"data": {"persisted": "Query"}}


def test_a_tokens_answer_never_reaches_an_anonymous_client(web, server):
    asked, bearer = {"query": "{ viewer { name } }"}, {"authorization": f"Bearer {server.admin}"}
    for _ in range(2):
        assert web.post("/graphql", json=asked, headers=bearer).json()["data"]["viewer"]
        assert web.post("/graphql", json=asked).json()["data"]["viewer"] is None


@pytest.mark.bulk
async def test_cached_answers_equal_uncached_ones_under_random_writes(server, admin, tmp_path):
    chance, computed, ids = random.Random(7), operation("cached"), []
    lists = """{ search(query: "cached") { groups { nodes { rankedCount leader { id }
      records { totalCount } leaderboard { edges { rank node { id warnings { code } } } } } } } }"""
    hits = metric(server.url, "response_cache_hits_total")
    # The smallest document cache keeps next to nothing, so that server reads MongoDB afresh.
    same = {"response_cache": "off", "record_cache": 1, "public_url": server.url}
    with Server(tmp_path, **server.settings, **same) as plain:
        # Only a token makes sure that it has seen the other server's latest write.
        uncached = clients.Http(plain.url, server.admin)
        async with clients.Http(server.url) as cached, uncached:
            for step in range(40):
                if len(ids) < 3 or chance.random() < 0.5:
                    made = entry(chance.randint(1, 9), f"k{step}", of=computed, size=1 + step % 2)
                    ids += await admin.publish(made)
                else:
                    run = chance.choice(ids)
                    call = chance.choice(
                        [
                            f'runRetract(id: "{run}", reason: "No")',
                            f'attestationCreate(input: {{run: "{run}", body: "No", '
                            "type: COULD_NOT_REPRODUCE})",
                        ]
                    )
                    await admin(f"mutation {{ {call} {{ {ERRORS} }} }}")
                for query, id in [(lists, None), *((DOSSIER, id) for id in ids[:4])] * 2:
                    assert await cached(query, id=id) == await uncached(query, id=id)
    assert metric(server.url, "response_cache_hits_total") > hits + 100


async def test_an_import_shows_within_a_second_and_a_writer_sees_it_at_once(
    server, admin, tmp_path
):
    query = '{ runs(filter: {operation: "outside"}) { totalCount } }'
    (path := tmp_path / "run.json").write_text(json.dumps(entry(of=operation("outside"))))
    async with clients.Http(server.url) as anonymous:
        assert await anonymous(query) == {"totalCount": 0}
        command("import", path, **server.settings)
        await asyncio.sleep(1)
        assert await anonymous(query) == await admin(query) == {"totalCount": 1}


@pytest.fixture(scope="module")
def strict(server, tmp_path_factory):
    settings = {
        "rate_limit": "5/minute",
        "trusted_proxies": "127.0.0.1",
        "max_request_bytes": 2000,
        "max_sockets_per_client": 2,
        "max_subscriptions_per_socket": 1,
        "cors_origins": "https://app.example",
        "log_format": "json",
        "access_log": "on",
    }
    with Server(tmp_path_factory.mktemp("strict"), **server.settings | settings) as running:
        yield running


def as_client(number):
    return {"x-forwarded-for": f"192.0.2.{number}"}


def test_a_client_past_its_rate_gets_429_and_others_do_not(strict):
    def status(client):
        return httpx2.post(
            f"{strict.url}/graphql", json={"query": "{ eventCursor }"}, headers=as_client(client)
        )

    replies = [status(1) for _ in range(6)]
    assert [reply.status_code for reply in replies] == [200] * 5 + [429]
    assert 1 <= int(replies[-1].headers["retry-after"]) <= 12
    assert "KERNELGRAPH_RATE_LIMIT" in replies[-1].text
    assert status(2).status_code == 200
    assert httpx2.get(f"{strict.url}/readyz", headers=as_client(1)).status_code == 200


def test_a_forwarded_address_is_ignored_unless_its_proxy_is_trusted(server, tmp_path):
    with Server(tmp_path, **server.settings | {"rate_limit": "2/hour"}) as direct:
        statuses = [httpx2.get(direct.url, headers=as_client(n)).status_code for n in range(3)]
    assert statuses == [200, 200, 429]


def test_a_request_that_is_too_large_is_refused_by_name(strict):
    for content in (b" " * 2001, iter([b" " * 1500] * 2)):
        reply = httpx2.post(f"{strict.url}/graphql", content=content, headers=JSON | as_client(3))
        assert reply.status_code == 413
        assert "KERNELGRAPH_MAX_REQUEST_BYTES" in reply.text


async def test_sockets_and_subscriptions_are_capped(strict):
    def opened():
        return clients.socket(strict.url, additional_headers=as_client(4))

    async with opened() as socket, opened():
        with pytest.raises(ConnectionClosed, match="KERNELGRAPH_MAX_SOCKETS_PER_CLIENT"):
            async with opened():
                pass
        for _ in range(2):
            await socket.start("subscription { runPublished { cursor } }")
        refusal = (await socket.message())["payload"][0]["message"]
        assert "KERNELGRAPH_MAX_SUBSCRIPTIONS_PER_SOCKET" in refusal
        await asyncio.sleep(0.3)
        assert metric(strict.url, "subscribers") == 1


def test_cors_follows_its_setting(strict, server):
    def allowed(url, origin):
        asking = {"origin": origin, "access-control-request-method": "POST"}
        asking["access-control-request-headers"] = "authorization, content-type"
        return httpx2.options(f"{url}/graphql", headers=asking).is_success

    assert allowed(strict.url, "https://app.example")
    assert not allowed(strict.url, "https://other.example")
    assert not allowed(server.url, "https://app.example")


def test_logs_are_json_and_never_hold_a_token(strict, server):
    headers = {"authorization": f"Bearer {server.admin}", **as_client(5)}
    httpx2.get(f"{strict.url}/runs/{server.admin}?token={server.admin}", headers=headers)
    entries = [json.loads(line) for line in strict.log.read_text().splitlines()]
    assert (entries[-1]["path"], entries[-1]["status"]) == ("/runs/[hidden]", 404)
    assert server.admin not in strict.log.read_text()
    assert metric(strict.url, "request_seconds_count") > 0


TEXTS = [
    "",
    " ",
    "\0",
    "é" * 300,
    "9" * 400,
    "0" * 12,
    "sha256:",
    "gpu:",
    'x:"',
    "a=1e9",
    "$ne",
    ".*",
]
TEXTS += [
    "0001-01-01T00:00:00+23:00",
    "9999-12-31T23:59:59.999999-05:00",
    "1e-99 s",
    "1e99 s",
    "٣ us",
]
ODD = [*TEXTS, None, True, -1, 2**31, 2**70, 1.5, [], [None], {"$gt": ""}, {"runs": [{"run": 1}]}]
FUZZED = """query($id: ID!, $text: String!, $n: Int!, $at: DateTime!, $day: Date, $after: String) {
  node(id: $id) { id } operation(id: $id) { id } project(slug: $text) { id }
  search(query: $text, first: $n) { problems near { mismatches { values } } groups { totalCount } }
  runs(first: $n, after: $after, filter: {gpu: $text, observedBefore: $at}) { totalCount }
  records(filter: {project: $text, observedAfter: $at}) { totalCount }
  run(id: $id) { rankAsOf(at: $at) citation(accessed: $day) comparisonGroup {
    placement(value: $text) { rank timesBehindLeader } spread(bins: $n) { count }
    standings(by: {asOf: $at, license: $text}) { totalCount } } } }"""
WRITES = f"""mutation($id: ID!, $text: String!, $bundle: JSON!) {{
  runsPublish(bundle: $bundle, dryRun: true) {{ {ERRORS} }}
  attestationHide(id: $id, reason: $text) {{ {ERRORS} }}
  attestationCreate(input: {{run: $id, type: REPRODUCED, body: "b", observed: $text}}) {{
    attestation {{ deviation }} {ERRORS} }} }}"""


async def test_fuzzed_requests_never_give_a_500_or_a_masked_error(server, admin, fuzz_rounds):
    chance = random.Random(3)
    [id] = await admin.publish(entry(of=operation("fuzzed")))
    sound = {"id": id, "text": "2 us", "n": 3, "at": "2026-05-01", "bundle": entry()}
    outcomes = set()
    for _ in range(fuzz_rounds):
        query = chance.choice([FUZZED, FUZZED, WRITES])
        variables = sound | {chance.choice([*sound, "text", "day", "after"]): chance.choice(ODD)}
        if chance.random() < 0.3:
            variables["text"] = " ".join(
                chance.choices([*TEXTS, "b200", "project:", "=", "fp8"], k=3)
            )
        body = json.dumps({"query": query, "variables": variables})
        if chance.random() < 0.3:
            at = chance.randrange(len(body))
            body = body[:at] + chance.choice('{}"\\$@.:(![') + body[at + chance.randrange(9) :]
        reply = await admin.client.post("/graphql", content=body, headers=JSON)
        assert reply.status_code in (200, 400) and "INTERNAL" not in reply.text, body
        outcomes.add((reply.status_code, "errors" in reply.json()))
        name = chance.choice(
            ["q", "value", "asOf", "after", "around", "run", "axis", "minimumEvidence"]
        )
        group = (await admin(f'{{ run(id: "{id}") {{ comparisonGroup {{ id }} }} }}'))[
            "comparisonGroup"
        ]
        path = chance.choice(
            ["/search", f"/groups/{group['id']}", "/compare", "/operations/fuzzed"]
        )
        page = await admin.client.get(path, params={name: [chance.choice(TEXTS)] * 2})
        assert page.status_code < 500, page.url
    assert outcomes == {(200, True), (200, False), (400, True)}
