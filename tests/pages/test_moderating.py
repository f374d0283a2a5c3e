"""The moderators' forms, in Chromium with JavaScript turned off."""

import httpx2
import pytest
from playwright.sync_api import expect

from bench.factories import entry, operation
from tests.support.pages import MARKUP, ask, publish, retract

pytestmark = pytest.mark.browser


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url, java_script_enabled=False) as context:
        context.request.post("/sign-in", form={"token": server.admin})
        opened = context.new_page()
        opened.set_default_timeout(10_000)
        yield opened


def reported(server, name):
    [id] = publish(server, entry(1500, name, of=operation(name), size=64))
    httpx2.post(f"{server.url}/runs/{id}/report", data={"reason": "OTHER", "detail": "Odd"})
    return id


def card(page, name):
    return page.get_by_role("article").filter(has_text=name)


def press(page, name, button, reason):
    card(page, name).get_by_label("Reason").fill(reason)
    card(page, name).get_by_role("button", name=button).click()


def send_forms_twice(page):
    """On a double click, a browser sends the form twice and shows only the second reply."""

    def twice(route):
        if route.request.method == "POST":
            assert route.fetch(max_redirects=0).status == 303
        route.continue_()

    page.route("**/*", twice)


def test_a_double_click_acts_once_and_says_that_it_worked(page, server):
    id = reported(server, "doubled")
    page.goto("/reports")
    send_forms_twice(page)
    for button, said in (
        ("Retract the run", "is retracted"),
        ("Reinstate the run", "is reinstated"),
        ("Dismiss", "is dismissed"),
    ):
        press(page, "doubled", button, " Two\nlines ")
        expect(page.get_by_role("status")).to_contain_text(said)
        expect(page.get_by_role("alert")).to_have_count(0)
    acts = ask(server, f'{{ run(id: "{id}") {{ moderation {{ action }} }} }}')["moderation"]
    assert acts == [{"action": "RETRACTED"}, {"action": "REINSTATED"}]


def test_a_double_click_on_hide_says_that_it_worked(page, server):
    [id] = publish(server, entry(of=operation("hidden")))
    page.request.post(f"/runs/{id}/attest", form={"type": "REPRODUCED", "body": "Ok"})
    page.goto(f"/runs/{id}")
    send_forms_twice(page)
    page.get_by_text("Hide this attestation").click()
    page.get_by_label("Why").fill("Wrong GPU")
    page.get_by_role("button", name="Hide it").click()
    expect(page.get_by_role("main")).to_contain_text("The attestation is hidden")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_moderator_who_comes_second_is_told_so_and_keeps_their_words(page, server):
    id = reported(server, "raced")
    page.goto("/reports")
    retract(server, id)
    press(page, "raced", "Retract the run", "My own reason")
    expect(page.get_by_role("alert")).to_contain_text("already retracted: It cheated")
    expect(card(page, "raced").get_by_label("Reason")).to_have_value("My own reason")
    [report] = ask(server, "{ reports(first: 1) { nodes { id } } }")["nodes"]
    close = f'reportClose(id: "{report["id"]}", state: RESOLVED) {{ report {{ id }} }}'
    ask(server, f"mutation {{ {close} }}")
    press(page, "raced", "Dismiss", MARKUP)
    expect(page.get_by_role("alert")).to_contain_text("already resolved")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)


def test_a_card_says_what_the_run_measured(page, server):
    reported(server, "measured")
    page.goto("/reports")
    for fact in ("batch_size = 64", "NVIDIA B200", "latency", "1.50 µs"):
        expect(card(page, "measured")).to_contain_text(fact)


def test_a_closed_report_is_shown_and_its_run_can_be_reinstated(page, server):
    id = reported(server, "closed-case")
    page.goto("/reports")
    press(page, "closed-case", "Retract the run", "It cheats")
    press(page, "closed-case", "Close as resolved", MARKUP)
    expect(card(page, "closed-case")).to_have_count(0)
    page.get_by_role("link", name="Resolved", exact=True).click()
    expect(card(page, "closed-case")).to_contain_text(MARKUP)
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)
    press(page, "closed-case", "Reinstate the run", "")
    expect(page.get_by_role("alert")).to_have_text("Nothing was changed. Reason cannot be empty.")
    press(page, "closed-case", "Reinstate the run", "It was honest")
    expect(page.get_by_role("status")).to_contain_text("is reinstated")
    expect(page.get_by_role("heading", level=1)).to_have_text("Resolved reports")
    assert ask(server, f'{{ run(id: "{id}") {{ rank }} }}') == {"rank": 1}
    assert page.goto("/reports?state=lost").status == 400
    assert httpx2.get(f"{server.url}/reports?state=resolved").status_code == 401


def test_a_moderator_who_may_not_attest_is_not_offered_the_form(page, server):
    [id] = publish(server, entry(of=operation("unattested")))
    page.request.post("/sign-in", form={"token": server.token("only", "moderate")})
    page.goto(f"/runs/{id}")
    expect(page.get_by_label("Details")).to_have_count(0)
    expect(page.get_by_role("main")).to_contain_text("sign in with a token that may attest")
