"""Badges for a README, with a project's rank or a run's."""

from typing import Any
from unicodedata import east_asian_width

from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import counted
from kernelgraph.server.pages.common import wording
from kernelgraph.server.pages.common.rendering import render_xml
from kernelgraph.server.pages.common.visits import Visit
from kernelgraph.server.pages.runs import runs
from kernelgraph.server.transport.replies import Reply

_LONGEST_LABEL = 40
_PIXELS_PER_LETTER = 6.3
_LEADS, _RANKED, _UNRANKED = "#1a7f4b", "#1a5fb4", "#6e6e6e"


async def project(visit: Visit) -> Reply:
    slug, group = visit.request.path_params["slug"], visit.parameters.get("group")
    data = await visit.ask("project_badge", slug=slug, group=group or "", inGroup=bool(group))
    if (found := data["project"]) is None or (group and data["comparisonGroup"] is None):
        return _badge(visit, "kernelgraph", "not found", _UNRANKED, 404)
    if group:
        return _badge(visit, found["name"], *_rank(found["bestRun"]))
    if not (leads := found["leadCount"]):
        return _badge(visit, found["name"], counted(found["runCount"], "run"), _UNRANKED)
    contested = found["contestedLeadCount"]
    text = f"#1 in {counted(leads, 'group')}, {contested:,} contested"
    return _badge(visit, found["name"], text, _LEADS if contested else _RANKED)


async def run(visit: Visit) -> Reply:
    id = runs.id_in(visit.request.path_params["id"]) or ""
    if (found := (await visit.ask("run_badge", id=id))["run"]) is None:
        return _badge(visit, "kernelgraph", "not found", _UNRANKED, 404)
    return _badge(visit, found["environment"]["hardware"]["product"], *_rank(found))


def _rank(run: dict[str, Any] | None) -> tuple[str, str]:
    if run is None:
        return "not ranked", _UNRANKED
    if run["rank"] is None:
        return wording.unranked(run["ineligibleReasons"][-1]), _UNRANKED
    group = run["comparisonGroup"]
    if not group["contested"]:
        return f"#{run['rank']}, uncontested", _RANKED
    text = f"#{run['rank']} of {counted(group['rankedCount'], 'run')}"
    return text, _LEADS if run["rank"] == 1 else _RANKED


def _badge(visit: Visit, label: str, text: str, colour: str, status: int = 200) -> Reply:
    halves = [(each, _width(each)) for each in (cut(label, _LONGEST_LABEL) or "kernelgraph", text)]
    settings = visit.worker.settings
    return render_xml(settings, "badge.svg", "image/svg+xml", status, halves=halves, colour=colour)


def _width(text: str) -> int:
    return round(_PIXELS_PER_LETTER * sum(1 + (east_asian_width(each) in "WF") for each in text))
