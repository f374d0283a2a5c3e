"""Following the links from the front page meets no error, and soon reaches every kind of page."""

import random
import re
from collections import Counter
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin, urlsplit
from xml.etree import ElementTree

import httpx2
import pytest

from bench.factories import entry, id_of
from bench.processes import Server
from kernelgraph.server.pages.routes import ROUTES
from tests.support.pages import assert_accessible, board_of

pytestmark = [pytest.mark.browser, pytest.mark.bulk]

# These need a sign-in, a way to sign in, an invitation, or commits that the visitor chooses.
NOT_LINKED = {"/reports", "/people", "/contests/new", "/account", "/join"}
NOT_LINKED |= {"/sign-in/issuer", "/sign-in/callback"}
NOT_LINKED |= {"/sign-in/github", "/sign-in/callback/github", "/projects/{slug}/compare"}


class Links(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.addresses, self.ids = [], set()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        self.addresses += filter(None, [given.get("href"), given.get("src")])
        self.ids.add(given.get("id"))


def kind_of(address):
    path = urlsplit(address).path
    return next((route.path for route in ROUTES if route.path_regex.match(path)), path)


def crawl(root, most_of_a_kind):
    """Gives the addresses that were visited of each kind, and how many clicks the nearest takes."""
    rng, visited, clicks, seen, level = random.Random(1), {}, {}, {f"{root}/"}, [f"{root}/"]
    with httpx2.Client(headers={"accept": "text/html"}, follow_redirects=True) as client:
        for depth in range(6):
            found, taken = set(), Counter()
            for address in rng.sample(level, len(level)):
                taken[kind := kind_of(address)] += 1
                if taken[kind] > most_of_a_kind:
                    continue
                reply = client.get(address)
                assert reply.status_code == 200, address
                visited.setdefault(kind, []).append(address)
                clicks.setdefault(kind, depth)
                if "xml" in reply.headers["content-type"]:
                    ElementTree.fromstring(reply.content)
                elif "html" in reply.headers["content-type"]:
                    page = Links(reply.text)
                    assert {each[1:] for each in page.addresses if each[0] == "#"} <= page.ids
                    found |= {urldefrag(urljoin(address, each)).url for each in page.addresses}
            level = sorted(each for each in found - seen if each.startswith(root))
            seen |= found
    return visited, clicks


def check(root, browser, node_folder, most_of_a_kind, absent):
    visited, clicks = crawl(root, most_of_a_kind)
    kinds = {route.path for route in ROUTES if "GET" in route.methods} - NOT_LINKED - absent
    assert {kind for kind in kinds if clicks.get(kind, 99) > 3} == set()
    pages = [visited[kind][0] for kind in sorted(kinds) if not re.search(r"\.\w+$", kind)]
    with browser.new_context() as context:
        for scheme, width in (("light", 1200), ("dark", 360)):
            assert_accessible(context.new_page(), pages, node_folder, scheme, width)


def test_the_demo(new_url, tmp_path, browser, node_folder):
    with Server(tmp_path, "--demo", mongo_url=new_url, demo=True) as demo:
        # The demo's own runs come from no import.
        headers = {"authorization": f"Bearer {demo.token('crawler', 'publish')}"}
        sent = httpx2.post(f"{demo.url}/imports", json=entry(), headers=headers, timeout=60)
        assert sent.json()["state"] == "done"
        demo.admin = demo.token("moderator", "moderate")
        groups = board_of(demo, id_of(entry())).removeprefix("/groups/")
        contest = {"title": "Cup", "groups": groups, "closesAt": "2099-01-01T00:00"}
        headers = {"authorization": f"Bearer {demo.admin}"}
        httpx2.post(f"{demo.url}/contests/new/create", data=contest, headers=headers)
        check(demo.url, browser, node_folder, 60, absent=set())


def test_a_sample_of_the_catalog(catalog_url, tmp_path, browser, node_folder):
    with Server(tmp_path, mongo_url=catalog_url) as server:
        # The catalog has no commits and no contest.
        of_commits = {
            r.path for r in ROUTES if r.path.startswith(("/series/", "/projects/{slug}/"))
        }
        check(server.url, browser, node_folder, 15, absent=of_commits | {"/contests/{slug}"})
