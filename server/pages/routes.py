"""The pages that only show things, and the table of every page's route."""

from itertools import groupby
from typing import Any

from starlette.requests import Request
from starlette.routing import Route

from catalog.errors import quoted
from server.code_flow import CALLBACK
from server.pages import history, plots, reports, runs, signing_in
from server.pages.visits import Problem, Visit, page_route
from server.transport.replies import Reply


async def home(visit: Visit) -> Reply:
    await visit.ask("home")
    return visit.page("home")


async def search(visit: Visit) -> Reply:
    text = visit.parameters.get("q", "")
    if runs.RUN_ID.fullmatch(text.lower()):
        return visit.redirect(f"/runs/{text.lower()}")
    await visit.ask("search", text=text, **visit.paging())
    return visit.page("search")


def _standings_filter(given: dict[str, str]) -> dict[str, Any]:
    day = given.get("asOf")
    by = {
        "bestPerProject": "bestPerProject" in given,
        "asOf": f"{day}T23:59:59.999Z" if day and len(day) == 10 else day,
        "sourceAvailable": "sourceAvailable" in given,
        **{
            name: given.get(name)
            for name in ("minimumEvidence", "license", "source", "publishedBefore")
        },
    }
    return {name: value for name, value in by.items() if value}


async def standings(visit: Visit) -> Reply:
    given = visit.parameters
    ids = [id.strip() for id in visit.request.query_params.getlist("group") if id.strip()]
    if not ids:
        advice = "Name the groups in the address, as in /standings?group=ID&group=ID."
        raise Problem(400, "Standings need groups", advice)
    by = _standings_filter(given)
    await visit.ask("standings", groups=ids, by=by, **visit.paging(100))
    return visit.page("standings", by=by, ids=ids)


async def group(visit: Visit) -> Reply:
    given, id = visit.parameters, visit.request.path_params["id"]
    by = _standings_filter(given)
    data = await visit.ask(
        "group",
        soft="placement",
        id=id,
        by=by,
        filtered=bool(by),
        **visit.paging(),
        around=None if given.keys() & {"after", "before"} else given.get("around"),
        value=given.get("value", ""),
        placing="value" in given,
    )
    if (found := data["comparisonGroup"]) is None:
        advice = (
            "A group is found by its id or its comparison key. Each run's page links to its own."
        )
        raise Problem(404, f"No comparison group has the id {quoted(id)}", advice)
    drawn = [plots.record_history(found, data["records"]), plots.spread(found)]
    return visit.page("group", group=found, filtered=bool(by), plots=list(filter(None, drawn)))


async def compare(visit: Visit) -> Reply:
    ids = [id.strip() for id in visit.request.query_params.getlist("run") if id.strip()]
    if len(ids) < 2:
        return visit.page("compare", compare=None, ids=ids)
    if (await visit.ask("compare", runs=ids))["compare"] is None:
        listed = ", ".join(map(quoted, ids))
        raise Problem(404, "One of these runs is not here", f"Check each of {listed}.")
    return visit.page("compare", ids=ids)


async def operation(visit: Visit) -> Reply:
    given, slug = visit.parameters, visit.request.path_params["slug"]
    data = await visit.ask("operation", id=slug, gpu=given.get("gpu"), **visit.paging(100))
    if data["operation"] is None:
        raise Problem(404, f"No operation is named {quoted(slug)}", "Try searching for it.")
    groups = data["operation"]["comparisonGroups"]["nodes"]
    axes = plots.varying_axes(groups)
    axis = given["axis"] if given.get("axis") in axes else next(iter(axes), None)
    groups = sorted(groups, key=lambda each: (_gpu(each), _shape(each, axis)))
    return visit.page(
        "operation",
        axes=axes,
        axis=axis,
        plots=plots.best_by_axis(groups, axis) if axis else [],
        by_gpu=[(gpu, list(found)) for gpu, found in groupby(groups, _gpu)],
    )


def _gpu(group: dict[str, Any]) -> str:
    product: str = group["environment"]["hardware"]["product"]
    return product


def _shape(group: dict[str, Any], axis: str | None) -> tuple[object, ...]:
    """Sorts whole numbers by size, and the plotted axis before the others."""
    pairs = sorted(group["workload"]["parameters"], key=lambda each: each["key"] != axis)
    return group["metric"], [each["value"].zfill(16) for each in pairs]


async def not_found(request: Request, error: Exception) -> Any:
    async def view(visit: Visit) -> Reply:
        raise Problem(404, "There is no page here", "Try a search, or start from the front page.")

    return await page_route(view)(request)


ROUTES = [
    Route("/", page_route(home)),
    Route("/search", page_route(search)),
    Route("/runs/{id}.json", page_route(runs.run_json)),
    Route("/runs/{id}", page_route(runs.run)),
    Route("/runs/{id}/attest", page_route(runs.submit), methods=["POST"]),
    Route("/runs/{id}/report", page_route(runs.submit), methods=["POST"]),
    Route("/runs/{id}/hide", page_route(runs.hide), methods=["POST"]),
    Route("/groups/{id}", page_route(group)),
    Route("/compare", page_route(compare)),
    Route("/operations/{slug}", page_route(operation)),
    Route("/series/{id}", page_route(history.series)),
    Route("/projects/{slug}/history", page_route(history.of_project)),
    Route("/standings", page_route(standings)),
    Route("/reports", page_route(reports.reports)),
    Route("/reports/moderate", page_route(reports.moderate), methods=["POST"]),
    Route("/sign-in", page_route(signing_in.sign_in), methods=["GET", "POST"]),
    Route("/sign-in/issuer", page_route(signing_in.to_issuer)),
    Route(CALLBACK, page_route(signing_in.from_issuer)),
    Route("/sign-out", page_route(signing_in.sign_out), methods=["POST"]),
]
