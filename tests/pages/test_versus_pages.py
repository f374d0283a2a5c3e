"""The page that sets one kernel against another, and its Markdown and picture."""

import html
import re
from xml.etree import ElementTree

from bench.factories import entry, operation
from tests.support.pages import MARKUP, publish, words


def sweep(server, name, ours, theirs, sizes=(1, 2, 4), **case):
    sides = ((ours, 100), (theirs, 300))
    return publish(
        server,
        *(
            entry(value * n, kernel, of=operation(name), size=n, project=name, **case)
            for kernel, value in sides
            for n in sizes
        ),
    )


def link(page, start):
    return html.unescape(re.search(rf'href="({re.escape(start)}[^"]*)"', page.text)[1])


def texts(picture):
    return [each.text for each in ElementTree.fromstring(picture.content).findall(".//{*}text")]


def test_an_operation_leads_to_its_rivals_speedups_and_to_files_for_a_readme(server, get):
    runs = sweep(server, "norm", "fused", "eager")
    page = get(link(get("/operations/norm"), "/versus?"))
    assert "fused is 3× ahead, by the geomean of 3 cases on NVIDIA B200" in words(page)
    assert (page.text.count('class="line"'), page.text.count("<circle")) == (2, 6)
    query = "candidate=norm/fused&baseline=norm/eager&operation=norm"
    assert f"/versus.svg?{query})]({server.url}/versus?{query})" in words(page)
    picture, text = get(link(page, "/versus.svg")), get(link(page, "/versus.md"))
    assert picture.headers["content-type"].startswith("image/svg+xml")
    assert {"fused", "eager", "batch_size"} <= set(texts(picture))
    assert "| batch_size = 4 | 1.20 µs | 400 ns | 3× |" in text.text
    compared = get(f"/compare?run={runs[3]}&run={runs[0]}")
    assert "fused is 3× ahead" in words(get(link(compared, "/versus?")))


def test_cases_that_are_in_no_sweep_are_plotted_by_their_speedups(server, get):
    sweep(server, "mixed", "ours", "theirs")
    sweep(server, "mixed", "ours", "theirs", sizes=[1], gpu="NVIDIA T4")
    query = "candidate=ours&baseline=theirs"
    notes = {"NVIDIA B200, 3 cases of Mixed", "NVIDIA T4, 1 case of Mixed"}
    assert notes <= set(texts(get(f"/versus.svg?{query}")))
    narrowed = get("/versus" + link(get(f"/versus?{query}"), html.escape(f"?{query}&gpu=")))
    assert "3 cases on NVIDIA B200" in words(narrowed)


def test_rows_that_differ_only_in_their_harness_say_so(server, get):
    for version in ("1.0", "2.0"):
        sweep(server, "twice", "new", "old", sizes=[1], harness=version)
    assert "| example 2.0 | 300 ns |" in get("/versus.md?candidate=new&baseline=old").text


def test_a_name_stays_text_in_the_page_the_markdown_and_the_picture(server, get):
    name = f"{MARKUP}|[a](b)"
    sweep(server, "odd", name, "plain")
    asked = {"candidate": f"odd/{name}", "baseline": "odd/plain"}
    assert "<img" not in get("/versus", params=asked).text
    assert f"{name} against plain" in words(get("/versus", params=asked))
    assert r"\</svg>\|\[a](b) against plain" in get("/versus.md", params=asked).text
    drawn = ElementTree.fromstring(get("/versus.svg", params=asked).content)
    assert drawn.find("{*}title").text == f"{name} against plain"


def test_a_wrong_name_keeps_the_form_and_gives_no_picture(server, get):
    sweep(server, "lone", "first", "second")
    sweep(server, "far", "third", "fourth")
    page = get("/versus?candidate=firts&baseline=second")
    assert (page.status_code, 'value="firts"' in page.text) == (400, True)
    assert "Did you mean first?" in words(page)
    assert "Name both" in words(get("/versus?candidate=first"))
    assert "No case was measured" in words(get("/versus?candidate=first&baseline=third"))
    assert get("/versus.svg?candidate=first&baseline=third").status_code == 404
