"""The pages of contests and of standings, and who sees an entry's code."""

import html
import re
from datetime import timedelta

import pytest

from bench.clients import PUBLISH
from bench.factories import digest, entry, id_of, operation
from kernelgraph.catalog.common.times import format_instant, now
from kernelgraph.server.pages.access import contests
from tests.pages.test_account_pages import founder, new_token
from tests.support.accounts import in_hours
from tests.support.agents import over_http
from tests.support.github_sign_in import server_with_github, visitors
from tests.support.pages import MARKUP, ask, board_of, publish, words
from tests.support.source_code import with_text

REFERENCE = with_text("public = 'a reference'\n", 1000, "reference")
ENTRY = with_text("hidden = 'the trick'\n", 900, "entered", project="owners")


@pytest.fixture(scope="module")
def server(mongo, tmp_path_factory):
    """It has the contest `cup`, which the project `owners` has entered."""
    folder = tmp_path_factory.mktemp("contests")
    with (
        server_with_github(folder, mongo("contest-pages"), sign_up="open") as running,
        visitors(running) as visitor,
    ):
        assert ask(running, PUBLISH, bundle=REFERENCE)["userErrors"] == []
        running.board = running.url + board_of(running, id_of(REFERENCE))
        assert create(visitor(token=running.admin), running, title="Cup").is_success
        owner, rival = founder(visitor, "owners"), founder(visitor, "rivals")
        sent = owner.post("/graphql", json={"query": PUBLISH, "variables": {"bundle": ENTRY}})
        assert sent.json()["data"]["runsPublish"]["userErrors"] == []
        running.tokens = {"owner": new_token(owner, "owners"), "rival": new_token(rival, "rivals")}
        running.tokens |= {"anonymous": None, "moderator": running.admin}
        yield running


@pytest.fixture
def visitor(server):
    with visitors(server) as opening:
        yield opening


@pytest.fixture
def moderator(server, visitor):
    return visitor(token=server.admin)


def create(client, server, **given):
    usual = {"groups": server.board, "closesAt": in_hours(50)[:16]}
    return client.post("/contests/new/create", data=usual | given)


@pytest.mark.parametrize(
    ("left", "said"),
    [
        (timedelta(days=3, hours=4, minutes=5), "3 days and 4 hours"),
        (timedelta(days=1, minutes=5), "1 day"),
        (timedelta(hours=1, minutes=1), "1 hour and 1 minute"),
        (timedelta(minutes=2, seconds=59), "2 minutes"),
        (timedelta(seconds=59), "under a minute"),
        (timedelta(seconds=-5), "under a minute"),
    ],
)
def test_the_time_left_is_told_in_its_two_largest_units(monkeypatch, left, said):
    at = now()
    monkeypatch.setattr(contests, "now", lambda: at)
    assert contests.time_until(format_instant(at + left)) == said


def test_the_front_page_links_to_open_contests_and_the_list_has_all(server, moderator, get):
    made = create(moderator, server, title="Later", opensAt=in_hours(25.5)[:16])
    assert "It opens in 1 day and 1 hour" in words(made)
    assert "/contests/cup" in get("/").text and "/contests/later" not in get("/").text
    assert re.search("Cup open for 2 days.*Later opens in 1 day", words(get("/contests")))
    assert get("/contests/none").status_code == 404


@pytest.mark.parametrize(
    ("field", "text"),
    [
        *[("closesAt", text) for text in ("", "soon", "2020-01-01T00:00")],
        *[("slug", text) for text in ("cup", "new", "Not a slug")],
        *[("groups", text) for text in ("", "no-such-group")],
        ("opensAt", "never"),
        ("title", ""),
    ],
)
def test_a_refused_contest_keeps_what_was_typed(server, moderator, field, text):
    reply = create(moderator, server, **{"title": "Kept", "description": "Our rules", field: text})
    assert reply.status_code == 422 and ">Our rules</textarea>" in reply.text
    assert re.findall(r'id="new-(\w+)-error"', reply.text) == [field]


def test_a_refused_edit_keeps_what_was_typed(moderator):
    form = {"title": "Renamed", "description": "New rules", "closesAt": "2020-01-01T00:00"}
    reply = moderator.post("/contests/cup/edit", data=form)
    assert reply.status_code == 422 and "must be after the present time" in words(reply)
    assert ">New rules</textarea>" in reply.text and "<h1>Cup</h1>" in reply.text


def test_only_moderators_make_and_edit_contests(server, visitor):
    for client, status in ((visitor(), 401), (visitor("owners-founder"), 403)):
        assert client.get("/contests/new").status_code == status
        assert create(client, server, title="Mine").status_code == status
        assert client.post("/contests/cup/edit", data={"title": "Mine"}).status_code == status
        assert "Edit" not in words(client.get("/contests/cup"))
        assert "Mine" not in words(client.get("/contests"))


def test_titles_and_rules_stay_text(server, moderator, get):
    create(moderator, server, title="Marked")
    edited = moderator.post("/contests/marked/edit", data={"title": MARKUP, "description": MARKUP})
    assert "The contest is saved" in words(edited)
    for page in (edited, get("/"), get("/contests"), get("/contests/marked")):
        assert MARKUP in words(page) and "<img src=x" not in page.text


def test_the_contests_link_fills_in_the_form_for_an_upload(server, moderator, get):
    [run] = publish(server, entry(cuda="12.8"))
    page = create(moderator, server, title="Flags", groups=server.url + board_of(server, run))
    assert "--gpu 'NVIDIA B200' --operation rmsnorm" in words(page)
    form = get(html.unescape(re.search(r'href="(/import\?.*?)"', page.text)[1])).text
    assert 'value="cuda=12.8"' in form and 'value="rmsnorm"' in form


@pytest.mark.parametrize("who", ["anonymous", "rival", "owner", "moderator"])
async def test_only_its_project_and_moderators_see_an_entrys_code(server, visitor, who):
    sees, token = who in ("owner", "moderator"), server.tokens[who]
    client = visitor(f"{who}s-founder") if who in ("owner", "rival") else visitor(token=token)
    ids = [id_of(REFERENCE), id_of(ENTRY)]
    code = words(client.get(f"/implementations/{digest(ENTRY['implementations'][0]['manifest'])}"))
    compared = words(client.get("/compare", params={"run": ids}))
    async with over_http(server, token) as agent:
        source = str(await agent("source", id=ids[1]))
        diff = str(await agent("compare", ids=ids, diff=True))
    assert ["the trick" in each for each in (code, compared, source, diff)] == [sees] * 4
    assert "only its project and moderators see it" in code
    assert ["contest hides" in each for each in (compared, source)] == [not sees] * 2


def test_standings_without_groups_ask_for_them_and_take_addresses(server, get):
    assert get("/standings").status_code == 200 and "<textarea" in get("/standings").text
    assert "owners" in words(get("/standings", params={"group": f"{server.board}?x=1\r\n"}))


def test_an_operation_links_to_standings_that_show_the_boards_warnings(server, get):
    of = operation("gelu")
    usual = [entry(1000 + n, f"usual{n}", of=of, size=size) for n in range(8) for size in (1, 2)]
    [odd, *_] = publish(server, entry(1, "suspect", of=of), *usual)
    assert "outlier" in words(get(board_of(server, odd))).lower()
    link = re.search(r'href="(/standings\?.*?)"', get("/operations/gelu").text)[1]
    rows = get(html.unescape(link)).text.split("<tr>")
    assert ["suspect" in row for row in rows if ">outlier<" in row] == [True]
