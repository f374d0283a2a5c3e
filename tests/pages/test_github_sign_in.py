"""Signing in with GitHub, over HTTP, on a server that is not open to all."""

from urllib.parse import parse_qs, urlsplit

import pytest
from pymongo import MongoClient

from bench.factories import entry
from kernelgraph.server.pages.access.github import api_of
from tests.support.github_sign_in import server_with_github, visitors, way_back
from tests.support.pages import publish, words


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    with server_with_github(tmp_path_factory.mktemp("github"), mongo("github")) as running:
        yield running


@pytest.fixture
def visitor(server):
    with visitors(server) as opening:
        yield opening


def viewer(client, fields="name"):
    query = {"query": f"{{ viewer {{ {fields} }} }}"}
    reply = client.post("/graphql", json=query, headers={"accept": "application/json"})
    return reply.json()["data"]["viewer"]


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.acme.example:8443", "https://git.acme.example:8443/api/v3"),
        ("https://notgithub.com", "https://notgithub.com/api/v3"),
    ],
)
def test_each_kind_of_github_has_its_api_in_its_own_place(url, api):
    assert api_of(url) == api


def test_no_scope_is_asked_for(visitor):
    address = visitor().get("/sign-in/github", follow_redirects=False).headers["location"]
    asked = parse_qs(urlsplit(address).query, keep_blank_values=True)
    assert "scope" not in asked and "client_secret" not in asked


@pytest.mark.parametrize(
    ("next", "reached"), [("/gpus", "/gpus"), ("/", "/account"), ("//other.example", "/account")]
)
def test_a_person_comes_back_to_where_they_were_or_to_their_account(visitor, next, reached):
    client = visitor()
    assert client.get(way_back(client, next=next)).url.path == reached
    assert viewer(client) == {"name": "octocat"}


def test_neither_githubs_token_nor_an_email_address_is_kept(server, visitor):
    client = visitor("private-person")
    with MongoClient(server.settings["mongo_url"]) as mongo:
        database = mongo.get_default_database()
        stored = str([list(database[name].find()) for name in database.list_collection_names()])
    assert "private-person" in stored and server.github.tokens
    for kept in (stored, server.log.read_text(), str(dict(client.cookies))):
        assert all(each not in kept for each in (*server.github.tokens, "mail.example", "Mona"))


def test_a_renamed_login_is_the_same_person_and_one_that_is_taken_over_is_not(visitor):
    before, after, heir = visitor("ada", 1), visitor("lovelace", 1), visitor("ada", 2)
    assert viewer(before, "personId") == viewer(after, "personId") != viewer(heir, "personId")
    assert [viewer(each)["name"] for each in (after, heir)] == ["lovelace", "ada"]


def test_by_default_signing_in_gains_nothing(server, visitor):
    [run], client = publish(server, entry()), visitor("stranger")
    assert viewer(client, "scopes") == {"scopes": []}
    account = words(client.get("/account"))
    assert "Ask a member to invite you" in account and "Create" not in account
    refused = client.post("/account/create", data={"name": "Mine"})
    assert refused.status_code == 422 and "only moderators create projects" in words(refused)
    attesting = client.post(f"/runs/{run}/attest", data={"type": "REPRODUCED", "body": "Yes."})
    assert attesting.is_client_error and "Nobody has attested" in words(client.get(f"/runs/{run}"))


def test_a_private_server_stays_closed_though_it_is_open_to_sign_ups(new_url, tmp_path):
    with (
        server_with_github(tmp_path, new_url, sign_up="open", read_access="token") as server,
        visitors(server) as visitor,
    ):
        [run] = publish(server, entry(name="confidential"))
        assert "Sign in with GitHub" in words(visitor().get("/"))
        client = visitor("stranger")
        for path in ("/", "/account", "/contests", f"/runs/{run}"):
            reply = client.get(path)
            assert reply.status_code == 403 and "lacks the scope read" in words(reply)
        assert client.post("/account/create", data={"name": "Mine"}).status_code == 403
        assert client.post("/graphql", json={"query": "{ runs { totalCount } }"}).status_code == 403


def assert_refused(client, address, status, said):
    reply = client.get(address)
    assert reply.status_code == status and said in words(reply)
    assert "Sign in with GitHub" in words(reply) and viewer(client) is None


def test_an_answer_counts_only_with_its_state_and_in_the_browser_that_asked(visitor):
    address = way_back(client := visitor())
    assert_refused(visitor(), address, 400, "did not begin at")
    assert_refused(client, address.replace("state=", "state=x"), 400, "did not begin at")


def test_a_person_who_cancels_at_github_is_told_so(visitor):
    assert_refused(client := visitor(), way_back(client, "Cancel"), 400, "denied your application")


def test_a_bad_code_signs_nobody_in(visitor):
    address = way_back(client := visitor()).replace("code=", "code=x")
    assert_refused(client, address, 400, "GitHub refused: bad_verification_code")


def test_a_wrong_client_secret_is_named(server, visitor):
    server.github.secret = "a newer one"
    assert_refused(client := visitor(), way_back(client), 400, "incorrect_client_credentials")


@pytest.mark.parametrize("failing", ["/login/oauth/access_token", "/api/v3/user"])
def test_while_github_is_down_a_person_is_asked_to_try_again(server, visitor, failing):
    server.github.failing = failing
    assert_refused(client := visitor(), way_back(client), 503, "GitHub cannot be reached")
