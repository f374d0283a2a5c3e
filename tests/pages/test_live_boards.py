"""A live update leaves the reader where they were."""

import pytest
from playwright.sync_api import expect

from bench.factories import entry, operation
from tests.support.pages import board_of, publish

pytestmark = pytest.mark.browser
TOP = "(it) => it.getBoundingClientRect().top"


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url, viewport={"width": 360, "height": 600}) as phone:
        yield phone.new_page()


def open_board(page, server, name, around=False):
    """Gives a function that adds a faster run, and waits until the board has it."""
    of = operation(name)
    ids = publish(server, *(entry(1000 + n, f"k{n}x", of=of, project="team") for n in range(18)))
    page.goto(board_of(server, ids[0]) + (f"?around={ids[3]}" if around else ""))
    expect(page.get_by_role("status")).to_have_text("live")

    def overtake(value):
        publish(server, entry(value, f"new{value}", of=of, project="team"))
        expect(page.locator("#live-board")).to_contain_text(f"new{value}")

    return overtake


def row(page, name):
    return page.locator("#live-board tr").filter(has_text=name)


@pytest.mark.parametrize("anchoring", ["auto", "none"])
def test_the_rows_in_sight_stay_where_they_are(page, server, anchoring):
    overtake = open_board(page, server, f"scrolled-{anchoring}", around=True)
    # Not every browser holds a page still by itself when something is added above.
    page.evaluate("(it) => document.documentElement.style.overflowAnchor = it", anchoring)
    page.evaluate("(it) => document.body.style.overflowAnchor = it", anchoring)
    row(page, "k8x").evaluate("(it) => it.scrollIntoView()")
    before = row(page, "k8x").evaluate(TOP)
    overtake(900)
    assert row(page, "k8x").evaluate(TOP) == pytest.approx(before, abs=1)


def test_at_the_head_of_the_board_a_new_leader_comes_into_sight(page, server):
    overtake = open_board(page, server, "headed")
    page.locator("#board").evaluate("(it) => it.scrollIntoView()")
    before = page.locator("#board").evaluate(TOP)
    overtake(900)
    assert page.locator("#board").evaluate(TOP) == pytest.approx(before, abs=1)


def test_a_board_stays_scrolled_sideways_and_keeps_the_focus(page, server):
    overtake = open_board(page, server, "sideways")
    page.evaluate("document.styleSheets[0].insertRule('table { min-width: 900px !important }')")
    board = page.get_by_role("region", name="Leaderboard")
    board.focus()
    board.evaluate("(it) => it.scrollLeft = 120")
    overtake(900)
    assert board.evaluate("(it) => it.scrollLeft") == 120
    expect(board).to_be_focused()


def test_the_focus_stays_in_its_row(page, server):
    overtake = open_board(page, server, "focused", around=True)
    expect(row(page, "k3x")).to_be_focused()
    overtake(900)
    expect(row(page, "k3x")).to_be_focused()
    link = row(page, "k5x").get_by_role("link").last
    link.focus()
    overtake(800)
    expect(link).to_be_focused()


def test_details_stay_as_the_reader_left_them(page, server):
    def with_details(route):
        reply = route.fetch()
        added = "<details><summary>Shut</summary>a</details>"
        added += "<details open><summary>Open</summary>b</details>"
        route.fulfill(response=reply, body=reply.text().replace("</table>", f"</table>{added}"))

    overtake = open_board(page, server, "detailed")
    page.route("**/groups/*", with_details)
    overtake(950)
    for name in ("Open", "Shut"):
        page.get_by_text(name, exact=True).click()
    overtake(900)
    expect(page.locator("#live-board details[open] summary")).to_have_text(["Shut"])
    expect(page.get_by_text("Shut", exact=True)).to_be_focused()
