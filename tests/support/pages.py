"""What the tests of pages share."""

import html
import re

import httpx2

from bench.clients import PUBLISH
from bench.factories import bundle, id_of

MARKUP = '<img src=x onerror="alert(1)"></title></svg>'
# Describing each element that passes, and sending all that here, would take longer than the checks.
_VIOLATIONS = "axe.run({ preload: false, resultTypes: ['violations'] }).then((r) => r.violations)"


def ask(server, query, **variables):
    headers = {"authorization": f"Bearer {server.admin}"}
    asked = {"query": query, "variables": variables}
    return next(
        iter(
            httpx2.post(f"{server.url}/graphql", json=asked, headers=headers)
            .json()["data"]
            .values()
        )
    )


def words(reply):
    main = reply.text.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())


def publish(server, *entries):
    assert ask(server, PUBLISH, bundle=bundle(*entries))["userErrors"] == []
    return [id_of(each) for each in entries]


def board_of(server, run):
    found = ask(server, f'{{ run(id: "{run}") {{ comparisonGroup {{ id }} }} }}')
    return f"/groups/{found['comparisonGroup']['id']}"


def retract(server, id):
    ask(server, f'mutation {{ runRetract(id: "{id}", reason: "It cheated") {{ run {{ id }} }} }}')


def assert_accessible(page, paths, node_folder, scheme, width):
    """Axe finds no serious violation, and nothing overflows."""
    page.add_init_script(path=node_folder / "node_modules/axe-core/axe.min.js")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for path in paths:
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        found = page.evaluate(_VIOLATIONS)
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
