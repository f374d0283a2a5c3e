"""The page of one group's leaderboard, and that of the standings over several."""

from typing import Any

from kernelgraph.catalog.common.errors import Invalid, quoted
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.runs import EvidenceLevel
from kernelgraph.server.pages.common import parameters
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.plots import plots
from kernelgraph.server.pages.runs import runs
from kernelgraph.server.transport.replies import Reply

_SWITCHES = ("bestPerProject", "sourceAvailable")
_TEXTS = ("asOf", "minimumEvidence", "license", "source", "publishedBefore")
FILTERS = " ".join((*_SWITCHES, *_TEXTS))


def _standings_filter(given: dict[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The filters that can be read, and what is wrong with each of the others."""
    by: dict[str, Any] = {name: given.get(name) for name in _TEXTS}
    errors = {}
    if len(by["asOf"] or "") == len("2026-08-01"):
        by["asOf"] += "T23:59:59.999Z"
    for name in _SWITCHES:
        try:
            by[name] = parameters.switch(given.get(name, "off"))
        except Invalid as error:
            errors[name] = str(error)
    for name, example in (
        ("asOf", "a date such as 2026-08-01"),
        ("publishedBefore", "a time such as 2026-08-01T12:00Z"),
    ):
        try:
            if by[name]:
                parse_instant(by[name])
        except Invalid:
            errors[name] = f"{quoted(given[name])} is not {example}"
    if by["minimumEvidence"] not in (None, *EvidenceLevel.__members__):
        errors["minimumEvidence"] = f"{quoted(by['minimumEvidence'])} is no level of evidence"
    return {name: value for name, value in by.items() if value and name not in errors}, errors


def _to_beat(group: dict[str, Any], typed: str) -> str | None:
    """The result that is next to beat, with enough digits to differ from the one that was typed."""
    if not (run := (group.get("placement") or {}).get("nextToBeat")):
        return None
    value, unit = run["primaryMeasurement"]["value"], run["primaryMeasurement"]["unit"]
    placed = units.Quantity.parse(typed).in_unit(unit)
    return units.displays_apart([(value, unit), (placed, unit)])[value, unit]


async def group(visit: Visit) -> Reply:
    given, id = visit.parameters, visit.request.path_params["id"]
    by, errors = _standings_filter(given)
    marked = runs.id_in(given.get("around", ""))
    data = await visit.ask(
        "group",
        soft="placement",
        id=id,
        by=by,
        filtered=bool(by),
        byLicense="license" in by,
        **visit.paging(),
        around=None if given.keys() & {"after", "before"} else marked,
        marked=marked or "",
        value=given.get("value", ""),
        placing="value" in given,
    )
    if (found := data["comparisonGroup"]) is None:
        advice = "Each run's page links to its own."
        raise Problem(404, f"No leaderboard has the id {quoted(id)}", advice)
    return visit.page(
        "group",
        400 if errors else 200,
        group=found,
        by=by,
        filtered=bool(by),
        errors=errors,
        to_beat=_to_beat(found, given.get("value", "")),
        plots=list(filter(None, [plots.record_history(found), plots.spread(found)])),
    )


async def standings(visit: Visit) -> Reply:
    if not (ids := parameters.group_ids(" ".join(visit.request.query_params.getlist("group")))):
        return visit.page("standings_form")
    by, errors = _standings_filter(visit.parameters)
    if causes := " ".join(f"{name}: {cause}." for name, cause in errors.items()):
        raise Problem(400, "That cannot be shown", causes)
    size = 100 if len(ids) <= 10 else 25  # Each row has a run for each group.
    await visit.ask("standings", groups=ids, by=by, **visit.paging(size))
    return visit.page("standings", by=by, ids=ids)
