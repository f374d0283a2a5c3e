"""The pages, and the two forms of a run's page."""

import re
import secrets
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any
from urllib.parse import parse_qsl, urlencode

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Route

from catalog.errors import quoted
from server.pages import plots
from server.pages.rendering import base_path
from server.pages.visits import Problem, Visit, page_route
from server.transport.replies import Reply
from server.transport.requests import BadRequest, read_body

_RUN_ID = re.compile(r"(sha256:)?[0-9a-f]{12,64}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_FORM_FIELDS = {
    "attest": ("type", "body", "observed", "environmentSummary", "evidenceUrl"),
    "report": ("reason", "detail", "evidenceUrl", "contact"),
}
_REQUIRED_TEXT = ("body", "detail")
_LARGEST_FORM = 100_000  # All its fields at their longest fit, even with every byte escaped.


@dataclass
class Form:
    values: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # by field, or "" for the whole form


def _redirect(visit: Visit, path: str) -> Reply:
    location = base_path(visit.worker.settings) + path
    return Reply(b"", 303, "text/plain", {"location": location})


async def home(visit: Visit) -> Reply:
    await visit.ask("home")
    return visit.page("home")


async def search(visit: Visit) -> Reply:
    text = visit.parameters.get("q", "")
    if _RUN_ID.fullmatch(text.lower()):
        return _redirect(visit, f"/runs/{text.lower()}")
    await visit.ask("search", text=text, after=visit.parameters.get("after"))
    return visit.page("search")


async def _ask_for_run(visit: Visit, document: str, **variables: Any) -> dict[str, Any]:
    id = visit.request.path_params["id"]
    advice = (
        "A run is found by its digest, by the first 12 or more hex digits of that, or by its "
        "KernelIndex UUID. It may not have been imported here."
    )
    found: dict[str, Any] | None = None
    if _RUN_ID.fullmatch(id.lower()):
        found = (await visit.ask(document, id=id, **variables))["run"]
    if found is None:
        raise Problem(404, f"No run has the id {quoted(id)}", advice)
    return found


async def run(visit: Visit, status: int = 200, **forms: Form) -> Reply:
    await _ask_for_run(visit, "run", after=visit.parameters.get("after"))
    return visit.page("run", status, **{"attest": Form(), "report": Form(), **forms})


async def run_json(visit: Visit) -> Reply:
    found = await _ask_for_run(visit, "manifest")
    return Reply(orjson.dumps(found["manifest"], option=orjson.OPT_INDENT_2))


async def submit(visit: Visit) -> Reply:
    request, name = visit.request, visit.request.url.path.rpartition("/")[2]
    try:
        body = await read_body(request.scope, request.receive)
    except (BadRequest, ClientDisconnect) as error:
        raise Problem(413, "That form cannot be read", str(error)) from None
    if len(body) > _LARGEST_FORM:
        raise Problem(413, "That form cannot be read", f"It has more than {_LARGEST_FORM:,} bytes.")
    sent = {k: v.replace("\r\n", "\n") for k, v in parse_qsl(body.decode(errors="replace"))}
    values = {key: sent.get(key, "") for key in _FORM_FIELDS[name]}
    given = {key: value for key, value in values.items() if value or key in _REQUIRED_TEXT}
    id = (await _ask_for_run(visit, "manifest"))["id"]
    token = sent.get("token", "").strip() or None
    [payload] = (await visit.ask(name, token=token, input={**given, "run": id})).values()
    if not payload["userErrors"]:
        # The random part keeps another worker's cache from showing the page as it was.
        done = urlencode({name: secrets.token_hex(4)})
        return _redirect(visit, f"/runs/{id}?{done}#{name}-done")
    form = Form(values)
    for refusal in payload["userErrors"]:
        at = (refusal["field"] or [""])[-1]
        if refusal["code"] in ("UNAUTHENTICATED", "FORBIDDEN"):
            form.errors["token"] = refusal["message"] if token else "Attesting needs a token"
        else:
            form.errors[at if at in values else ""] = refusal["message"]
    return await run(visit, 422, **{name: form})


async def group(visit: Visit) -> Reply:
    given, id = visit.parameters, visit.request.path_params["id"]
    day = given.get("asOf")
    by = {
        "bestPerProject": "bestPerProject" in given or None,
        "asOf": f"{day}T23:59:59.999Z" if day and len(day) == 10 else day,
        "minimumEvidence": given.get("minimumEvidence"),
        "sourceAvailable": "sourceAvailable" in given or None,
        "license": given.get("license"),
    }
    by = {name: value for name, value in by.items() if value}
    data = await visit.ask(
        "group",
        soft="placement",
        id=id,
        by=by,
        filtered=bool(by),
        after=given.get("after"),
        around=None if "after" in given else given.get("around"),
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
    data = await visit.ask("operation", id=slug, gpu=given.get("gpu"), after=given.get("after"))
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
    problem = Problem(404, "There is no page here", "Try a search, or start from the front page.")
    return Visit(request).problem(problem)


ROUTES = [
    Route("/", page_route(home)),
    Route("/search", page_route(search)),
    Route("/runs/{id}.json", page_route(run_json)),
    Route("/runs/{id}", page_route(run)),
    Route("/runs/{id}/attest", page_route(submit), methods=["POST"]),
    Route("/runs/{id}/report", page_route(submit), methods=["POST"]),
    Route("/groups/{id}", page_route(group)),
    Route("/compare", page_route(compare)),
    Route("/operations/{slug}", page_route(operation)),
]
