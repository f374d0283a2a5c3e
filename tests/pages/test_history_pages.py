"""A series' page and a project's history, in Chromium."""

import httpx2
import pytest
from playwright.sync_api import expect

from bench.clients import PUBLISH
from bench.factories import at_commit, bundle, entry, id_of, sha_of
from bench.processes import Server, wait_for
from tests.support.pages import MARKUP, ask, assert_accessible

pytestmark = pytest.mark.browser

HISTORY = "/projects/kernel/history"
SLOWED = [at_commit(n, (1000, 1200, 900)[n // 10] + n % 3, size=2) for n in range(30)]


@pytest.fixture(scope="module")
def site(server):
    others = [
        *(at_commit(n, 1000) for n in range(30)),
        at_commit(30, 950, size=2, harness="2.0"),
        at_commit(1, 5, "<script>", name=MARKUP, project="kernel", unit="tflops"),
        entry(name="plain"),
    ]
    ask(server, PUBLISH, bundle=bundle(*others, *SLOWED))
    changes = '{ project(slug: "kernel") { changes { totalCount } } }'
    wait_for(lambda: ask(server, changes)["changes"]["totalCount"] == 2, "the changes")
    return server


@pytest.fixture
def page(browser, site):
    context = browser.new_context(base_url=site.url)
    yield context.new_page()
    context.close()


def test_a_regression_leads_from_the_history_to_its_run_and_its_commit(page):
    page.goto(HISTORY)
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(4)
    slowed = rows.filter(has_text="20% worse recovered")
    expect(slowed.locator("svg .flag")).to_have_count(2)
    expect(page.locator("main .worse")).to_have_count(0)
    slowed.get_by_role("link").first.click()

    expect(page.locator("svg .series-1 circle")).to_have_count(30)
    assert page.locator("svg .band").get_attribute("d").count("Z") == 3
    links = page.locator("svg .closed a")
    assert links.nth(1).get_attribute("href") == f"/projects/kernel/commits/{sha_of(10)}"
    expect(page.locator("tbody tr").first).to_contain_text("better")
    links.first.click()
    assert page.url.endswith(id_of(SLOWED[10]))
    expect(page.locator("main")).to_contain_text(sha_of(10)[:12])

    page.locator("#history").get_by_role("link", name="on main").click()
    page.get_by_role("link", name="example 2.0").click()
    expect(page.locator("main")).to_contain_text("over 1 commit.")


def test_a_branch_is_chosen_and_names_stay_text(page):
    page.goto(HISTORY)
    page.get_by_label("Branch").select_option("<script>")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody a").first.click()
    expect(page.locator("main")).to_contain_text(MARKUP)
    expect(page.locator("main")).to_contain_text("Higher is better")
    expect(page.locator("main img, main script")).to_have_count(0)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/series/nothing", 404, "No series has the id"),
        ("/projects/nobody/history", 404, "No project has the slug"),
        ("/projects/plain/history", 200, "--commit HEAD"),
        (f"{HISTORY}?branch=nothing", 200, "No series fits"),
        (f"{HISTORY}?after=nonsense", 400, "no page of the list"),
    ],
)
def test_what_is_not_there_says_so(site, path, status, words):
    reply = httpx2.get(site.url + path)
    assert (reply.status_code, words in reply.text) == (status, True)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_both_pages_are_accessible(page, site, node_folder, scheme, width):
    [series] = ask(site, f'{{ run(id: "{id_of(SLOWED[0])}") {{ series {{ url }} }} }}')["series"]
    assert_accessible(page, [HISTORY, series["url"]], node_folder, scheme, width)


def test_the_demo_has_one_regression_to_find(browser, new_url, tmp_path):
    with Server(tmp_path, "--demo", mongo_url=new_url) as demo, browser.new_context() as context:
        page = context.new_page()
        page.goto(demo.url)
        page.get_by_role("link", name="this project with a regression").click()
        expect(page.locator("tbody tr")).to_have_count(6)
        expect(page.locator("tbody strong.worse")).to_have_text(["12% worse"])
