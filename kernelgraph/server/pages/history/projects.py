"""The project that a page of history is about."""

from typing import Any

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.visits import Problem, Visit


async def ask(visit: Visit, query_name: str, **variables: Any) -> dict[str, Any]:
    slug = visit.request.path_params["slug"]
    found: dict[str, Any] | None = (await visit.ask(query_name, slug=slug, **variables))["project"]
    if found is None:
        raise Problem(404, f"No project has the slug {quoted(slug)}", "Try searching for it.")
    return found
