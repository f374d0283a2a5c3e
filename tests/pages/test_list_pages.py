"""What the lists, the feed and the badges say, to a client without JavaScript."""

import re
from xml.etree import ElementTree

import httpx2
import pytest

from bench.factories import entry, operation
from bench.processes import Server
from tests.support.pages import MARKUP, ask, board_of, publish, words

ATOM = {"": "http://www.w3.org/2005/Atom"}
HOSTILE = f"{MARKUP}]]>\x08"


def test_an_implementation_is_shown_against_each_groups_leader(server, get):
    of = operation("versus")
    id, *_ = publish(
        server,
        entry(30, "mine", of=of, size=128),
        entry(5, "mine", of=of, size=64),
        entry(20, "rival", of=of, size=128),
    )
    url = ask(server, f'{{ run(id: "{id}") {{ implementation {{ url }} }} }}')["implementation"][
        "url"
    ]
    assert re.search(
        r"= 64.*5 ns the only run.*= 128.*30 ns #2 of 2 1\.500× behind rival",
        words(get(url)),
    )


def test_a_link_to_one_gpu_shows_no_other_whose_name_holds_its_own(server, get):
    of, gpus = operation("exact"), ("NVIDIA Y7", "NVIDIA Y7 PCIe")
    publish(server, *(entry(of=of, gpu=gpu) for gpu in gpus))
    for path in ("/records", "/operations/exact"):
        for asked, shown in (("NVIDIA Y7", 1), ("y7", 2)):
            rows = get(path, params={"gpu": asked}).text.partition("<tbody>")[2]
            assert rows.count("1.00 µs") == shown, path


def test_a_record_that_is_published_late_reaches_the_feed_with_its_warnings(server, get):
    recent = operation("recent")
    publish(server, *(entry(of=recent, size=n, at="2026-06-01T00:00:00Z") for n in range(1, 51)))
    [late] = publish(server, entry(of=operation("late"), at="2020-01-01T00:00:00Z"))
    after_the_page = ElementTree.fromstring(get("/records.atom").content).findall("entry", ATOM)[50]
    assert after_the_page.findtext("id", None, ATOM).endswith(late)
    assert "beats no other project" in after_the_page.findtext("summary", None, ATOM)
    assert "uncontested" in words(get("/records?operation=late"))


def test_users_text_stays_text_in_the_feed_and_the_badges(server, get):
    of, gpu = operation("feed"), f"GPU/{MARKUP}"
    _, new = publish(
        server,
        entry(20, "old", of=of, gpu=gpu),
        entry(10, HOSTILE, of=of, gpu=gpu, project="hostile", at="2026-02-01T00:00:00Z"),
    )
    rename = """mutation($name: String!) {
      projectRename(slug: "hostile", name: $name) { project { id } } }"""
    ask(server, rename, name=MARKUP)
    feed = ElementTree.fromstring(get("/records.atom?operation=feed").content)
    newest, _ = feed.findall("entry", ATOM)
    assert newest.findtext("summary", None, ATOM).startswith(f"{MARKUP}]]>\\x08 is 2× as good")
    assert newest.findtext("author/name", None, ATOM) == MARKUP
    assert (
        len(ElementTree.fromstring(get("/records.atom?project=old").content).findall("entry", ATOM))
        == 1
    )
    group = board_of(server, new).removeprefix("/groups/")
    for path, text in (
        ("projects/hostile.svg", "#1 in 1 group, 1 contested"),
        (f"projects/old.svg?group={group}", "#2 of 2 runs"),
        (f"runs/{new}.svg", "#1 of 2 runs"),
    ):
        badge = ElementTree.fromstring(get(f"/badges/{path}").content)
        assert badge.findall(".//{*}text")[1].text == text
        assert badge.findall(".//{*}img") == []
    [link] = set(re.findall(r'href="(/gpus/[^"]+)"', get(f"/runs/{new}").text))
    for page in (get(link), get("/projects/hostile"), get("/records"), get("/projects")):
        assert page.status_code == 200 and "<img src=x" not in page.text


@pytest.mark.parametrize(
    "path",
    [
        "/projects/x",
        "/gpus/none",
        "/models/x",
        "/sources/x",
        "/implementations/x",
        "/records?gpu=none",
        "/records.atom?project=x",
        "/badges/runs/x.svg",
        "/badges/projects/x.svg",
    ],
)
def test_an_unknown_name_is_a_404(get, path):
    assert get(path).status_code == 404


@pytest.mark.parametrize("path", ["/gpus", "/models", "/projects"])
def test_a_list_may_end_in_a_slash(get, path):
    assert get(f"{path}/").url.path == path


def test_an_empty_server_says_how_to_load_data_and_its_rate_limit_is_a_page(new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url, rate_limit="2/hour") as limited:
        for path in ("/search?q=rmsnorm", "/search"):
            assert "kernelgraph import kernelindex" in httpx2.get(limited.url + path).text
        reply = httpx2.get(limited.url, headers={"accept": "text/html"})
        assert (reply.status_code, "retry-after" in reply.headers) == (429, True)
        assert "Too many requests" in words(reply) and "KERNELGRAPH_" not in reply.text
        assert httpx2.get(limited.url).json()["errors"]
