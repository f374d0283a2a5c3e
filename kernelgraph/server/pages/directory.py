"""The pages of projects, GPUs and sources."""

from typing import Any

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.errors import quoted
from kernelgraph.catalog.hardware import gpus as catalog_gpus
from kernelgraph.server.pages.common.forms import Form
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply

_PROJECT_ORDERS = {
    "leads": "MOST_LEADS",
    "contested": "MOST_CONTESTED_LEADS",
    "runs": "MOST_RUNS",
    "name": "NAME",
}
PROJECT_ACTS = ("invite", "remove", "suspend", "reinstate")
_SHOWN = ("leads", "behind", "kernels", "runs")


async def projects(visit: Visit) -> Reply:
    order = visit.choice("order", _PROJECT_ORDERS) or "leads"
    with_history = visit.choice("show", ["history"]) is not None
    paging = visit.paging(25 if with_history else 50)
    await visit.ask("projects", order=_PROJECT_ORDERS[order], withHistory=with_history, **paging)
    return visit.page("projects", order=order)


async def project(
    visit: Visit, status: int = 200, form: Form | None = None, invitation: str | None = None
) -> Reply:
    slug, chosen = visit.request.path_params["name"], visit.choice("show", _SHOWN)
    shown = chosen or "leads"
    if (found := await _project(visit, slug, shown)) is None:
        raise Problem(404, f"No project has the slug {quoted(slug)}", "Try searching for it.")
    if not (chosen or found["leadCount"]):
        await _project(visit, slug, shown := "runs" if found["suspension"] else "behind")
    return visit.page(
        "project",
        status,
        shown=shown,
        manages=rights.allows(visit.viewer, Act.MANAGE_MEMBERS, OfProject("The project", slug)),
        form=form or Form(),
        invitation=invitation,
        done=visit.just_done(PROJECT_ACTS),
    )


async def _project(visit: Visit, slug: str, shown: str) -> Any:
    part = {"ledBy": slug} if shown == "leads" else {"project": slug, "notLedBy": slug}
    data = await visit.ask(
        "project",
        name=slug,
        gpu=visit.gpu,
        filter=part | {"gpu": visit.gpu},
        leading=shown in ("leads", "kernels"),
        groups=shown in ("leads", "behind"),
        kernels=shown == "kernels",
        runs=shown == "runs",
        **visit.paging(),
    )
    return data["project"]


async def gpus(visit: Visit) -> Reply:
    await visit.ask("gpus")
    return visit.page("gpus")


async def gpu(visit: Visit) -> Reply:
    name = visit.request.path_params["name"]
    try:
        return await _one(visit, "gpu", "No run is on a GPU named", page_size=10)
    except Problem:
        # `/gpus/` is the page of a GPU with an empty name, but only if there is one.
        if not name:
            return visit.redirect("/gpus")
        every = (await visit.ask("gpus"))["gpus"]
        fitting = [each for each in every if catalog_gpus.matches(name, each["product"])]
        if len(fitting) < 2:
            raise
        return visit.page("gpus", gpus=fitting, asked=name)


async def sources(visit: Visit) -> Reply:
    await visit.ask("sources")
    return visit.page("sources")


async def source(visit: Visit) -> Reply:
    return await _one(visit, "source", "No source has the slug")


async def _one(visit: Visit, noun: str, missing: str, page_size: int | None = None) -> Reply:
    """The query, its root field and the template all have the noun's name."""
    name = visit.request.path_params["name"]
    if (await visit.ask(noun, name=name, **visit.paging(page_size)))[noun] is None:
        raise Problem(404, f"{missing} {quoted(name)}", "Try searching for it.")
    return visit.page(noun)
