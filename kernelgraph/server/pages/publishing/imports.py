"""The list of imports, an import's page, and its forms to undo and reinstate."""

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.errors import Conflict, Forbidden, quoted
from kernelgraph.catalog.publishing.imports import Import, ImportState
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common.forms import Form, read_form
from kernelgraph.server.pages.common.rendering import base_path
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply

_REFRESH_SECONDS = 3


async def newest(visit: Visit) -> Reply:
    await visit.ask("imports", project=visit.parameters.get("project"), **visit.paging())
    return visit.page("imports")


async def _named(visit: Visit) -> Import:
    id = visit.request.path_params["id"]
    if (record := await imports.named(await visit.context(), id)) is None:
        raise Problem(404, f"No import has the id {quoted(id)}", "It may be on another server.")
    return record


async def page(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    record, stays = await _named(visit), visit.choice("refresh", ["off"]) or form
    is_own = visit.is_personal = rights.allows(visit.viewer, Act.UNDO_IMPORT, record)
    found = (await visit.ask("import", id=record.id, own=is_own, **visit.paging()))["import"]
    refreshes = found["state"] == ImportState.RUNNING.name and not stays
    reply = visit.page(
        "import",
        status,
        it=found,
        form=form or Form(),
        done=visit.just_done(("publish", "repeat", "undo", "reinstate")),
        refreshes=refreshes,
        may_undo=is_own,
        may_reinstate=rights.allows(visit.viewer, Act.REINSTATE_IMPORT, record),
    )
    if refreshes:
        address = base_path(visit.worker.settings) + visit.here
        reply.headers["refresh"] = f"{_REFRESH_SECONDS}; url={address}"
    return reply


async def moderate(visit: Visit) -> Reply:
    act = visit.request.url.path.rpartition("/")[2]
    values = {"reason": (await read_form(visit)).get("reason", "")}
    id = (await _named(visit)).id
    if visit.viewer is None:
        return signing_in.asking_to(visit, "publish", values)
    payload = await visit.mutate(f"import_{act}", id=id, reason=values["reason"])
    for error in payload["userErrors"]:
        if error["code"] != Conflict.code or not await _is_done(visit, act, values["reason"]):
            status = 403 if error["code"] == Forbidden.code else 422
            return await page(visit, status, Form.refused(values, [error]))
    return visit.redirect_after(act, f"/imports/{id}")


async def _is_done(visit: Visit, act: str, reason: str) -> bool:
    """A double click sends a form twice, and the second finds just what it asks for."""
    record = await _named(visit)
    is_as_asked = (record.retraction is not None) == (act == "undo")
    return is_as_asked and any(each.reason == reason.strip() for each in record.moderation[-1:])
