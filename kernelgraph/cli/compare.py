"""`kernelgraph compare`."""

from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.common.limits import cut
from kernelgraph.catalog.common.words import ratio_in_figures
from kernelgraph.catalog.ranking.comparisons import FEWEST_COMPARED, MOST_COMPARED
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import rank_of, say, say_json, say_table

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
    runs: Annotated[list[str], typer.Argument(help="2 to 8 runs. The first is the baseline.")],
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Put runs side by side."""
    if not FEWEST_COMPARED <= len(runs) <= MOST_COMPARED:
        raise typer.BadParameter(f"give {FEWEST_COMPARED} to {MOST_COMPARED} runs, not {len(runs)}")

    with open_api(url) as api:
        for id in runs:
            if not api.data("query($id: ID!) { run(id: $id) { id } }", id=id)["run"]:
                raise NotFound(f"No run has the id {quoted(id)}.")
        found = api.data(_COMPARE, runs=runs)["compare"]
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
