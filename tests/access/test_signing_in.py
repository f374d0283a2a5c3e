"""Signing in over HTTP: the cookie, when it counts, and when it ends."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from pymongo import MongoClient

from bench import clients
from bench.factories import entry, id_of
from bench.processes import Server, command
from kernelgraph.catalog.common.errors import RateLimited
from kernelgraph.resolvers.access import sign_ins
from kernelgraph.resolvers.common.context import Caller
from kernelgraph.server.pages.routes import ROUTES
from tests.support.issuer import running_issuer

RUN = entry()
ELSEWHERE = [
    {"origin": "https://evil.example"},
    {"origin": "http://127.0.0.1:1"},
    {"origin": "null"},
    {"sec-fetch-site": "same-site"},
    {"sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate"},
]


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signing")
    with (
        running_issuer() as issuer,
        Server(folder, mongo_url=mongo("signing"), **issuer.settings) as running,
    ):
        running.issuer, running.member = issuer, running.token("member", "attest")
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def client(server):
    server.issuer.reset()
    with httpx2.Client(base_url=server.url) as opened:
        yield opened


def viewer(client, fields="name", **headers):
    reply = client.post("/graphql", json={"query": f"{{ viewer {{ {fields} }} }}"}, headers=headers)
    return reply.json()["data"]["viewer"]


def way_back(client, next="/compare"):
    """The address to which the issuer sends a person who has agreed."""
    at_issuer = client.get("/sign-in/issuer", params={"next": next}).headers["location"]
    assert "code_challenge_method=S256" in at_issuer
    return re.search(r'href="(.*?)"', httpx2.get(at_issuer).text)[1]


def test_the_cookie_is_hidden_from_scripts_and_is_not_the_token(server, client):
    assert viewer(client) is None  # This answer is now in the response cache.
    cookie = client.post("/sign-in", data={"token": server.member}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and server.member not in cookie
    assert viewer(client) == {"name": "member"}
    page = client.get("/")
    assert "Sign out" in page.text and page.headers["cache-control"].startswith("private")
    assert "member" not in httpx2.get(server.url).text


def test_open_sign_up_is_for_the_issuers_button_and_not_for_its_tokens(server, mongo, tmp_path):
    """A public issuer gives a token to any CI job."""
    issuer, fields = server.issuer, "scopes personId"
    issuer.reset()
    issuer.scope, token = "", issuer.token()
    with (
        Server(tmp_path, mongo_url=mongo("open"), sign_up="open", **issuer.settings) as opened,
        httpx2.Client(base_url=opened.url) as job,
        httpx2.Client(base_url=opened.url) as person,
    ):
        nobody = {"scopes": [], "personId": None}
        assert viewer(job, fields, authorization=f"Bearer {token}") == nobody
        job.post("/sign-in", data={"token": token})
        assert viewer(job, fields) == nobody
        person.get(way_back(person))
        assert viewer(person, "scopes") == {"scopes": ["ATTEST"]}


def test_a_wrong_token_signs_nobody_in(client):
    reply = client.post("/sign-in", data={"token": "kg_wrong"})
    assert (reply.status_code, "set-cookie" in reply.headers) == (422, False)
    assert "not one of this server" in reply.text


def test_signing_out_ends_a_copy_of_the_cookie_too(server, client):
    client.post("/sign-in", data={"token": server.member})
    with httpx2.Client(base_url=server.url, cookies=dict(client.cookies)) as copy:
        assert viewer(copy)
        client.post("/sign-out")
        assert (dict(client.cookies), viewer(copy)) == ({}, None)


def test_revoking_the_token_ends_the_sign_in(server, client):
    client.post("/sign-in", data={"token": server.token("leaving", "attest")})
    assert viewer(client)
    assert command("token", "revoke", "leaving", **server.settings).returncode == 0
    assert viewer(client) is None


@pytest.mark.parametrize("headers", ELSEWHERE, ids=str)
def test_another_site_can_send_no_form_and_no_call_with_the_cookie(server, client, headers):
    client.post("/sign-in", data={"token": server.member})
    forms = [
        route.path.format(id=id_of(RUN), slug="kernel", name="kernel", revision="main")
        for route in ROUTES
        if "POST" in route.methods
    ]
    assert len(forms) >= 6
    assert {client.post(path, headers=headers).status_code for path in forms} == {403}
    assert viewer(client, **headers) is None
    assert viewer(client, origin=server.url) == {"name": "member"}


async def test_a_socket_takes_the_cookie_only_from_our_own_pages(server, client):
    client.post("/sign-in", data={"token": server.member})
    cookie = {"cookie": "; ".join(map("=".join, client.cookies.items()))}
    for origin, expected in ((server.url, {"name": "member"}), ("http://127.0.0.1:1", None)):
        async with clients.socket(server.url, origin=origin, additional_headers=cookie) as socket:
            await socket.start("{ viewer { name } }")
            assert await socket.next() == expected


@pytest.mark.parametrize(
    "next", ["//evil.example", "/\\evil.example", "https://evil.example", "/\t/e"]
)
def test_signing_in_leads_to_no_other_site(server, client, next):
    by_token = client.post("/sign-in", data={"token": server.member, "next": next})
    by_issuer = client.get(way_back(client, next))
    assert by_token.headers["location"] == by_issuer.headers["location"] == "/"


def test_the_issuers_answer_counts_once_and_only_in_the_browser_that_asked(server, client):
    address = way_back(client)
    assert httpx2.get(address).status_code == 400
    assert client.get(address.replace("state=", "state=x")).status_code == 400
    attempt = dict(client.cookies)
    assert client.get(address).headers["location"] == "/compare"
    assert viewer(client, "name scopes") == {"name": "lab-7", "scopes": ["ATTEST"]}
    with httpx2.Client(cookies=attempt) as again:
        assert "The issuer refused" in again.get(address).text


@pytest.mark.parametrize("claims", [{"nonce": "another attempt's"}, {"aud": "another client"}])
def test_an_id_token_that_is_not_for_this_attempt_is_refused(server, client, claims):
    server.issuer.person |= claims
    assert client.get(way_back(client)).status_code == 400
    assert viewer(client) is None


def test_a_sign_in_is_renewed_until_the_issuer_revokes_it(server, client):
    issuer = server.issuer
    issuer.lifetime = 0
    client.get(way_back(client))
    issuer.scope = "attest moderate"
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(lambda _: viewer(client, "scopes"), range(4)))
    assert seen == [{"scopes": ["ATTEST", "MODERATE"]}] * 4
    with MongoClient(server.settings["mongo_url"]) as mongo:
        stored = str(list(mongo.get_default_database().sign_ins.find()))
    assert all(
        secret not in stored for secret in (*issuer.refresh_tokens, *client.cookies.values())
    )
    issuer.refresh_tokens.clear()
    assert viewer(client) is None


def test_without_a_refresh_token_a_sign_in_ends_with_the_issuers_token(server, client):
    server.issuer.refreshes = False
    for lifetime, expected in ((300, {"name": "lab-7"}), (0, None)):
        server.issuer.lifetime = lifetime
        assert client.get(way_back(client)).status_code == 303
        assert viewer(client) == expected


async def test_one_holder_cannot_fill_the_database_with_sign_ins(api, monkeypatch):
    monkeypatch.setattr(sign_ins, "MOST_IN_AN_HOUR", 1)
    context, token = await api.service.context(Caller()), await api.token()
    await sign_ins.with_token(context, token)
    with pytest.raises(RateLimited):
        await sign_ins.with_token(context, token)
