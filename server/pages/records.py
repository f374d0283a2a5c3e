"""New records, as a page and as an Atom feed."""

from typing import Any

from catalog import gpus
from catalog.errors import quoted
from server.pages.rendering import credits, render_xml
from server.pages.visits import Problem, Visit
from server.transport.replies import Reply

_FILTERS = {
    "gpu": "GPU is named",
    "operation": "operation has the slug",
    "project": "project has the slug",
}


async def _ask(
    visit: Visit, *, by_publication: bool
) -> tuple[dict[str, Any], dict[str, str], dict[str, str]]:
    """The answer, the filter, and what is wrong with each of its parts."""
    wanted = {name: visit.parameters[name] for name in _FILTERS if name in visit.parameters}
    names = {name: wanted.get(name, "") for name in ("operation", "project")}
    filter, order = wanted | {"gpu": visit.gpu}, "NEWEST_PUBLISHED" if by_publication else None
    data = await visit.ask("records", filter=filter, order=order, **names, **visit.paging(50))
    products = [each["product"] for each in data["gpus"]]
    found = {**data, "gpu": any(gpus.matches(wanted.get("gpu", ""), each) for each in products)}
    errors = {
        name: f"No {_FILTERS[name]} {quoted(text)}"
        for name, text in wanted.items()
        if not found[name]
    }
    return data, wanted, errors


async def page(visit: Visit) -> Reply:
    by_publication = visit.parameters.get("order") == "published"
    _, wanted, errors = await _ask(visit, by_publication=by_publication)
    return visit.page("records", 404 if errors else 200, wanted=wanted, errors=errors)


async def feed(visit: Visit) -> Reply:
    """It goes by publication, so that a record that is published late still reaches readers."""
    data, wanted, errors = await _ask(visit, by_publication=True)
    if cause := ". ".join(errors.values()):
        raise Problem(404, cause, "The page of records links to the feed of each filter.")
    context = {**data, "wanted": wanted, "sources": credits(data).values()}
    return render_xml(visit.worker.settings, "records.atom", "application/atom+xml", **context)
