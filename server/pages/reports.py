"""The moderators' page of open reports."""

from resolvers.common import rights
from resolvers.common.rights import Act
from server.pages import signing_in
from server.pages.forms import Form, read_form
from server.pages.visits import Problem, Visit
from server.transport.replies import Reply

_DONE = {
    "retract": "The run is retracted.",
    "reinstate": "The run is reinstated.",
    "resolve": "The report is closed as resolved.",
    "dismiss": "The report is dismissed.",
}
_CLOSED_AS = {"resolve": "RESOLVED", "dismiss": "DISMISSED"}


async def reports(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    if not rights.allows(visit.viewer, Act.HANDLE_REPORTS):
        return signing_in.asking_to(visit, 403 if visit.viewer else 401)
    await visit.ask("reports", **visit.paging())
    done = visit.just_done(_DONE)
    return visit.page("reports", status, form=form or Form(), done=done and _DONE[done])


async def moderate(visit: Visit) -> Reply:
    sent = await read_form(visit)
    values = {key: sent.get(key, "") for key in ("act", "report", "run", "reason")}
    act, reason = values["act"], values["reason"]
    if act in _CLOSED_AS:
        answer = await visit.ask("close", id=values["report"], state=_CLOSED_AS[act], note=reason)
    elif act in _DONE:
        answer = await visit.ask(act, id=values["run"], reason=reason)
    else:
        raise Problem(
            400, "That form cannot be read", f"Its act must be one of {', '.join(_DONE)}."
        )
    [payload] = answer.values()
    place = {key: text for key, text in visit.parameters.items() if key in ("after", "before")}
    if errors := payload["userErrors"]:
        return await reports(visit, 422, Form(values, {"": errors[0]["message"]}))
    return visit.redirect_after(act, "/reports", **place)
