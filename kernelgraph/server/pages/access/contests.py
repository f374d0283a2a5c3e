"""The pages of contests."""

import shlex
from datetime import timedelta
from typing import Any

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.common.times import now, parse_instant
from kernelgraph.catalog.common.words import counted
from kernelgraph.resolvers.ranking.overall import MOST_GROUPS
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common import parameters
from kernelgraph.server.pages.common.forms import Form, read_form
from kernelgraph.server.pages.common.rendering import gpu_and_shape
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply

_TIMES = ("opensAt", "closesAt")
_FIELDS = ("title", "slug", "description", "groups", *_TIMES)
_MOST_PAGES_OF_RUNS = 20
# Under a manifest's names, `--software` would take these for libraries, and begin another group.
_IN_FLAG = {"cudaToolkit": "cuda", "operatingSystem": "os"}
_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


async def listing(visit: Visit) -> Reply:
    await visit.ask("contests", **visit.paging())
    return visit.page("contests", time_until=time_until)


async def page(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    slug = visit.request.path_params["slug"]
    if (found := (await visit.ask("contest", slug=slug, **visit.paging(25)))["contest"]) is None:
        raise Problem(404, f"No contest has the slug {quoted(slug)}", "See the list of contests.")
    flags = _shared_flags(found["groups"])
    stored = {"title": found["title"], "description": found["description"] or ""}
    return visit.page(
        "contest",
        status,
        time_until=time_until,
        flags=flags,
        options=shlex.join(word for name, value in flags.items() for word in (f"--{name}", value)),
        form=form or Form(stored),
        done=visit.just_done(("create", "edit")),
    )


def time_until(instant: str) -> str:
    """In its two largest units, such as `3 days and 4 hours`."""
    left, parts = parse_instant(instant) - now(), list[str]()
    for unit, length in _UNITS.items():
        count, left = divmod(max(left, timedelta(0)), length)
        if count or parts:
            parts.append(counted(count, unit) if count else "")
    return " and ".join(filter(None, parts[:2])) or "under a minute"


def _shared_flags(groups: list[dict[str, Any]]) -> dict[str, str]:
    """The flags of an import that all of these groups agree on."""
    each = [
        {
            "gpu": group["environment"]["hardware"]["product"],
            "operation": ((group["workload"] or {}).get("operation") or {}).get("slug", ""),
            "harness": group["protocol"]["harness"]["name"],
            "software": ",".join(
                f"{_IN_FLAG.get(each['key'], each['key'])}={each['value']}"
                for each in group["environment"]["software"]
            ),
        }
        for group in groups
    ]
    return {
        name: value
        for name, value in (each[0] if each else {}).items()
        if value not in ("", "unspecified", "unknown") and all(e[name] == value for e in each)
    }


async def new(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    if not rights.allows(visit.viewer, Act.MANAGE_CONTESTS):
        return signing_in.asking_to(visit, "moderate", form.values if form else None)
    if form is None:
        groups = visit.request.query_params.getlist("group") or await _groups_of_import(visit)
        form = Form({"groups": "\n".join(groups)})
    return visit.page("contest_form", status, form=form, explore=None)


async def _groups_of_import(visit: Visit) -> list[str]:
    if (id := visit.parameters.get("import")) is None:
        return []
    run_in, after = dict[str, Any](), None  # one run of each group
    for _ in range(_MOST_PAGES_OF_RUNS):
        if (found := (await visit.ask("import_groups", id=id, after=after))["import"]) is None:
            raise Problem(404, f"No import has the id {quoted(id)}", "See the list of imports.")
        run_in |= {run["comparisonGroup"]["id"]: run for run in found["runs"]["nodes"]}
        if len(run_in) > MOST_GROUPS:
            break
        if not found["runs"]["pageInfo"]["hasNextPage"]:
            return sorted(run_in, key=lambda group: gpu_and_shape(run_in[group]))
        after = found["runs"]["pageInfo"]["endCursor"]
    advice = f"A contest has up to {MOST_GROUPS} groups. Name them on the page for a new contest."
    raise Problem(400, "This import is too large to make a contest of", advice)


async def create(visit: Visit) -> Reply:
    form = _checked(await read_form(visit))
    if not form.values["closesAt"]:
        form.errors["closesAt"] = "A contest needs a time at which it closes"
    if form.errors:
        return await new(visit, 422, form)
    given: dict[str, Any] = {name: text for name, text in form.values.items() if text}
    given |= {
        "title": form.values["title"],
        "slug": form.values["slug"] or slugify(form.values["title"], limit=64),
        "groups": parameters.group_ids(form.values["groups"]),
    }
    if errors := (await visit.mutate("contest_create", input=given))["userErrors"]:
        return await new(visit, 422, Form.refused(form.values, errors))
    return visit.redirect_after("create", paths.contest(given["slug"]))


async def edit(visit: Visit) -> Reply:
    form, slug = _checked(await read_form(visit)), visit.request.path_params["slug"]
    if not rights.allows(visit.viewer, Act.MANAGE_CONTESTS):
        return signing_in.asking_to(visit, "moderate", form.values)
    if not form.errors:
        given = form.values | {"slug": slug, "closesAt": form.values["closesAt"] or None}
        errors = (await visit.mutate("contest_update", **given))["userErrors"]
        form = Form.refused(form.values, errors)
    if form.errors:
        return await page(visit, 422, form)
    return visit.redirect_after("edit", paths.contest(slug))


def _checked(sent: dict[str, str]) -> Form:
    """The API would refuse the whole request for a time that it cannot read."""
    form = Form({name: sent.get(name, "").strip() for name in _FIELDS})
    for name in filter(form.values.get, _TIMES):
        try:
            parse_instant(form.values[name])
        except Invalid as error:
            form.errors[name] = str(error)
    return form
