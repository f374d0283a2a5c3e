"""A run's page, and its forms."""

import re
from typing import Any
from urllib.parse import unquote

import orjson

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Conflict, Forbidden, Unauthenticated, quoted
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common.forms import Form, read_form
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply

RUN_ID = re.compile(r"(sha256:)?[0-9a-f]{12,64}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FORM_FIELDS = {
    "attest": ("type", "body", "observed", "environmentSummary", "evidenceUrl"),
    "report": ("reason", "detail", "evidenceUrl", "contact"),
}
_REQUIRED_TEXT = ("body", "detail")


def id_in(text: str) -> str | None:
    """A run's id, from the id itself or from the address of the run's page."""
    id = unquote(re.sub(r"^.*/runs/|(\.json)?/?([?#].*)?$", "", text[:2000].lower()))
    return id if RUN_ID.fullmatch(id) else None


async def _ask_for_run(visit: Visit, query_name: str, **variables: Any) -> dict[str, Any]:
    id = visit.request.path_params["id"]
    advice = (
        "A run is found by its digest, by the first 12 or more hex digits of that, or by its "
        "KernelIndex UUID. It may not have been imported here. A commit's hash is found only "
        "if that commit was measured."
    )
    found: dict[str, Any] | None = None
    if RUN_ID.fullmatch(id.lower()):
        found = (await visit.ask(query_name, id=id, **variables))["run"]
    if found is None:
        raise Problem(404, f"No run has the id {quoted(id)}", advice)
    return found


async def run(visit: Visit, status: int = 200, **forms: Form) -> Reply:
    await _ask_for_run(visit, "run", **visit.paging(20))
    return visit.page(
        "run",
        status,
        done=visit.just_done(("attest", "report", "hide")),
        attests=visit.viewer is None or rights.allows(visit.viewer, Act.ATTEST),
        **{"attest": Form(), "report": Form(), "hide": Form(), **forms},
    )


async def run_json(visit: Visit) -> Reply:
    found = await _ask_for_run(visit, "manifest")
    return Reply(orjson.dumps(found["manifest"], option=orjson.OPT_INDENT_2))


async def submit(visit: Visit) -> Reply:
    name, sent = visit.request.url.path.rpartition("/")[2], await read_form(visit)
    values = {key: sent.get(key, "") for key in _FORM_FIELDS[name]}
    given = {key: value for key, value in values.items() if value or key in _REQUIRED_TEXT}
    id = (await _ask_for_run(visit, "manifest"))["id"]
    token = sent.get("token", "").strip() or None
    given["run"] = id
    if shown_at := sent.get("shownAt"):
        given["idempotencyKey"] = _idempotency_key(given, shown_at)
    payload = await visit.mutate(name, token=token, input=given)
    if not (errors := payload["userErrors"]):
        return visit.redirect_after(name, f"/runs/{id}")
    form = Form.refused(values, errors)
    if errors[0]["code"] in (Unauthenticated.code, Forbidden.code):
        # A form without a field for a token was shown to someone who was signed in then.
        if visit.viewer or "token" not in sent:
            return signing_in.asking_to(visit, "attest", sent)
        tried = token or not visit.caller.is_anonymous
        form.errors = {"token": errors[0]["message"] if tried else "Attesting needs a token"}
    return await run(visit, 422, **{name: form})


async def hide(visit: Visit) -> Reply:
    sent = await read_form(visit)
    values = {key: sent.get(key, "") for key in ("attestation", "reason")}
    id = (await _ask_for_run(visit, "manifest"))["id"]
    payload = await visit.mutate("hide", id=values["attestation"], reason=values["reason"])
    errors = payload["userErrors"]
    if errors and visit.viewer is None:
        return signing_in.asking_to(visit, "attest", values)
    # A conflict means that it is hidden already, as after the first click of a double click.
    if errors and errors[0]["code"] != Conflict.code:
        return await run(visit, 422, hide=Form(values, {"": errors[0]["message"]}))
    return visit.redirect_after("hide", f"/runs/{id}")


def _idempotency_key(given: dict[str, str], shown_at: str) -> str:
    """A double click sends the same words from the same showing of the page."""
    return digest_of_text(repr((shown_at, sorted(given.items()))))
