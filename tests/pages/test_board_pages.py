"""What a leaderboard's page says, to a client without JavaScript."""

import html
import re

from bench.factories import entry, operation
from tests.support.pages import board_of, publish, words


def test_a_leaderboard_follows_its_filter_and_names_a_bad_one_at_its_field(server, get):
    of = operation("filtered")
    first, *_ = publish(
        server, entry(10, "closed", of=of), entry(20, "open", of=of, license="Apache-2.0")
    )
    path = board_of(server, first)
    page = get(f"{path}?license=permissive&value=15+nanosecond")
    assert "closed" not in words(page) and "It would be rank 1 under this filter" in words(page)
    assert page.text.count("<circle") == page.text.count("<rect x=") == 1
    assert '<input type="hidden" name="license" value="permissive">' in page.text
    assert "The licences here: permissive Apache-2.0" in words(get(f"{path}?license=Apache"))
    page = get(f"{path}?asOf=20266-01-01")
    assert 'id="asOf-error"' in page.text and "2 ranked runs" in words(page)


def test_a_leaderboard_pages_both_ways_with_digits_that_differ(server, get):
    ids = publish(server, *(entry(14_150 + n, f"k{n}", of=operation("long")) for n in range(60)))
    page = get(f"{board_of(server, ids[0])}?around={ids[30][7:19]}")
    assert len(set(re.findall(r"<strong>(14\.\d+ µs)", page.text))) == 25
    assert re.search(r'aria-current="true"[^>]*>\s*<td class="figure">31<', page.text)
    placed = get(f"{board_of(server, ids[0])}?value=14.2+us")
    assert re.search(r"The next to beat is k49.* at 14\.199 µs", words(placed))
    [back] = re.findall(r'rel="prev" href="([^"]*)"', page.text)
    ranks = re.findall(
        r'<tr>\s*<td class="figure">(\d+)<', get(page.url.join(html.unescape(back))).text
    )
    assert ranks == [str(n) for n in range(1, 19)]


def test_a_group_without_a_ranked_run_says_why_each_has_none(server, get):
    failed = {"status": "timeout", "sourceNative": {"source": "sol-execbench"}}
    [id] = publish(server, entry(5, "broken", of=operation("unranked"), **failed))
    page = get(board_of(server, id))
    assert "not passed timeout" in words(page)
    assert 'href="/sources/sol-execbench"' in page.text
