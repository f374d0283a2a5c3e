"""The pages of a project's commits: their list, one, a branch's newest, and any two compared."""

from typing import Any
from urllib.parse import urlencode

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.errors import quoted
from kernelgraph.server.pages.common.forms import Form
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.history import deciding, projects
from kernelgraph.server.transport.replies import Reply

_VERDICTS = ("regression", "failed", "not_measured", "better", "ok", "no_match")
_SIDES = ("base", "head")
_UNMEASURED = "No commit of this project was measured at"


async def listing(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    slug = visit.request.path_params["slug"]
    if visit.request.method == "POST" and form is None:
        return await deciding.submit(visit, "choose", paths.commits(slug), listing, slug=slug)
    await projects.ask(visit, "commits", branch=visit.parameters.get("branch"), **visit.paging())
    return visit.page("commits", status, **deciding.context(visit, slug, form))


async def commit(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    revision, shown = visit.request.path_params["revision"], visit.choice("show", ["runs"])
    project = await projects.ask(visit, "commit", revision=revision)
    if (head := project["commit"]) is None:
        advice = "Give a tag, a branch, or 7 to 40 digits of a hash."
        raise Problem(404, f"{_UNMEASURED} {quoted(revision)}", advice)
    context = deciding.context(visit, project["slug"], form) | {"it": head}
    if head["previous"] and not shown:
        await _compare(visit, head["previous"], head, with_steps=True)
    else:
        await projects.ask(visit, "commit_runs", head=head["sha"], **visit.paging())
    return visit.page("commit", status, **context)


async def accept(visit: Visit) -> Reply:
    slug, revision = (visit.request.path_params[name] for name in ("slug", "revision"))
    path = paths.commit(slug, revision)
    return await deciding.submit(visit, "accept", path, commit, slug=slug, commit=revision)


async def branch(visit: Visit) -> Reply:
    name = visit.request.path_params["name"]
    project = await projects.ask(visit, "commit", revision=_of_branch(name))
    if (head := project["commit"]) is None:
        advice = "A branch has a page once results have been imported for one of its commits."
        raise Problem(404, f"{_UNMEASURED} the branch {quoted(name)}", advice)
    main = project["mainBranch"] or name
    base = (await projects.ask(visit, "commit", revision=_of_branch(main)))["commit"]
    if name == main or base is None:
        return visit.redirect(f"{paths.commits(project['slug'])}?{urlencode({'branch': name})}")
    await _compare(visit, base, head)
    return visit.page("branch", typed={"base": main, "head": name})


def _of_branch(name: str) -> str:
    """A tag may have the same name."""
    return f"refs/heads/{name}"


async def choose_sides(visit: Visit) -> Reply:
    """A form can only send parameters, so this leads on to the comparison's own address."""
    base, head = (visit.parameters.get(side, "") for side in _SIDES)
    if base and head:
        return visit.redirect(paths.comparison(visit.request.path_params["slug"], base, head))
    await projects.ask(visit, "commit", revision="")
    return visit.page("comparison", typed={"base": base, "head": head}, errors={})


async def comparison(visit: Visit) -> Reply:
    base, _, head = visit.request.path_params["sides"].partition("...")
    typed, found, errors = {"base": base, "head": head}, {}, {}
    for side, revision in typed.items():
        project = await projects.ask(visit, "commit", soft="commit", revision=revision)
        found[side], cause = project["commit"], visit.soft_errors.pop("commit", None)
        if found[side] is None:
            missing = f"{_UNMEASURED} {quoted(revision)}" if revision else "Give this side too"
            errors[side] = cause or missing
    if not errors:
        await _compare(visit, found["base"], found["head"])
    return visit.page("comparison", 404 if errors else 200, typed=typed, errors=errors)


async def _compare(
    visit: Visit, base: dict[str, Any], head: dict[str, Any], *, with_steps: bool = False
) -> None:
    verdict = visit.choice("verdict", _VERDICTS)
    await projects.ask(
        visit,
        "comparison",
        base=base["sha"],
        head=head["sha"],
        withSteps=with_steps,
        verdict=verdict and verdict.upper(),
        **visit.paging(),
    )
