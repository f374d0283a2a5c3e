"""The forms with which members choose members, and moderators suspend projects and people."""

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.errors import Conflict
from kernelgraph.server.pages import directory
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common.forms import Form, act_of, read_form
from kernelgraph.server.pages.common.visits import Visit
from kernelgraph.server.transport.replies import Reply

_SUSPENDING = ("suspend", "reinstate")


async def manage_project(visit: Visit) -> Reply:
    sent, slug = await read_form(visit), visit.request.path_params["name"]
    values = {key: sent.get(key, "") for key in ("act", "member", "reason")}
    act = act_of(sent, directory.PROJECT_ACTS)
    if visit.viewer is None:
        return signing_in.asking_to(visit, "moderate", values)
    payload = await visit.mutate(f"project_{act}", slug=slug, **values)
    for error in payload["userErrors"]:
        # A conflict means that it is as the form asks, as after the first click of a double click.
        if not (act in _SUSPENDING and error["code"] == Conflict.code):
            return await directory.project(visit, 422, form=Form(values, {"": error["message"]}))
    if act == "invite":
        return await directory.project(visit, invitation=payload["url"])
    return visit.redirect_after(act, paths.project(slug))


async def people(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    if not rights.allows(visit.viewer, Act.SUSPEND):
        return signing_in.asking_to(visit, "moderate", form.values if form else None)
    suspended = visit.choice("show", ["suspended"]) is not None
    await visit.ask(
        "people", name=visit.parameters.get("name"), suspended=suspended, **visit.paging()
    )
    return visit.page("people", status, form=form or Form(), done=visit.just_done(_SUSPENDING))


async def moderate_person(visit: Visit) -> Reply:
    sent = await read_form(visit)
    values = {key: sent.get(key, "") for key in ("act", "id", "reason")}
    act = act_of(sent, _SUSPENDING)
    for error in (await visit.mutate(f"person_{act}", **values))["userErrors"]:
        if error["code"] != Conflict.code or error["field"]:
            return await people(visit, 422, Form(values, {"": error["message"]}))
    return visit.redirect_after(act, "/people", name=values["id"])
