"""The pages and GraphiQL, in Chromium."""

import re

import httpx2
import pytest
from playwright.sync_api import expect

from bench.clients import PUBLISH
from bench.factories import bundle, entry, id_of, operation
from bench.processes import Server
from tests.support.pages import MARKUP, ask, assert_accessible

pytestmark = pytest.mark.browser

LOGS = {"logs": {"uri": "javascript:alert(1)", "digest": "sha256:" + "0" * 64}}
RUNS = {
    "best": entry(
        1000, "tiled", at="2026-03-01T00:00:00Z", sourceNative={"source": "gpumode-kernelbot"}
    ),
    "second": entry(1500, "naive"),
    "hostile": entry(9000, MARKUP, at="2025-12-01T00:00:00Z", evidence=LOGS),
    "alone": entry(4000, "naive", size=64),
    "elsewhere": entry(5000, "naive", gpu="NVIDIA H100"),
    "failed": entry(None, "broken", status="compile_error"),
    "cheat": entry(1, "cheat"),
}
ID = {name: id_of(made) for name, made in RUNS.items()}


@pytest.fixture(scope="module")
def site(server):
    assert "kernelgraph import kernelindex" in httpx2.get(server.url).text
    ask(server, PUBLISH, bundle=bundle(*RUNS.values()))
    ask(
        server,
        f'mutation {{ runRetract(id: "{ID["cheat"]}", reason: "Cached its output") '
        "{ run { id } } }",
    )
    return server


def group_path(site, name):
    run = ask(site, f'{{ run(id: "{ID[name]}") {{ comparisonGroup {{ id }} }} }}')
    return f"/groups/{run['comparisonGroup']['id']}"


@pytest.fixture
def page(browser, site):
    """Fails the test if the console shows an error, or a request leaves the server."""
    context = browser.new_context(base_url=site.url)
    opened, problems = context.new_page(), []
    opened.expected_statuses = []

    def on_console(message):
        expected = any(f"status of {status}" in message.text for status in opened.expected_statuses)
        if message.type == "error" and not expected:
            problems.append(message.text)

    opened.on("console", on_console)
    opened.on("pageerror", problems.append)
    opened.on("dialog", problems.append)
    opened.on("request", lambda r: r.url.startswith((site.url, "data:")) or problems.append(r.url))
    yield opened
    context.close()
    assert problems == []


def test_from_a_search_to_a_run_to_its_comparison_to_the_leaderboard(page):
    page.goto("/")
    page.get_by_role("searchbox").fill("RMS norm b200 batch_size=1")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Near misses")).to_contain_text("NVIDIA H100, not b200")
    page.get_by_role("region", name="Exact matches").get_by_role(
        "link", name="batch_size = 1"
    ).first.click()
    page.get_by_role("region", name="Leaderboard").get_by_role("link", name="naive").click()
    expect(page.get_by_role("main")).to_contain_text("Rank 2 of 3 on its leaderboard")
    page.get_by_role("link", name="Compare with #1").click()
    expect(page.locator(".bars")).to_contain_text("1.500×")
    page.get_by_role("link", name="See the leaderboard").click()
    expect(page.locator("tr[aria-current]")).to_contain_text("naive")
    expect(page.get_by_role("contentinfo")).to_contain_text("Researcher Reciprocity License")
    page.get_by_label("Your result").fill("1.2 us")
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("It would be rank 2")
    page.get_by_label("Your result").fill("fast")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Your result")).to_have_accessible_description(
        re.compile("not a number")
    )
    page.get_by_label("As of").fill("2026-01-01")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr").first).to_contain_text("naive")


def test_the_forms_show_errors_beside_their_fields_and_then_succeed(page, site):
    page.expected_statuses.append(422)
    page.goto(f"/runs/{ID['second'][7:19]}")
    page.get_by_text("Add a reproduction or a note").click()
    page.get_by_label("Details").fill(f"Matches here. {MARKUP}")
    page.get_by_label("Your measurement").fill("1.65")
    for field, error in (
        ("Token", "needs a token"),
        ("Your measurement", "not a number and a unit"),
    ):
        page.get_by_role("button", name="Add attestation").click()
        expect(page.get_by_label(field)).to_have_accessible_description(re.compile(error))
        assert site.admin not in page.content()
        page.get_by_label("Token").fill(site.admin)
    page.get_by_label("Your measurement").fill("1.65 us")
    page.get_by_role("button", name="Add attestation").click()
    expect(page.get_by_role("article")).to_contain_text(f"Matches here. {MARKUP}")
    expect(page.get_by_role("article")).to_contain_text("+10.0%")

    page.get_by_text("Report an issue").click()
    page.get_by_role("button", name="Send report").click()
    expect(page.get_by_label("What is wrong")).to_have_accessible_description(
        "What is wrong cannot be empty"
    )
    page.get_by_label("What is wrong").fill("Wrong author")
    page.get_by_role("button", name="Send report").click()
    expect(page.get_by_role("main")).to_contain_text("went to the moderators")
    assert ask(site, "{ reports { nodes { detail } } }") == {"nodes": [{"detail": "Wrong author"}]}


def test_an_open_leaderboard_takes_in_a_new_run(page, site):
    page.goto(group_path(site, "elsewhere"))
    expect(page.get_by_role("status")).to_have_text("live")
    page.evaluate("window.neverReloaded = true")
    ask(site, PUBLISH, bundle=entry(10, "newcomer", gpu="NVIDIA H100"))
    expect(page.locator("tbody tr").first).to_contain_text("newcomer")
    assert page.evaluate("window.neverReloaded")


def test_graphiql_runs_a_query_a_mutation_and_a_subscription(page, site):
    result, run = page.locator(".result-window"), page.locator(".graphiql-execute-button")
    page.goto("/graphql")
    run.click()
    expect(result).to_contain_text('"rankedCount": 3')
    page.get_by_role("tab", name="Attest").click()
    run.click()
    expect(result).to_contain_text("UNAUTHENTICATED")
    page.get_by_role("tab", name="Live").click()
    with page.expect_response(lambda reply: "event-stream" in reply.headers["content-type"]):
        run.click()
    attest = (
        f'attestationCreate(input: {{run: "{ID["best"]}", type: REPRODUCED, body: "Heard live"}})'
    )
    ask(site, f"mutation {{ {attest} {{ attestation {{ id }} }} }}")
    expect(result).to_contain_text("Heard live")


def test_an_open_leaderboard_follows_retractions_disputes_and_a_placement(page, site):
    made = [entry(value, f"k{value}", of=operation("live")) for value in (13_000, 14_000, 15_000)]
    first, second, third = map(id_of, made)
    ask(site, PUBLISH, bundle=bundle(*made))
    page.goto(f"/runs/{third}")
    page.get_by_role("link", name="Rank 3").click()
    expect(page.locator("tr[aria-current]")).to_be_in_viewport()
    expect(page.get_by_role("status")).to_have_text("live")
    main, board = page.get_by_role("main"), page.get_by_role("region", name="Leaderboard")
    for id, name in ((second, "k14000"), (third, "k15000")):
        ask(site, f'mutation {{ runRetract(id: "{id}", reason: "No") {{ run {{ id }} }} }}')
        expect(board).not_to_contain_text(name)
    dispute = f'input: {{run: "{first}", type: COULD_NOT_REPRODUCE, body: "No"}}'
    ask(site, f"mutation {{ attestationCreate({dispute}) {{ attestation {{ id }} }} }}")
    expect(main).to_contain_text("1 author could not reproduce it")
    page.get_by_label("Your result").fill("12.5 us")
    page.keyboard.press("Enter")
    expect(main).to_contain_text("It would be rank 1")
    ask(site, PUBLISH, bundle=entry(12_000, "faster", of=operation("live")))
    expect(main).to_contain_text("It would be rank 2")


def test_the_plots_are_no_stops_on_the_way_to_the_filters(page, site):
    page.goto(group_path(site, "best"))
    page.get_by_role("region", name="The leader", exact=True).get_by_role("link").focus()
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="over all shapes")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.get_by_label("Best per project")).to_be_focused()


def test_on_a_phone_a_wide_comparison_scrolls_and_keeps_its_numbers_whole(page):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"/compare?{'&'.join(f'run={id}' for id in ID.values())}")
    table = page.get_by_role("region", name="Side by side")
    assert table.evaluate("(it) => it.scrollWidth > it.clientWidth")
    assert table.get_by_text("1.50 µs").evaluate("(it) => it.getClientRects().length") == 1


def test_graphiql_offers_examples_takes_any_header_and_says_when_its_server_goes(
    browser, new_url, tmp_path
):
    with Server(tmp_path, mongo_url=new_url) as own, browser.new_context() as context:
        page = context.new_page()
        page.goto(own.url)
        page.get_by_role("link", name="in GraphiQL").click()
        page.get_by_role("link", name="hear runs").click()
        page.get_by_role("button", name="Headers").click()
        page.locator(".graphiql-editor-tool .CodeMirror:visible").click()
        page.keyboard.insert_text('{"Content-Type": "application/json"}')
        with page.expect_response(
            lambda reply: "NewRuns" in (reply.request.post_data or "")
        ) as heard:
            page.locator(".graphiql-execute-button").click()
        assert "event-stream" in heard.value.headers["content-type"]
        own.stop()
        expect(page.locator(".result-window")).to_contain_text("connection to the server was lost")


def test_a_page_links_to_its_own_query(page):
    page.goto(f"/runs/{ID['best']}")
    page.get_by_role("link", name="in GraphiQL").click()
    page.locator(".graphiql-execute-button").click()
    expect(page.locator(".result-window")).to_contain_text(ID["best"])


def every_page(site):
    return [
        "/",
        "/search?q=rmsnorm+b200+gup:x",
        *(f"/runs/{id}" for id in ID.values()),
        *(group_path(site, name) for name in ("best", "alone", "failed")),
        f"/compare?run={ID['best']}&run={ID['hostile']}&run={ID['elsewhere']}&run={ID['failed']}",
        "/compare",
        "/sign-in",
        f"/standings?group={group_path(site, 'best')[8:]}",
        "/operations/rmsnorm",
        f"/compare?{'&'.join(f'run={id}' for id in ID.values())}",
        f"/compare?run={ID['best']}&run=zzz",
        *("/projects", "/projects/tiled", "/gpus", "/gpus/b200", "/operations", "/records"),
        "/runs/unknown",
    ]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_axe_finds_no_serious_violation_and_nothing_overflows(
    page, site, node_folder, scheme, width
):
    page.expected_statuses.append(404)
    assert_accessible(page, every_page(site), node_folder, scheme, width)


def test_users_text_stays_text_and_pages_need_no_script(site):
    for path in every_page(site):
        reply = httpx2.get(site.url + path)
        assert "<img src=x" not in reply.text and 'href="javascript' not in reply.text, path
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert re.search(r'<meta property="og:description" content="[^"]{10}', reply.text), path
        assert "independent of KernelIndex" in reply.text
    board = httpx2.get(site.url + group_path(site, "best")).text
    assert f'<a href="/runs/{ID["hostile"]}" tabindex="-1"><title>9.00 µs by &lt;img' in board
    assert "latency (µs), log scale" in board


def test_a_retracted_run_has_a_banner_and_an_unknown_id_a_helpful_404(site):
    assert "Cached its output" in httpx2.get(f"{site.url}/runs/{ID['cheat']}").text
    assert httpx2.get(f"{site.url}/runs/{ID['best']}.json").json() == RUNS["best"]["runs"][0]
    for path in ("/runs/abc", f"/runs/{'0' * 12}", "/groups/x", "/operations/x", "/nowhere"):
        reply = httpx2.get(site.url + path)
        assert (reply.status_code, "Browse the leaderboards" in reply.text) == (404, True)


def test_the_demo_has_its_own_database_and_prints_a_token_that_may_attest(new_url, tmp_path):
    with Server(tmp_path, "--demo", mongo_url=new_url) as demo:
        printed = demo.log.read_text()
        assert demo.url in printed and "import kernelindex" in printed
        demo.admin = re.search(r"kg_\S+", printed)[0]
        assert ask(demo, "{ viewer { scopes } }") == {"scopes": ["ATTEST"]}
        assert "14.2 µs" in httpx2.get(f"{demo.url}/runs/2ae5c96bc233").text
        found = ask(demo, '{ search(query: "rmsnorm B200 bf16") { groups { nodes { title } } } }')
        assert found["groups"]["nodes"][0]["title"].startswith("Made-up RMSNorm")
    with Server(tmp_path, mongo_url=new_url) as own:
        assert "There are no runs here yet" in httpx2.get(own.url).text
