"""The page of one series, and the page that lists a project's."""

from typing import Any

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.forms import Form, refuse_other_sites
from kernelgraph.server.pages.common.rendering import base_path
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.history import deciding, projects
from kernelgraph.server.pages.plots import series_plots
from kernelgraph.server.transport.replies import Reply


async def _named(visit: Visit) -> dict[str, Any]:
    id = visit.request.path_params["id"]
    found: dict[str, Any] | None = (await visit.ask("series", id=id))["series"]
    if found is None:
        advice = "A project's history lists its own."
        raise Problem(404, f"No series has the id {quoted(id)}", advice)
    return found


async def page(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    found = await _named(visit)
    return visit.page(
        "series",
        status,
        plot=series_plots.large(found, base_path(visit.worker.settings)),
        changes=[each["change"] for each in reversed(found["plot"]["stretches"]) if each["change"]],
        **deciding.context(visit, found["project"]["slug"], form),
    )


async def accept(visit: Visit) -> Reply:
    refuse_other_sites(visit)
    found = await _named(visit)
    id, slug = found["id"], found["project"]["slug"]
    return await deciding.submit(visit, "accept", f"/series/{id}", page, slug=slug, cases=id)


async def of_project(visit: Visit) -> Reply:
    worst = visit.choice("show", ["regressions"]) is not None
    found = await projects.ask(
        visit,
        "history",
        branch=visit.parameters.get("branch"),
        gpu=visit.gpu,
        name=visit.parameters.get("name"),
        worst=worst,
        **visit.paging(),
    )
    nodes = [] if worst else found["series"]["nodes"]
    return visit.page(
        "history",
        rows=[(each, series_plots.small(each["plot"])) for each in nodes],
        **deciding.context(visit, found["slug"], None),
    )
