"""The front page, the search, and the table of every page's route."""

from functools import partial
from typing import Any
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.finding.search.parsing import has_filter
from kernelgraph.catalog.history.commits import SHA_PREFIX
from kernelgraph.server.pages import directory, reports
from kernelgraph.server.pages.access import account, contests, managing, signing_in
from kernelgraph.server.pages.access.code_flow import CALLBACK
from kernelgraph.server.pages.access.github import GITHUB_CALLBACK
from kernelgraph.server.pages.common.visits import Problem, Visit, page_route
from kernelgraph.server.pages.history import commits, series
from kernelgraph.server.pages.publishing import imports, sending
from kernelgraph.server.pages.ranking import badges, boards, comparisons, records, versus
from kernelgraph.server.pages.runs import implementations, operation, operations, runs
from kernelgraph.server.transport.replies import Reply


async def home(visit: Visit) -> Reply:
    await visit.ask("home")
    return visit.page("home")


async def search(visit: Visit) -> Reply:
    text = visit.parameters.get("q", "")
    if reply := await _by_id(visit, text):
        return reply
    # With an operation chosen there is nothing to gather its groups under.
    is_flat = has_filter(text, "operation")
    await visit.ask("search", text=text, flat=is_flat, **visit.paging(25 if is_flat else 10))
    return visit.page("search", flat=is_flat)


async def _by_id(visit: Visit, text: str) -> Reply | None:
    """Fewer digits than an id has may begin a commit's hash, or else be a word to search for."""
    id = runs.id_in(text) or ""
    if not (id or SHA_PREFIX.fullmatch(text.lower())):
        return None
    found = await visit.ask("by_id", id=id, isId=bool(id), digits=text)
    kind = next((kind for kind, record in found.items() if record), "runs")
    if kind != "commits":
        return visit.redirect(f"/{kind}/{id}") if id else None
    first, *others = found["commits"]
    path = paths.commit(first["project"]["slug"], first["sha"])
    return visit.page("commits_found") if others else visit.redirect(path)


async def not_found(request: Request, error: Exception) -> Any:
    async def view(visit: Visit) -> Reply:
        raise Problem(404, "There is no page here", "Try a search, or start from the front page.")

    return await page_route(view)(request)


async def wrong_method(request: Request, error: Exception) -> Any:
    """A refused form leaves its own address in the browser, which people then open or share."""
    assert isinstance(error, HTTPException)
    if request.method != "GET":
        return PlainTextResponse(error.detail, error.status_code, error.headers)
    page, query = request.scope["path"].rpartition("/")[0], request.url.query
    return Visit(request).redirect((quote(page, safe="/:") or "/") + (f"?{query}" if query else ""))


ROUTES = [
    Route("/", page_route(home)),
    Route("/search", page_route(search, "q")),
    Route("/runs/{id}.json", page_route(runs.run_json)),
    Route("/runs/{id}", page_route(runs.run)),
    Route("/runs/{id}/attest", page_route(runs.submit), methods=["POST"]),
    Route("/runs/{id}/report", page_route(runs.submit), methods=["POST"]),
    Route("/runs/{id}/hide", page_route(runs.hide), methods=["POST"]),
    Route("/groups/{id}", page_route(boards.group, f"{boards.FILTERS} around value")),
    Route("/compare", page_route(comparisons.compare, "run")),
    Route("/versus", page_route(versus.page, versus.PARAMETERS)),
    Route("/versus.md", page_route(versus.markdown, versus.PARAMETERS)),
    Route("/versus.svg", page_route(versus.svg, versus.PARAMETERS)),
    Route("/operations", page_route(operations.operations, "family tag gpu measured")),
    Route("/operations/{slug}", page_route(operation.page, "gpu axis order")),
    Route("/models", page_route(operations.models, "name gpu order")),
    Route("/models/{slug:path}", page_route(operations.model, "gpu")),
    Route("/projects", page_route(directory.projects, "order show")),
    Route("/projects/{name}", page_route(directory.project, "gpu show remove suspend reinstate")),
    Route("/implementations/{name}", page_route(implementations.implementation)),
    Route("/gpus", page_route(directory.gpus)),
    Route("/gpus/{name:path}", page_route(directory.gpu)),
    Route("/sources", page_route(directory.sources)),
    Route("/sources/{name}", page_route(directory.source)),
    Route("/records", page_route(records.page, "gpu operation project order")),
    Route("/records.atom", page_route(records.feed, "gpu operation project order")),
    Route("/badges/projects/{slug}.svg", page_route(badges.project, "group")),
    Route("/badges/runs/{id}.svg", page_route(badges.run)),
    Route("/series/{id}", page_route(series.page)),
    Route("/series/{id}/accept", page_route(series.accept), methods=["POST"]),
    Route("/projects/{slug}/history", page_route(series.of_project, "branch gpu name show")),
    Route(
        "/projects/{slug}/commits",
        page_route(commits.listing, "branch choose"),
        methods=["GET", "POST"],
    ),
    Route(
        "/projects/{slug}/commits/{revision}/accept", page_route(commits.accept), methods=["POST"]
    ),
    Route(
        "/projects/{slug}/commits/{revision:path}",
        page_route(commits.commit, "verdict show accept"),
    ),
    Route("/projects/{slug}/branches/{name:path}", page_route(commits.branch, "verdict")),
    Route("/projects/{slug}/compare", page_route(commits.choose_sides, "base head")),
    Route("/projects/{slug}/compare/{sides:path}", page_route(commits.comparison, "verdict")),
    Route("/standings", page_route(boards.standings, f"{boards.FILTERS} group")),
    Route(sending.PATH, page_route(sending.page), methods=["GET", "POST"]),
    Route("/imports", page_route(imports.newest, "project")),
    Route("/imports/{id}", page_route(imports.page)),
    Route("/imports/{id}/undo", page_route(imports.moderate), methods=["POST"]),
    Route("/imports/{id}/reinstate", page_route(imports.moderate), methods=["POST"]),
    Route("/contests", page_route(contests.listing)),
    Route("/contests/new", page_route(contests.new)),
    Route("/contests/new/create", page_route(contests.create), methods=["POST"]),
    Route("/contests/{slug}", page_route(contests.page)),
    Route("/contests/{slug}/edit", page_route(contests.edit), methods=["POST"]),
    Route("/account", page_route(account.page)),
    Route("/account/create", page_route(account.create_project), methods=["POST"]),
    Route("/account/token", page_route(account.make_token), methods=["POST"]),
    Route("/account/revoke", page_route(account.revoke_token), methods=["POST"]),
    Route("/join", page_route(account.invitation)),
    Route("/join/accept", page_route(account.accept), methods=["POST"]),
    Route("/projects/{name}/manage", page_route(managing.manage_project), methods=["POST"]),
    Route("/people", page_route(managing.people)),
    Route("/people/moderate", page_route(managing.moderate_person), methods=["POST"]),
    Route("/reports", page_route(reports.reports)),
    Route("/reports/moderate", page_route(reports.moderate), methods=["POST"]),
    Route("/sign-in", page_route(signing_in.sign_in), methods=["GET", "POST"]),
    Route("/sign-in/issuer", page_route(partial(signing_in.leave_for, "issuer"))),
    Route(CALLBACK, page_route(partial(signing_in.back_from, "issuer"))),
    Route("/sign-in/github", page_route(partial(signing_in.leave_for, "github"))),
    Route(GITHUB_CALLBACK, page_route(partial(signing_in.back_from, "github"))),
    Route("/sign-out", page_route(signing_in.sign_out), methods=["POST"]),
]
