"""Signing in, attesting, moderating and following a contest, in Chromium."""

import httpx2
import pytest
from playwright.sync_api import expect

from bench.clients import PUBLISH
from bench.factories import bundle, entry, id_of
from bench.processes import Server
from tests.support.api import serving_files
from tests.support.issuer import running_issuer
from tests.support.pages import MARKUP, ask, assert_accessible

pytestmark = pytest.mark.browser
RUNS = [entry(100, "ant"), entry(200, "bee"), entry(50, "bee", size=2)]
ANT = f"/runs/{id_of(RUNS[0])}"


@pytest.fixture(scope="module")
def site(mongo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        running_issuer() as issuer,
        Server(folder, mongo_url=mongo("signed_in"), **issuer.settings) as server,
    ):
        server.admin = server.token(MARKUP, "publish", "moderate", "attest")
        ask(server, PUBLISH, bundle=bundle(*RUNS))
        yield server
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def page(browser, site):
    with browser.new_context(base_url=site.url) as context:
        yield context.new_page()


def sign_in_with_a_token(page, site, path):
    page.goto(path)
    page.get_by_label("Token", exact=True).fill(site.admin)
    page.get_by_role("button", name="Sign in with the token").click()


def test_a_person_signs_in_at_the_issuer_attests_hides_it_and_signs_out(page, site, tmp_path):
    another = f'attestationCreate(input: {{run: "{id_of(RUNS[0])}", type: REPRODUCED, body: "Ok"}})'
    ask(site, f"mutation {{ {another} {{ attestation {{ id }} }} }}")
    page.goto(ANT)
    page.get_by_role("link", name="Sign in", exact=True).click()
    page.get_by_role("link", name="Sign in with your account").click()
    page.get_by_role("link", name="Allow").click()
    expect(page).to_have_url(site.url + ANT)
    expect(page.get_by_role("navigation", name="Site")).to_contain_text("lab-7")
    assert page.evaluate("document.cookie") == ""

    page.get_by_text("Add a reproduction or a note").click()
    expect(page.get_by_label("Token")).to_have_count(0)
    page.get_by_label("Details").fill("Matches here.")
    for measured in ("soon", "110 ns"):
        page.get_by_label("Your measurement").fill(measured)
        page.get_by_role("button", name="Add attestation").click()
    expect(page.get_by_role("article").first).to_contain_text("lab-7")

    # Another port is the same site to a browser, so it does send the cookie from there.
    fields = '<input name="type" value="REPRODUCED"><input name="body" value="Forged">'
    form = f'<form method="post" action="{site.url}{ANT}/attest">{fields}<button>Go</button></form>'
    (tmp_path / "index.html").write_text(form)
    with serving_files(tmp_path) as elsewhere:
        page.goto(elsewhere)
        page.get_by_role("button").click()
        expect(page.get_by_role("heading")).to_have_text("That form came from another site")
    page.goto(ANT)
    expect(page.get_by_role("article")).to_have_count(2)

    page.get_by_text("Hide this attestation").click()
    page.get_by_label("Why").fill("Wrong GPU")
    page.get_by_role("button", name="Hide it").click()
    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_text("Hide this attestation")).to_have_count(0)

    page.goto("/reports")
    expect(page.get_by_role("main")).to_contain_text("lacks the scope moderate")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in", exact=True)).to_be_visible()
    assert page.context.cookies() == []


def test_a_moderator_retracts_reinstates_and_closes(page, site):
    id = id_of(RUNS[1])
    httpx2.post(f"{site.url}/runs/{id}/report", data={"reason": "OTHER", "detail": MARKUP})
    sign_in_with_a_token(page, site, "/reports")
    expect(page.get_by_role("article")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Retract the run").click()
    expect(page.get_by_role("alert")).to_contain_text("Reason cannot be empty")
    for button, said in (
        ("Retract the run", "is retracted"),
        ("Reinstate the run", "is reinstated"),
        ("Dismiss", "is dismissed"),
    ):
        page.get_by_label("Reason").fill(f"Since {said}")
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("status")).to_contain_text(said)
    expect(page.get_by_role("article")).to_have_count(0)
    page.goto(f"/runs/{id}")
    for text in ("Rank 2", f"published by{MARKUP}", f"by {MARKUP}: Since is reinstated"):
        expect(page.get_by_role("main")).to_contain_text(text)


def test_a_moderator_retracts_what_its_owner_has_retracted(page, site):
    made, team = (
        entry(name="owned", project="team", size=99),
        site.token("t", "publish", projects=["team"]),
    )
    retract = f'mutation {{ runRetract(id: "{id_of(made)}", reason: "Oops") {{ run {{ id }} }} }}'
    for query in (PUBLISH, retract):
        sent = {"query": query, "variables": {"bundle": made}}
        httpx2.post(f"{site.url}/graphql", json=sent, headers={"Authorization": f"Bearer {team}"})
    httpx2.post(f"{site.url}/runs/{id_of(made)}/report", data={"reason": "OTHER", "detail": "Odd"})
    sign_in_with_a_token(page, site, "/reports")
    again = page.get_by_role("button", name="so that its owner cannot reinstate it")
    page.get_by_label("Reason").first.fill("It cheats")
    again.click()
    expect(page.get_by_role("status")).to_contain_text("is retracted")
    expect(again).to_have_count(0)


def standings_path(site):
    found = ask(site, "{ runs { nodes { comparisonGroup { id } } } }")["nodes"]
    return "/standings?" + "&".join(f"group={run['comparisonGroup']['id']}" for run in found)


def test_open_standings_take_in_a_run_that_does_not_lead(page, site):
    page.goto(standings_path(site))
    expect(page.get_by_role("status")).to_have_text("live")
    expect(page.locator("tbody tr").first).to_contain_text("bee")
    page.evaluate("window.neverReloaded = true")
    ask(site, PUBLISH, bundle=entry(60, "ant", size=2))
    expect(page.locator("tbody tr").first).to_contain_text("ant")
    assert page.evaluate("window.neverReloaded")
    assert httpx2.get(f"{site.url}/standings?group=unknown").status_code == 400


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_the_pages_are_accessible_when_signed_in(page, site, node_folder, scheme, width):
    httpx2.post(f"{site.url}{ANT}/report", data={"reason": "OTHER", "detail": "Odd"})
    sign_in_with_a_token(page, site, "/sign-in")
    paths = ["/sign-in", "/reports", ANT, standings_path(site)]
    assert_accessible(page, paths, node_folder, scheme, width)
