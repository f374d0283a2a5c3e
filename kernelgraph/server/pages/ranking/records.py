"""New records, as a page and as an Atom feed."""

from typing import Any, NamedTuple

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.finding.search.parsing import LONGEST_TEXT
from kernelgraph.catalog.hardware import gpus
from kernelgraph.server.pages.common.rendering import address_of, credits, render_xml
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply

_FILTERS = {"gpu": "GPU", "operation": "operation", "project": "project"}


class _Filter(NamedTuple):
    wanted: dict[str, str]  # An operation and a project go by their slugs here.
    errors: dict[str, str]
    context: dict[str, Any]


async def _filter(visit: Visit) -> _Filter:
    """People type the name that they see, as well as a slug."""
    typed = {name: visit.parameters[name] for name in _FILTERS if name in visit.parameters}
    data = await visit.ask(
        "record_filters",
        **dict.fromkeys(("operation", "operationName"), typed.get("operation", "")),
        project=typed.get("project", "")[:LONGEST_TEXT],
        byProject="project" in typed,
    )
    operations = [data["operation"]] if data["operation"] else data["operationsNamed"]
    operations.sort(key=lambda each: -each["comparisonGroups"]["totalCount"])
    operation = next(iter(operations), None)
    project = data["project"] or next(iter(data.get("search", {}).get("projects", ())), None)
    is_gpu = any(gpus.matches(typed.get("gpu", ""), each["product"]) for each in data["gpus"])
    found = {
        "gpu": is_gpu and typed["gpu"],
        "operation": operation and address_of(operation["url"]),
        "project": project and project["slug"],
    }
    return _Filter(
        {name: found[name] or text for name, text in typed.items()},
        {
            n: f"No {_FILTERS[n]} is named {quoted(text)}"
            for n, text in typed.items()
            if not found[n]
        },
        {
            "gpus": data["gpus"],
            "operation": operation,
            "project": project,
            "others": operations[1:],
        },
    )


async def _records(
    visit: Visit, query: str, by: _Filter, *, by_publication: bool
) -> dict[str, Any]:
    order = "NEWEST_PUBLISHED" if by_publication else None
    filter = by.wanted | {"gpu": visit.gpu}
    return await visit.ask(query, filter=filter, order=order, **visit.paging(50))


async def page(visit: Visit) -> Reply:
    order, by = visit.choice("order", ("observed", "published")), await _filter(visit)
    await _records(visit, "records", by, by_publication=order == "published")
    status = 404 if by.errors else 200
    return visit.page("records", status, wanted=by.wanted, errors=by.errors, **by.context)


async def feed(visit: Visit) -> Reply:
    """It opens as the page does. Then come those published last, so that a late one is heard of."""
    by = await _filter(visit)
    if cause := ". ".join(by.errors.values()):
        raise Problem(404, cause, "The page of records links to the feed of each filter.")
    pages = [await _records(visit, "feed", by, by_publication=late) for late in (False, True)]
    records = {each["run"]["id"]: each for page in pages for each in page["records"]["nodes"]}
    return render_xml(
        visit.worker.settings,
        "records.atom",
        "application/atom+xml",
        records=list(records.values()),
        wanted=by.wanted,
        sources=credits({"pages": pages}).values(),
        **by.context,
    )
