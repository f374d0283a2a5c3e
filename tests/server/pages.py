"""What the tests of pages share."""

import httpx

MARKUP = '<img src=x onerror="alert(1)"></title></svg>'


def ask(server, query, **variables):
    headers = {"authorization": f"Bearer {server.admin}"}
    asked = {"query": query, "variables": variables}
    return next(
        iter(
            httpx.post(f"{server.url}/graphql", json=asked, headers=headers).json()["data"].values()
        )
    )


def assert_accessible(page, paths, node_folder, scheme, width):
    """Axe finds no serious violation, and nothing overflows."""
    axe = (node_folder / "node_modules/axe-core/axe.min.js").read_text()
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for path in paths:
        page.goto(path)
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        page.evaluate(axe)
        found = page.evaluate("axe.run({ preload: false })")["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"]) for v in serious] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
