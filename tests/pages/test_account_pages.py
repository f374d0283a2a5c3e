"""The pages for an account, a project's members and people, on a server that is open to all."""

import html
import re
from urllib.parse import urljoin

import httpx2
import pytest

from bench.clients import PUBLISH
from bench.factories import entry
from tests.support.github_sign_in import server_with_github, visitors
from tests.support.pages import MARKUP, ask, publish, words


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accounts")
    with server_with_github(folder, mongo("account-pages"), sign_up="open") as running:
        yield running


@pytest.fixture
def visitor(server):
    with visitors(server) as opening:
        yield opening


@pytest.fixture
def moderator(server, visitor):
    return visitor(token=server.admin)


def founder(visitor, slug):
    client = visitor(f"{slug}-founder")
    assert "Your project is ready" in words(client.post("/account/create", data={"name": slug}))
    return client


def manage(client, slug, act, **more):
    return client.post(f"/projects/{slug}/manage", data={"act": act, **more})


def invitation(client, slug):
    return re.search(r'id="invitation">(.*?)<', manage(client, slug, "invite").text)[1]


def accept(client, address):
    return client.post("/join/accept", data={"invitation": address.rpartition("=")[2]})


def new_token(client, slug):
    reply = client.post("/account/token", data={"project": slug})
    return re.search(r"KERNELGRAPH_TOKEN=(kg_\S+)", reply.text)[1]


def members(server, slug):
    found = ask(server, f'{{ project(slug: "{slug}") {{ members {{ id name }} }} }}')["members"]
    return {each["name"]: each["id"] for each in found}


def publishes(server, token, slug):
    asked = {"query": PUBLISH, "variables": {"bundle": entry(name=slug, project=slug)}}
    headers = {"authorization": f"Bearer {token}"}
    answer = httpx2.post(f"{server.url}/graphql", json=asked, headers=headers).json()
    return "errors" not in answer and answer["data"]["runsPublish"]["userErrors"] == []


def test_the_account_asks_a_visitor_to_sign_in(visitor):
    reply = visitor().get("/account")
    assert reply.status_code == 401 and "/sign-in/github?next=%2Faccount" in reply.text


def test_an_invitation_lets_one_person_join_once(server, visitor):
    address = invitation(founder(visitor, "joined"), "joined")
    assert "Sign in to join" in words(visitor().get(address))
    assert "A token cannot be a member" in words(visitor(token=server.admin).get(address))
    guest, late = visitor("guest"), visitor("late")
    assert "Join as guest" in words(guest.get(address))
    for _ in ("a click", "a double click"):
        assert "You have joined" in words(accept(guest, address))
    assert late.get(address).status_code == 404
    assert "has been used" in words(accept(late, address))
    assert set(members(server, "joined")) == {"joined-founder", "guest"}


def test_a_moderator_invites_someone_to_a_project_of_the_catalog(server, visitor, moderator):
    publish(server, entry(name="listed", project="listed"))
    author = visitor("author")
    assert "Invite" not in words(author.get("/projects/listed"))
    assert "Only a moderator or a member" in words(manage(author, "listed", "invite"))
    accept(author, invitation(moderator, "listed"))
    assert list(members(server, "listed")) == ["author"]


def test_a_removed_member_loses_the_project_and_their_tokens(server, visitor):
    owner, leaver = founder(visitor, "shrinking"), visitor("leaver")
    accept(leaver, invitation(owner, "shrinking"))
    token, ids = new_token(leaver, "shrinking"), members(server, "shrinking")
    assert publishes(server, token, "shrinking")
    assert "is removed" in words(manage(owner, "shrinking", "remove", member=ids["leaver"]))
    assert "member of no project" in words(leaver.get("/account"))
    assert not publishes(server, token, "shrinking")
    last = manage(owner, "shrinking", "remove", member=ids["shrinking-founder"])
    assert "You are its last member" in words(last)


def test_a_token_is_shown_once_and_only_its_project_revokes_it(server, visitor):
    owner, rival = founder(visitor, "tokens"), founder(visitor, "rivals")
    token, account = new_token(owner, "tokens"), owner.get("/account").text
    [name] = re.findall(r'aria-label="Revoke (.*?)"', account)
    assert token not in account and name not in rival.get("/account").text
    assert rival.post("/account/revoke", data={"name": name}).status_code == 422
    assert rival.post("/account/token", data={"project": "tokens"}).status_code == 422
    assert publishes(server, token, "tokens")
    assert "The token is revoked" in words(owner.post("/account/revoke", data={"name": name}))
    assert not publishes(server, token, "tokens") and name not in owner.get("/account").text


def test_no_cache_may_keep_a_page_with_a_secret(visitor):
    owner = founder(visitor, "secrets")
    token = owner.post("/account/token", data={"project": "secrets"})
    for reply in (token, manage(owner, "secrets", "invite")):
        assert reply.headers["cache-control"] == "no-store"


def test_the_links_on_a_forms_answer_lead_back_to_its_page(visitor):
    owner = founder(visitor, "linked")
    answer = manage(owner, "linked", "invite")
    link = html.unescape(re.search(r'href="(\?show=runs[^"#]*)', answer.text)[1])
    followed = owner.get(urljoin(str(answer.url), link))
    assert (followed.status_code, followed.url.raw_path) == (200, b"/projects/linked?show=runs")


@pytest.mark.parametrize(
    ("name", "slug", "field"),
    [("Fine", "Not a slug", "slug"), ("", "nameless", "name"), ("T\u0430ken", "other", "name")],
)
def test_a_refused_project_keeps_what_was_typed(visitor, name, slug, field):
    founder(visitor, "taken")
    reply = visitor("typist").post("/account/create", data={"name": name, "slug": slug})
    assert reply.status_code == 422 and f'id="create-{field}-error"' in reply.text
    assert f'value="{name}"' in reply.text and f'value="{slug}"' in reply.text


def test_a_form_outlives_an_ended_sign_in(visitor):
    reply = visitor().post("/account/create", data={"name": "Patient"})
    assert reply.status_code == 401 and 'name="name" value="Patient"' in reply.text


def test_a_form_from_another_site_changes_nothing(server, visitor):
    client, elsewhere = visitor("victim"), {"origin": "https://other.example"}
    reply = client.post("/account/create", data={"name": "forged"}, headers=elsewhere)
    assert reply.status_code == 403 and "came from another site" in words(reply)
    assert client.get("/projects/forged").status_code == 404


def test_only_moderators_list_people_and_suspend(server, visitor, moderator):
    person = founder(visitor, "listing")
    form = {"act": "suspend", "id": members(server, "listing")["listing-founder"], "reason": "No."}
    for client, status in ((visitor(), 401), (person, 403)):
        assert client.get("/people").status_code == status
        assert client.post("/people/moderate", data=form).status_code == status
        assert manage(client, "listing", "suspend", reason="No.").is_client_error
        assert "/people" not in client.get("/projects/listing").text
    assert "suspended" not in words(person.get("/account")).lower()
    assert "Suspend listing-founder" in words(moderator.get("/people?name=Listing-Founder"))


def test_a_person_is_suspended_told_why_and_reinstated(server, visitor, moderator):
    person = founder(visitor, "paused")
    form = {"id": members(server, "paused")["paused-founder"], "reason": MARKUP}
    blank = moderator.post("/people/moderate", data=form | {"act": "suspend", "reason": " "})
    assert "Reason cannot be empty" in words(blank)
    for _ in ("a click", "a double click"):
        done = moderator.post("/people/moderate", data=form | {"act": "suspend"})
        assert "They are suspended" in words(done)
    for page in (person.get("/account"), moderator.get("/people?show=suspended")):
        assert MARKUP in words(page) and "<img src=x" not in page.text
    assert "invite you" not in words(person.get("/account"))
    moderator.post("/people/moderate", data=form | {"act": "reinstate"})
    assert "Make a token" in words(person.get("/account"))


def test_a_project_is_suspended_told_why_and_reinstated(visitor, moderator):
    person = founder(visitor, "halted")
    long = manage(moderator, "halted", "suspend", reason="x" * 4001)
    assert long.status_code == 422 and "x" * 4001 in long.text
    assert "The project is suspended" in words(
        manage(moderator, "halted", "suspend", reason=MARKUP)
    )
    for page in (person.get("/account"), visitor().get("/projects/halted")):
        assert MARKUP in words(page) and "<img src=x" not in page.text
    assert "Upload results" not in words(person.get("/account"))
    manage(moderator, "halted", "reinstate", reason="It was a mistake.")
    assert "Upload results" in words(person.get("/account"))


def test_names_stay_text(server, visitor, moderator):
    person, [run] = visitor(MARKUP), publish(server, entry(name="attested"))
    person.post("/account/create", data={"name": MARKUP, "slug": "marked"})
    person.post(f"/runs/{run}/attest", data={"type": "REPRODUCED", "body": MARKUP})
    paths = ["/account", "/projects/marked", f"/runs/{run}", invitation(person, "marked")]
    for page in (*map(person.get, paths), moderator.get("/people")):
        assert MARKUP in words(page) and "<img src=x" not in page.text
