"""`kernelgraph versus`."""

from importlib import import_module
from typing import Annotated

import typer

from kernelgraph.catalog.common.errors import ExpectedError, NotFound
from kernelgraph.catalog.ranking import versus_report
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import say, say_json, say_markdown, say_svg, say_table
from kernelgraph.client.api import Api, Json
from kernelgraph.client.remote import Remote

_VERSUS = """
query($candidate: String!, $baseline: String!, $project: String, $gpu: String, $operation: ID) {
  versus(
    candidate: $candidate, baseline: $baseline, project: $project, gpu: $gpu, operation: $operation
  ) {
    candidateName baselineName url rivals
    shared(first: 0) { totalCount }
    onlyCandidate(first: 0) { totalCount }
    onlyBaseline(first: 0) { totalCount }
    geomeans { ...Mean }
    byGpu: geomeans(byGpu: true) { ...Mean }
    byOperation: geomeans(byOperation: true) { ...Mean }
    speedups {
      times measure
      candidate { ...Result }
      baseline { ...Result }
      group {
        id metric
        workload { label operation { name } }
        environment { hardware { product } software { key value } }
        protocol { harness { name version } }
      }
    }
  }
}
fragment Mean on Geomean { measure gpu operation { slug name } times least most count ahead behind }
fragment Result on Run { id primaryMeasurement { value unit display } source { name license } }"""


def versus(
    candidate: Annotated[
        str, typer.Argument(help="A kernel's name, a project, or PROJECT/KERNEL.")
    ],
    baseline: Annotated[str, typer.Argument(help="What to set it against, named likewise.")],
    project: Annotated[
        str | None, typer.Option(help="Look for both names among this project's kernels first.")
    ] = None,
    gpu: Annotated[str | None, typer.Option(help="Only on this GPU, such as H100.")] = None,
    operation: Annotated[str | None, typer.Option(help="Only the operation of this slug.")] = None,
    as_json: AsJson = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown.")] = False,
    svg: Annotated[bool, typer.Option("--svg", help="Print the plot as SVG.")] = False,
    url: ServerUrl = None,
) -> None:
    """Set one kernel or project against another, over all shapes. Exits 1 if they share none."""
    if as_json + markdown + svg > 1:
        raise typer.BadParameter("give only one of --json, --markdown and --svg")
    filters = {"project": project, "gpu": gpu, "operation": operation}
    asked = {"candidate": candidate, "baseline": baseline} | {k: v for k, v in filters.items() if v}
    with open_api(url) as api:
        found = api.data(_VERSUS, **asked)["versus"]
        if as_json:
            say_json(found)
        if not found["speedups"]:
            raise NotFound(versus_report.nothing_shared(found))
        if svg:
            say_svg(_plot(api, asked))
        elif markdown:
            say_markdown(versus_report.as_markdown(found))
        elif not as_json:
            _print(found)


def _plot(api: Api, asked: dict[str, str]) -> str:
    """The light client cannot draw, so a server does. Without one, the pages' code runs here."""
    if not isinstance(api, Remote):
        page = import_module("kernelgraph.server.pages.ranking.versus")
        drawn: str = page.drawing(api.data(page.QUERY, **asked)["versus"])
        return drawn
    reply = api.send("GET", "/versus.svg", may_repeat=True, params=asked)
    if not reply.is_success or "svg" not in reply.headers.get("content-type", ""):
        raise ExpectedError(f"The server answered {reply.status_code}, and not with the plot.")
    return reply.text


def _print(found: Json) -> None:
    """The verdict comes last, where a long table leaves it in view."""
    for table in reversed(versus_report.tables(found)):
        say(f"{table.title}. {table.note}".strip())
        say_table(table.headings, table.rows)
        say()
    for line in (*versus_report.verdicts(found), versus_report.coverage(found)):
        say(line)
