"""`kernelgraph compare`."""

import re
from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import ratio_in_figures
from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.publishing.replies import CheckReply
from kernelgraph.catalog.ranking.comparisons import FEWEST_COMPARED, MOST_COMPARED
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import rank_of, say, say_json, say_markdown, say_table, warn
from kernelgraph.cli.common.verdicts import AsMarkdown, EveryCase, print_verdicts
from kernelgraph.client import history
from kernelgraph.client.api import Api

_MOST_LISTED = 100
_COMPARE = """
query($runs: [ID!]!) {
  compare(runs: $runs) {
    comparable url differences { path values }
    entries {
      timesBehindBaseline
      run {
        id title rank implementation { name } primaryMeasurement { value unit display }
        comparisonGroup { title rankedCount }
      }
    }
  }
}"""


def compare(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="BASE HEAD | RUN...",
            help="Two tags, branches or commits of --project. Or 2 to 8 runs, the baseline first.",
        ),
    ],
    project: Annotated[str | None, typer.Option(help="Whose commits they are.")] = None,
    tolerance: Annotated[
        list[str] | None, typer.Option(help="For commits, the least change that counts.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="For commits, a pattern of cases not to judge.")
    ] = None,
    markdown: AsMarkdown = False,
    every_case: EveryCase = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Compare two commits of a project, or put runs side by side."""
    if project and len(names) == 1:
        names = re.split(r"\.{2,3}", names[0])  # Git writes BASE...HEAD.
    if not FEWEST_COMPARED <= len(names) <= MOST_COMPARED:
        wanted = f"two commits, or {FEWEST_COMPARED} to {MOST_COMPARED} runs"
        raise typer.BadParameter(f"give {wanted}, not {len(names)}")
    with open_api(url) as api:
        unknown = [name for name in names if not _is_run(api, name, strictly=not project)]
        # The project may come from pyproject.toml, so it alone does not say that these are commits.
        if project and len(unknown) == len(names) == 2:
            reply = history.compare(api, project, names[0], names[1], tolerance or (), ignore or ())
            _print_commits(reply, markdown, every_case, as_json)
        elif unknown:
            advice = "" if project or names[2:] else " To compare two commits, add --project."
            raise NotFound(f"No run has the id {quoted(unknown[0])}.{advice}")
        elif markdown:
            raise typer.BadParameter(
                "it is for commits, and these are runs", param_hint="--markdown"
            )
        else:
            _print_runs(api.data(_COMPARE, runs=names)["compare"], as_json)


def _is_run(api: Api, name: str, *, strictly: bool) -> bool:
    """Too few digits for a run's id are enough for a commit's."""
    query = "query($id: ID!) { run(id: $id) { id } }"
    answer = {"data": api.data(query, id=name)} if strictly else api.answer(query, {"id": name})
    return bool((answer.get("data") or {}).get("run"))


def _print_commits(reply: CheckReply, markdown: bool, every_case: bool, as_json: bool) -> None:
    for warning in reply["warnings"]:
        warn(warning)
    if as_json:
        say_json(reply)
    elif markdown:
        say_markdown(display.as_markdown(reply))
    else:
        print_verdicts(reply, every_case=every_case)


def _print_runs(found: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(found)
        return
    headings = ["Run", "Implementation", "Result", "Behind the first", "Rank", "Group"]
    say_table(headings, map(_entry_row, found["entries"]))
    say()
    if found["comparable"]:
        say("These runs are in one comparison group.")
        return
    say("These runs are not comparable. What differs:")
    listed, others = found["differences"][:_MOST_LISTED], found["differences"][_MOST_LISTED:]
    say_table(
        ["Field", *(short(entry["run"]["id"]) for entry in found["entries"])],
        ([d["path"], *(cut(str(value)) for value in d["values"])] for d in listed),
    )
    if others:
        say(f"... and {len(others):,} more, which --json lists.")


def _entry_row(entry: dict[str, Any]) -> list[object]:
    run, ratio = entry["run"], entry["timesBehindBaseline"]
    group = run["comparisonGroup"]
    return [
        short(run["id"]),
        (run["implementation"] or {}).get("name") or run["title"],
        (run["primaryMeasurement"] or {}).get("display"),
        ratio and ratio_in_figures(ratio),
        rank_of(run["rank"], group["rankedCount"]),
        group["title"],
    ]
