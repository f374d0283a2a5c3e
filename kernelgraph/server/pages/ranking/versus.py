"""One kernel against another over all shapes: as a page, as Markdown and as a picture."""

import asyncio

from kernelgraph.catalog.common import escapes
from kernelgraph.catalog.ranking import versus_report
from kernelgraph.server.pages.common.queries import query_of
from kernelgraph.server.pages.common.rendering import templates
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.plots import versus_plots
from kernelgraph.server.pages.plots.plots import Data, Plot
from kernelgraph.server.transport.replies import Reply

PARAMETERS = "candidate baseline project gpu operation"
QUERY = query_of("versus")
# The picture has its own styles, so that it can be shown anywhere.
_PICTURE_POLICY = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'"}


async def page(visit: Visit) -> Reply:
    if not visit.parameters.keys() & {"candidate", "baseline"}:
        return visit.page("versus", versus=None, error=None)
    try:
        found = await _ask(visit)
    except Problem as problem:
        if problem.status >= 500:
            raise
        return visit.page("versus", problem.status, versus=None, error=problem.detail)
    if not found["speedups"]:
        return visit.page("versus", versus=None, error=versus_report.nothing_shared(found))
    plots = await asyncio.to_thread(versus_plots.plots, found)
    tables = await asyncio.to_thread(versus_report.tables, found)
    return visit.page("versus", error=None, report=versus_report, plots=plots, tables=tables)


async def markdown(visit: Visit) -> Reply:
    text = await asyncio.to_thread(versus_report.as_markdown, await _with_cases(visit))
    return Reply(text.encode(), media_type="text/markdown; charset=utf-8")


async def svg(visit: Visit) -> Reply:
    text = await asyncio.to_thread(drawing, await _with_cases(visit))
    return Reply(text.encode(), 200, "image/svg+xml; charset=utf-8", _PICTURE_POLICY)


def drawing(found: Data) -> str:
    template = templates("").get_template("versus.svg")
    plots = versus_plots.plots(found)
    return escapes.in_xml(
        template.render(versus=found, report=versus_report, plots=plots, size=Plot)
    )


async def _ask(visit: Visit) -> Data:
    asked: Data = {name: visit.parameters.get(name) for name in PARAMETERS.split()}
    if not (asked["candidate"] and asked["baseline"]):
        raise Problem(400, "That cannot be shown", "Name both a candidate and a baseline.")
    found: Data = (await visit.ask("versus", **asked))["versus"]
    return found


async def _with_cases(visit: Visit) -> Data:
    found = await _ask(visit)
    if not found["speedups"]:
        raise Problem(404, "There is nothing to compare", versus_report.nothing_shared(found))
    return found
