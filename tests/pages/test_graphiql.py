"""What GraphiQL keeps, and what it shows of a subscription and of a failure."""

import json
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from bench.factories import entry
from bench.processes import Server
from tests.support.pages import publish

pytestmark = pytest.mark.browser
VIEWER = "{ viewer { name } }"


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url) as context:
        yield context.new_page()


def open_with(page, query, headers=None, server=""):
    page.goto(f"{server}/graphql?{urlencode({'query': query})}")
    if headers:
        page.get_by_role("button", name="Headers").click()
        page.locator(".graphiql-editor-tool .CodeMirror:visible").click()
        page.keyboard.insert_text(json.dumps(headers))


def run(page):
    page.locator(".graphiql-execute-button").click()
    return page.locator(".result-window")


def shown(page):
    """The whole result, of which the editor draws only the part that is in sight."""
    editor = page.locator(".result-window .CodeMirror")
    return json.loads(editor.evaluate("(it) => it.CodeMirror.getValue()"))


def stored(page):
    return page.evaluate("JSON.stringify({ ...localStorage })")


def test_a_typed_token_is_stored_only_while_persist_headers_is_on(page, server):
    open_with(page, VIEWER, {"Authorization": f"Bearer {server.admin}"})
    expect(run(page)).to_contain_text("admin")
    assert "viewer" in page.evaluate("localStorage['graphiql:queries']")
    assert server.admin not in stored(page)
    page.get_by_role("button", name="Show History").click()
    page.get_by_role("button", name="Add favorite").click()
    assert "viewer" in page.evaluate("localStorage['graphiql:favorites']")
    assert server.admin not in stored(page)
    page.get_by_role("button", name="Open settings dialog").click()
    page.get_by_role("button", name="On", exact=True).click()
    page.keyboard.press("Escape")
    editor = page.locator(".graphiql-query-editor .CodeMirror")
    editor.evaluate("(it) => it.CodeMirror.setValue('{ viewer { scopes } }')")
    expect(run(page)).to_contain_text("MODERATE")
    page.wait_for_function("() => localStorage['graphiql:queries'].includes('kg_')")
    assert server.admin in page.evaluate("localStorage['graphiql:queries']")
    page.get_by_role("button", name="Open settings dialog").click()
    page.get_by_role("button", name="Off", exact=True).click()
    assert server.admin not in stored(page)
    late = json.dumps({"tabs": [{"headers": server.admin}]})
    page.evaluate("(it) => storage.setItem('graphiql:tabState', it)", late)
    assert server.admin not in stored(page)


def test_a_token_that_the_history_holds_already_is_removed(page):
    page.goto("/")
    history = json.dumps({"queries": [{"query": VIEWER, "headers": "kg_old"}]})
    page.evaluate("(it) => localStorage.setItem('graphiql:queries', it)", history)
    page.evaluate("localStorage.setItem('graphiql:favorites', 'kg_old, and no JSON')")
    open_with(page, VIEWER)
    page.get_by_role("button", name="Show History").click()
    expect(page.locator(".graphiql-history-item")).to_contain_text("viewer")
    assert "kg_old" not in stored(page)


def test_a_subscription_shows_its_latest_hundred_events(page, server):
    open_with(page, "subscription { runPublished { run { implementation { name } } } }")
    with page.expect_response(lambda reply: "event-stream" in reply.headers["content-type"]):
        result = run(page)
    for name in ("first", "second"):
        publish(server, entry(name=name))
        expect(result).to_contain_text(name)
    names = [e["data"]["runPublished"]["run"]["implementation"] for e in shown(page)["newestFirst"]]
    assert names == [{"name": "second"}, {"name": "first"}]
    publish(server, *(entry(n) for n in range(1, 101)))
    expect(result).to_contain_text('"received": 102')
    assert len(shown(page)["newestFirst"]) == 100


def test_a_server_that_is_down_is_named_in_a_sentence_and_events_stay(page, new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url) as own:
        own.admin = own.token("admin", "publish")
        open_with(page, "subscription { runPublished { run { rank } } }", server=own.url)
        with page.expect_response(lambda reply: "event-stream" in reply.headers["content-type"]):
            result = run(page)
        publish(own, entry())
        expect(result).to_contain_text('"rank": 1')
        own.stop()
        expect(result).to_contain_text("connection to the server was lost")
        expect(result).to_contain_text('"rank": 1')
        expect(run(page)).to_contain_text("The server cannot be reached")
        assert list(shown(page)["errors"][0]) == ["message"]


def test_a_proxys_error_page_and_a_bad_header_show_no_stack_trace(page):
    open_with(page, VIEWER)
    page.route("**/graphql", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    expect(run(page)).to_contain_text("status 502")
    assert list(shown(page)["errors"][0]) == ["message"]
    open_with(page, VIEWER, {"No name": "x"})
    expect(run(page)).to_contain_text("header")
    assert list(shown(page)["errors"][0]) == ["message"]
