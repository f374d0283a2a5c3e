"""The moderators' page of reports."""

from typing import NamedTuple

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.errors import Conflict, quoted
from kernelgraph.catalog.review.reports import ReportState
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common.forms import Form, act_of, read_form
from kernelgraph.server.pages.common.refusals import plainly
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply


class _Button(NamedTuple):
    outcome: str  # The API has this word for what becomes of the run or the report.
    done: str
    closes: bool = False


_BUTTONS = {
    "retract": _Button("RETRACTED", "The run is retracted."),
    "reinstate": _Button("REINSTATED", "The run is reinstated."),
    "resolve": _Button("RESOLVED", "The report is closed as resolved.", closes=True),
    "dismiss": _Button("DISMISSED", "The report is dismissed.", closes=True),
}


def _place(visit: Visit) -> dict[str, str]:
    """The list that is shown, and the page of it."""
    return {k: text for k, text in visit.parameters.items() if k in ("state", "after", "before")}


def _state(visit: Visit) -> str:
    state = visit.parameters.get("state", "open")
    if state.upper() not in ReportState.__members__:
        advice = "A report is open, resolved or dismissed."
        raise Problem(400, f"No report has the state {quoted(state)}", advice)
    return state.upper()


async def reports(visit: Visit, status: int = 200, form: Form | None = None) -> Reply:
    if not rights.allows(visit.viewer, Act.HANDLE_REPORTS):
        return signing_in.asking_to(visit, "moderate", form.values if form else None)
    state = _state(visit)
    await visit.ask("reports", state=state, **visit.paging())
    done = visit.just_done(_BUTTONS)
    return visit.page(
        "reports",
        status,
        form=form or Form(),
        done=done and _BUTTONS[done].done,
        state=state,
        place=_place(visit),
    )


async def moderate(visit: Visit) -> Reply:
    sent = await read_form(visit)
    values = {key: sent.get(key, "") for key in ("act", "report", "run", "reason")}
    act, reason = act_of(sent, _BUTTONS), values["reason"]
    button = _BUTTONS[act]
    if button.closes:
        payload = await visit.mutate(
            "close", id=values["report"], state=button.outcome, note=reason
        )
    else:
        payload = await visit.mutate(act, id=values["run"], reason=reason)
    for error in payload["userErrors"]:
        if error["code"] != Conflict.code or not await _is_done(visit, button, values):
            cause = plainly(error["message"], "note", "Reason")
            return await reports(visit, 422, Form(values, {"": cause}))
    return visit.redirect_after(act, "/reports", **_place(visit))


async def _is_done(visit: Visit, button: _Button, values: dict[str, str]) -> bool:
    """A double click sends a form twice, and the second finds just what it asks for."""
    found = await visit.ask(
        "moderated", run=values["run"], report=values["report"], closing=button.closes
    )
    asked = (button.outcome, values["reason"].strip())
    if button.closes:
        return bool(report := found["node"]) and (report["state"], report["note"] or "") == asked
    return any((act["action"], act["reason"]) == asked for act in found["run"]["moderation"][-1:])
