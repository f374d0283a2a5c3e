"""`kernelgraph history`."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any

import typer

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.errors import NotFound, quoted
from kernelgraph.catalog.common.words import counted
from kernelgraph.catalog.history import commits, noise, wording
from kernelgraph.catalog.runs import units
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl, parsed
from kernelgraph.cli.common.output import SCREENFUL, say, say_json, say_table
from kernelgraph.client.api import Api, Json
from kernelgraph.client.queries import stored_slug

_BARS = "▁▂▃▄▅▆▇█"
_FLAT = math.log(1.1)  # A plot spans at least this, or any noise would look like a change.
_LISTED = """id url implementationName branch group { caseName unit } level { value noise }
  distinctions { key value } commitsBehind"""
_FILTERS = "$slug: String!, $branch: String, $gpu: String, $name: String"
_PROJECT = f"""
query({_FILTERS}, $first: Int, $after: String) {{
  project(slug: $slug) {{
    series(
      branch: $branch, gpu: $gpu, name: $name,
      orderBy: NEWEST_REGRESSION, first: $first, after: $after
    ) {{
      pageInfo {{ hasNextPage endCursor }}
      nodes {{
        {_LISTED}
        plot(commits: 30) {{ values }}
        changes(regression: true, first: 1) {{ nodes {{ ...Change }} }}
        open: changes(open: true, first: 1) {{ totalCount nodes {{ ...Change }} }}
      }}
    }}
  }}
}}{wording.CHANGE}"""
_COUNTS = f"""
query({_FILTERS}) {{
  project(slug: $slug) {{
    series(branch: $branch, gpu: $gpu, name: $name) {{ totalCount }}
    changes(branch: $branch, open: true) {{ totalCount }}
  }}
}}"""
_SERIES = f"""
query($id: ID!) {{
  series(id: $id) {{
    {_LISTED}
    plot: wholePlot {{
      shas times values runIds transitions {{ start summary }}
      stretches {{ start change {{ ...Change }} }}
    }}
    elsewhere(first: 100) {{ nodes {{ id url group {{ caseName }} distinctions {{ key value }} }} }}
  }}
}}{wording.CHANGE}"""


def history(
    of: Annotated[
        str | None, typer.Argument(metavar="PROJECT", help="A project's slug, or a series' id.")
    ] = None,
    project: Annotated[str | None, typer.Option(help="The same, as a flag.")] = None,
    branch: Annotated[str | None, typer.Option(help="Only this branch's series.")] = None,
    gpu: Annotated[str | None, typer.Option(help="Only the series on this GPU.")] = None,
    name: Annotated[str | None, typer.Option(help="Only those whose name has these words.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="List more than a screenful.")] = False,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Follow a project's benchmarks from commit to commit. Open regressions come first."""
    asked = of or project
    if not asked or (of and project):
        raise typer.BadParameter("name one project, or one series")
    filters = {"branch": parsed("--branch", branch, commits.branch_name), "gpu": gpu, "name": name}
    with open_api(url, caught_up=True) as api:
        if asked.startswith("series:"):
            series = _series(api, asked)
            say_json(series) if as_json else _print_series(series, everything)
            return
        wanted = {"slug": stored_slug(api, asked), **filters}
        listed = _project(api, wanted, None if as_json or everything else SCREENFUL)
        if not listed:
            which = " that fits the flags" if any(filters.values()) else ""
            advice = "Import its results with --project and --commit HEAD."
            raise NotFound(f"The project {quoted(asked)} has no series{which}. {advice}")
        if as_json:
            say_json(listed)
        else:
            _print_project(listed, api.data(_COUNTS, **wanted)["project"], bool(gpu or name))


def _project(api: Api, wanted: Json, most: int | None) -> list[Json]:
    return list(islice(api.nodes(_PROJECT, "project", "series", first=most or 100, **wanted), most))


def _series(api: Api, id: str) -> Any:
    if found := api.data(_SERIES, id=id)["series"]:
        return found
    raise NotFound(f"No series has the id {quoted(id)}.")


def _print_project(listed: list[Json], counts: Json, is_filtered: bool) -> None:
    say_table(
        ["Case", "Implementation", "Branch", "Commits", "Level", "Regression", "Series"],
        (
            (
                wording.label(each),
                each["implementationName"],
                each["branch"],
                _small_plot(each["plot"]["values"]),
                _level(each),
                _regression(each),
                each["id"],
            )
            for each in listed
        ),
    )
    total = counts["series"]["totalCount"]
    opened = counted(counts["changes"]["totalCount"], "open regression")
    if more := total - len(listed):
        say(f"... and {more:,} more. --name finds one, and --all lists them.")
    say()
    regressions = f". The project has {opened}" if is_filtered else f", with {opened}"
    say(f"{total:,} series{regressions}. Give a series' id for its commits.")


def _regression(series: Json) -> str | None:
    """Its newest open one, or else its newest."""
    shown = series["open"]["nodes"] or series["changes"]["nodes"]
    more = series["open"]["totalCount"] - 1
    return (
        wording.change_in_words(shown[0]) + f", and {more} more open" * (more > 0)
        if shown
        else None
    )


def _print_series(series: Json, everything: bool) -> None:
    plot = series["plot"]
    say(f"{wording.label(series)}, by {series['implementationName']} on {series['branch']}")
    say()
    rows = list(_rows(plot, series["group"]["unit"]))
    shown = [
        row for at, row in enumerate(rows) if everything or row[-1] or at >= len(rows) - SCREENFUL
    ]
    say_table(["Commit", "Date", "Result", "Run", "Change"], shown)
    if len(shown) < len(rows):
        say(
            f"These are its changes and its {SCREENFUL} newest commits. --all lists the others too."
        )
    say()
    changes = sum(bool(each["change"]) for each in plot["stretches"])
    summary = f"{counted(len(rows), 'commit')} and {counted(changes, 'change')}."
    was = "was" if series["commitsBehind"] else "is"
    say(f"{summary} Its level {was} {_level(series)}." if series["level"] else summary)
    for other in series["elsewhere"]["nodes"]:
        say(f"Under other conditions: {wording.label(other)}, {other['id']}")


def _rows(plot: Json, unit: str) -> Iterator[list[str | None]]:
    notes = {plot["shas"][each["start"]]: each["summary"] for each in plot["transitions"]}
    for change in filter(None, (each["change"] for each in plot["stretches"])):
        notes[change["run"]["commit"]["sha"]] = wording.change_in_words(change)
    columns = (plot[name] for name in ("shas", "times", "values", "runIds"))
    for sha, at, value, run in zip(*columns, strict=True):
        yield [short(sha), at[:10], units.display(value, unit), short(run), notes.get(sha)]


def _small_plot(values: list[float]) -> str:
    logs = noise.logs_of(values)
    low = min(logs, default=0)
    span = max(max(logs, default=0) - low, _FLAT)
    return "".join(_BARS[round((each - low) / span * (len(_BARS) - 1))] for each in logs)


def _level(series: Json) -> str | None:
    if (level := series["level"]) is None:
        return None
    spread = "" if level["noise"] is None else f" ±{level['noise']:.1%}"
    behind = f", {counted(count, 'commit')} ago" if (count := series["commitsBehind"]) else ""
    return units.display(level["value"], series["group"]["unit"]) + spread + behind
