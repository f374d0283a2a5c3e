"""The GraphiQL page. Its files come with the wheel, or else from a CDN."""

import json
from functools import cache
from pathlib import Path

from kernelgraph.server.pages.common.rendering import HTML, base_path, templates
from kernelgraph.server.settings import Settings
from kernelgraph.server.transport.replies import Reply

_HERE = Path(__file__).parent
VENDOR = _HERE / "static" / "vendor"


def page(settings: Settings) -> Reply:
    html, policy = _page(base_path(settings), VENDOR)
    return Reply(html.encode(), 200, HTML, {"content-security-policy": policy})


@cache
def _page(base: str, vendor: Path) -> tuple[str, str]:
    """The page and its content security policy."""
    pinned = json.loads((_HERE / "graphiql_files.json").read_text())
    files = [each for each in pinned["files"] if each["file"].endswith((".js", ".css"))]
    local = all((vendor / each["file"]).exists() for each in files)
    for each in files:
        each["url"] = (
            f"{base}/static/vendor/{each['file']}"
            if local
            else f"{pinned['cdn']}/{each['package']}/{each['path']}"
        )
    origins = "'self'" if local else f"'self' {pinned['cdn']}"
    policy = (
        f"default-src 'none'; script-src {origins}; style-src {origins} 'unsafe-inline'; "
        "font-src data:; img-src 'self' data:; connect-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    )
    examples = {
        path.stem[2:]: path.read_text() for path in sorted((_HERE / "examples").glob("*.graphql"))
    }
    html = templates(base).get_template("graphiql.html").render(files=files, examples=examples)
    return html, policy
