"""The page of one series, and the page that lists a project's."""

from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.rendering import base_path
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.plots import series_plots
from kernelgraph.server.transport.replies import Reply


async def series(visit: Visit) -> Reply:
    id = visit.request.path_params["id"]
    if (found := (await visit.ask("series", id=id))["series"]) is None:
        raise Problem(
            404, f"No series has the id {quoted(id)}", "A project's history lists its own."
        )
    plot = series_plots.large(found, base_path(visit.worker.settings))
    changes = [each["change"] for each in reversed(found["plot"]["stretches"]) if each["change"]]
    return visit.page("series", plot=plot, changes=changes)


async def of_project(visit: Visit) -> Reply:
    slug, given = visit.request.path_params["slug"], visit.parameters
    data = await visit.ask(
        "history",
        slug=slug,
        branch=given.get("branch"),
        gpu=visit.gpu,
        **visit.paging(50),
    )
    if data["project"] is None:
        raise Problem(404, f"No project has the slug {quoted(slug)}", "Try searching for it.")
    nodes = data["project"]["series"]["nodes"]
    return visit.page("history", rows=[(each, series_plots.small(each["plot"])) for each in nodes])
