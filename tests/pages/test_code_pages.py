"""Code on an implementation's page, and its diff on the page that compares runs."""

import pytest

from bench.clients import PUBLISH
from bench.factories import digest, id_of, operation
from kernelgraph.server.pages.common.highlighting import MOST_CHARACTERS, Highlighter
from tests.support.pages import MARKUP, ask, assert_accessible, words
from tests.support.source_code import FASTER, KERNEL, naming, sha256, with_text

CUDA = '#include <cuda.h>\n// Adds.\n__global__ void add(float *x) { x[0] += 1.5f; puts("a"); }\n'


def page_of(server, made):
    assert ask(server, PUBLISH, bundle=made)["userErrors"] == []
    return f"/implementations/{digest(made['implementations'][0]['manifest'])}"


def comparison_of(server, *both):
    for made in both:
        page_of(server, made)
    return "/compare?" + "&".join(f"run={id_of(made)}" for made in both)


def test_the_page_shows_the_code_in_colour_with_its_licence(server, get):
    page = get(page_of(server, with_text(KERNEL, name="licensed", license="MIT")))
    assert '<span class="k">def</span>' in page.text
    assert "kernel.py MIT" in words(page)
    assert " ".join(KERNEL.split()) in words(page)
    assert "kernel.py licence unknown" in words(get(page_of(server, naming(KERNEL, name="bare"))))


def test_without_the_text_the_page_links_to_the_manifests_address(server, get):
    refs = ["javascript:alert(1)", "https://a.example/k.py"]
    page = get(page_of(server, naming("not sent", name="linked", refs=refs))).text
    assert 'href="https://a.example/k.py"' in page
    assert "javascript:" not in page and "<pre" not in page


@pytest.mark.parametrize("ending", [".py", ".unknown" + MARKUP])
def test_code_and_its_name_stay_text(server, get, ending):
    made = with_text(f"</pre>{MARKUP}\u202e\n", name="hostile", file=MARKUP + ending)
    for path in (page_of(server, made), comparison_of(server, with_text(KERNEL), made)):
        page = get(path)
        assert "<img" not in page.text and "\u202e" not in page.text
        assert f"</pre>{MARKUP}" in words(page)


def test_comparing_shows_the_diff_or_why_there_is_none(server, get):
    old = with_text(KERNEL)
    page = get(comparison_of(server, old, with_text(FASTER, name="faster"))).text
    assert '<span class="removed">-    return x * 2' in page
    assert '<span class="added">+    return x + x' in page
    for other, said in [
        (with_text(KERNEL, name="copy"), "These two files are the same."),
        (naming("not sent", refs=["https://a.example/k"]), "not stored here. See https://a.exa"),
        (with_text("x\n" * 10_001, name="long"), "has 10,001 lines, and the limit is 10,000"),
    ]:
        page = get(comparison_of(server, old, other))
        assert page.status_code == 200
        assert said in words(page)


def test_comparing_names_other_line_ends_and_shows_only_the_lines_that_differ(server, get):
    def against(text):
        other = with_text(text.replace("\n", "\r\n"), name="windows")
        return get(comparison_of(server, with_text(KERNEL), other))

    said = "The first file ends its lines with LF, and the second with CRLF."
    assert f"{said} Otherwise, these two files are the same." in words(against(KERNEL))
    changed = against(FASTER)
    assert f"{said} The diff leaves that out." in words(changed)
    assert changed.text.count('class="added"') == changed.text.count('class="removed"') == 1


async def test_code_that_is_too_long_or_too_slow_to_colour_is_shown_plain():
    async def html(highlighter, text):
        return await highlighter.html("k.cu", "unknown", sha256(text), text)

    assert "<span" in await html(Highlighter(seconds=60), "a < b")
    assert await html(Highlighter(seconds=0.001), "a < b") == "a &lt; b"
    assert "<span" not in await html(Highlighter(seconds=60), "a" * (MOST_CHARACTERS + 1))


@pytest.mark.browser
@pytest.mark.parametrize(("scheme", "width"), [("light", 1200), ("dark", 360)])
def test_code_and_diffs_are_accessible(server, browser, node_folder, scheme, width):
    of = operation("accessible", "fp16")
    python = with_text(KERNEL + "# " + "wide " * 80, of=of)
    cuda = with_text(CUDA, 900, "cuda", of=of, file="add.cu", license="MIT")
    paths = [page_of(server, python), page_of(server, cuda), comparison_of(server, python, cuda)]
    with browser.new_context(base_url=server.url, bypass_csp=True) as context:
        assert_accessible(context.new_page(), paths, node_folder, scheme, width)
