"""`kernelgraph history`."""

import math
from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.common.words import counted, times_worse_in_words
from kernelgraph.catalog.history import commits, noise
from kernelgraph.catalog.runs import units
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl, parsed
from kernelgraph.cli.common.output import say, say_json, say_table
from kernelgraph.client.api import Api
from kernelgraph.client.queries import stored_slug

_BARS = "▁▂▃▄▅▆▇█"
_FLAT = math.log(1.1)  # A plot spans at least this, or any noise would look like a change.
_CHANGE = """
fragment Change on Change {
  timesWorse regression before after
  run { id commit { sha committedAt url } }
  previous { id commit { sha committedAt url } }
}"""
_PROJECT = """
query($slug: String!, $branch: String, $gpu: String, $after: String) {
  project(slug: $slug) {
    series(branch: $branch, gpu: $gpu, orderBy: NEWEST_REGRESSION, first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        id url implementationName branch group { caseName unit } level { value noise }
        plot(commits: 30) { values }
        changes(regression: true, first: 1) { nodes { ...Change } }
      }
    }
  }
}"""
_SERIES = """
query($id: ID!) {
  series(id: $id) {
    id url implementationName branch group { caseName unit } level { value noise }
    plot: wholePlot { shas times values runIds stretches { start change { ...Change } } }
    elsewhere(first: 100) { nodes { id url group { caseName } } }
  }
}"""


def history(
    of: Annotated[
        str | None, typer.Argument(metavar="PROJECT", help="A project's slug, or a series' id.")
    ] = None,
    project: Annotated[str | None, typer.Option(help="The same, as a flag.")] = None,
    branch: Annotated[str | None, typer.Option(help="Only this branch's series.")] = None,
    gpu: Annotated[str | None, typer.Option(help="Only the series on this GPU.")] = None,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Follow a project's benchmarks from commit to commit. The newest regressions come first."""
    name = of or project
    if not name or (of and project):
        raise typer.BadParameter("name one project, or one series")
    branch, is_series = parsed("--branch", branch, commits.branch_name), name.startswith("series:")
    with open_api(url, caught_up=True) as api:
        found = _series(api, name) if is_series else _project(api, name, branch, gpu)
    if as_json:
        say_json(found)
    elif is_series:
        _print_series(found)
    else:
        _print_project(found)


def _project(api: Api, name: str, branch: str | None, gpu: str | None) -> list[Any]:
    wanted = {"slug": stored_slug(api, name), "branch": branch, "gpu": gpu}
    found = list(api.nodes(_PROJECT + _CHANGE, "project", "series", **wanted))
    if not found:
        which = " that fits the flags" if branch or gpu else ""
        advice = "Import its results with --project and --commit HEAD."
        raise NotFound(f"The project {quoted(name)} has no series{which}. {advice}")
    return found


def _series(api: Api, id: str) -> Any:
    if found := api.data(_SERIES + _CHANGE, id=id)["series"]:
        return found
    raise NotFound(f"No series has the id {quoted(id)}.")


def _print_project(found: list[Any]) -> None:
    say_table(
        ["Case", "Implementation", "Branch", "Commits", "Level", "Newest regression", "Series"],
        (
            (
                each["group"]["caseName"],
                each["implementationName"],
                each["branch"],
                _small_plot(each["plot"]["values"]),
                _level(each),
                next(map(_blame, each["changes"]["nodes"]), None),
                each["id"],
            )
            for each in found
        ),
    )
    say()
    regressed = sum(bool(each["changes"]["nodes"]) for each in found)
    say(f"{len(found):,} series, {regressed:,} with a regression. Give one's id for its commits.")


def _print_series(series: Any) -> None:
    plot, unit = series["plot"], series["group"]["unit"]
    changes = {each["start"]: each["change"] for each in plot["stretches"] if each["change"]}
    say(f"{series['group']['caseName']}, by {series['implementationName']} on {series['branch']}")
    say()
    rows = zip(plot["shas"], plot["times"], plot["values"], plot["runIds"], strict=True)
    say_table(
        ["Commit", "Date", "Result", "Run", "Change"],
        (
            (sha[:12], at[:10], units.display(value, unit), short(run), _size(changes.get(index)))
            for index, (sha, at, value, run) in enumerate(rows)
        ),
    )
    say()
    summary = f"{counted(len(plot['shas']), 'commit')} and {counted(len(changes), 'change')}."
    say(f"{summary} Its level is {_level(series)}." if series["level"] else summary)
    for other in series["elsewhere"]["nodes"]:
        say(f"Under other conditions: {other['group']['caseName']}, {other['id']}")


def _small_plot(values: list[float]) -> str:
    logs = noise.logs_of(values)
    low = min(logs, default=0)
    span = max(max(logs, default=0) - low, _FLAT)
    return "".join(_BARS[round((each - low) / span * (len(_BARS) - 1))] for each in logs)


def _level(series: Any) -> str | None:
    if (level := series["level"]) is None:
        return None
    spread = "" if level["noise"] is None else f" ±{level['noise']:.1%}"
    return units.display(level["value"], series["group"]["unit"]) + spread


def _size(change: Any) -> str | None:
    return change and times_worse_in_words(change["timesWorse"], change["before"], change["after"])


def _blame(change: Any) -> str:
    commit = change["run"]["commit"]
    day = f", {commit['committedAt'][:10]}" if commit["committedAt"] else ""
    return f"{_size(change)} at {commit['sha'][:12]}{day}"
