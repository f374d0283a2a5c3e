"""`kernelgraph query`, `search` and `compare`."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated, Any

import graphql
import orjson
import typer

from catalog.digests import short
from catalog.errors import Invalid, NotFound, quoted
from resolvers.comparing import FEWEST_RUNS, MOST_RUNS
from server.cli.api import open_api
from server.cli.running import AsJson, ServerUrl, rank_of, say, say_json, say_table, warn
from server.settings import Settings

_SEARCH = """
query($text: String!, $first: Int!) {
  search(query: $text, first: $first) {
    understood { key value }
    problems
    groups { totalCount nodes { ...Group } }
    near { group { ...Group } mismatches { path values } }
  }
}
fragment Group on ComparisonGroup {
  id title rankedCount url
  leader { id implementation { name } primaryMeasurement { value unit display } warnings { code } }
}"""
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
_TEXT_TYPES = ("String", "ID", "Digest", "Date", "DateTime")


def query(
    text: Annotated[str, typer.Argument(help="A GraphQL document, @FILE, or - for stdin.")],
    var: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE. Text, JSON, or @FILE for a file of JSON.")
    ] = None,
    url: ServerUrl = None,
) -> None:
    """Run a GraphQL query or mutation, and print its answer. Uses KERNELGRAPH_TOKEN if set."""
    document = sys.stdin.read() if text == "-" else _file(text) if text[:1] == "@" else text
    variables = _variables(document, var or [])

    async def ask() -> dict[str, Any]:
        async with open_api(Settings.load(), url) as api:
            return await api.answer(document, variables)

    answer = asyncio.run(ask())
    say_json(answer)
    payloads = (each for each in (answer.get("data") or {}).values() if isinstance(each, dict))
    raise typer.Exit(1 if "errors" in answer or any(p.get("userErrors") for p in payloads) else 0)


def _file(name: str) -> str:
    try:
        return Path(name[1:]).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Invalid(f"Cannot read {name[1:]}: {error}") from None


def _variables(document: str, pairs: list[str]) -> dict[str, Any]:
    """A value is read by its variable's type, so that the prefix 123456789e12 stays an id."""
    try:
        definitions = graphql.parse(document).definitions
    except graphql.GraphQLError:
        definitions = ()
    types = {
        variable.variable.name.value: graphql.print_ast(variable.type).rstrip("!")
        for operation in definitions
        for variable in getattr(operation, "variable_definitions", None) or ()
    }
    variables: dict[str, Any] = {}
    for name, sign, value in (pair.partition("=") for pair in pairs):
        if not sign:
            raise typer.BadParameter(f"{quoted(name)} is not NAME=VALUE", param_hint="--var")
        variables[name] = value
        if types.get(name) not in _TEXT_TYPES:
            try:
                variables[name] = orjson.loads(_file(value) if value[:1] == "@" else value)
            except ValueError as error:
                if value[:1] in "@{[" and value:
                    raise Invalid(f"--var {name} is not valid JSON: {error}") from None
    return variables


def search(
    text: Annotated[list[str], typer.Argument(help="Words and filters: rmsnorm B200 bf16")],
    first: Annotated[int, typer.Option(min=0, max=100, help="How many groups to show.")] = 10,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Find the fastest known kernel."""

    async def ask() -> Any:
        async with open_api(Settings.load(), url) as api:
            return (await api.data(_SEARCH, text=" ".join(text), first=first))["search"]

    found = asyncio.run(ask())
    if as_json:
        say_json(found)
        return
    read = ", ".join(f"{each['key']}: {each['value']}" for each in found["understood"])
    say(f"Understood: {read or 'nothing'}")
    for problem in found["problems"]:
        warn(problem)
    groups, headings = found["groups"], ["Group", "Runs", "#1", "Result", "Run"]
    say(f"\nExact matches: {groups['totalCount']:,}")
    if groups["nodes"]:
        rows = [
            [*_group_row(group), " ".join(each["code"] for each in group["leader"]["warnings"])]
            for group in groups["nodes"]
        ]
        say_table([*headings, "Warnings"], rows)
    if found["near"]:
        say("\nNear misses")
        rows = [[*_group_row(each["group"]), _misses(each)] for each in found["near"][:5]]
        say_table([*headings, "What differs"], rows)


def _group_row(group: dict[str, Any]) -> list[object]:
    leader = group["leader"]
    name, result = (leader["implementation"] or {}).get("name"), leader["primaryMeasurement"]
    return [group["title"], group["rankedCount"], name, result["display"], short(leader["id"])]


def _misses(near: dict[str, Any]) -> str:
    return "; ".join(
        f"{each['path']}: {'other' if found is None else found}, not {asked}"
        for each in near["mismatches"]
        for asked, found in [each["values"]]
    )


def compare(
    runs: Annotated[list[str], typer.Argument(help="2 to 8 runs. The first is the baseline.")],
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Put runs side by side."""
    if not FEWEST_RUNS <= len(runs) <= MOST_RUNS:
        raise typer.BadParameter(f"give {FEWEST_RUNS} to {MOST_RUNS} runs, not {len(runs)}")

    async def ask() -> Any:
        async with open_api(Settings.load(), url) as api:
            for id in runs:
                if not (await api.data("query($id: ID!) { run(id: $id) { id } }", id=id))["run"]:
                    raise NotFound(f"No run has the id {quoted(id)}.")
            return (await api.data(_COMPARE, runs=runs))["compare"]

    found = asyncio.run(ask())
    if as_json:
        say_json(found)
        return
    headings = ["Run", "Implementation", "Result", "Behind the first", "Rank", "Group"]
    say_table(headings, map(_entry_row, found["entries"]))
    if found["comparable"]:
        say("\nThese runs are in one comparison group.")
        return
    say("\nThese runs are not comparable. What differs:")
    say_table(
        ["Field", *(short(entry["run"]["id"]) for entry in found["entries"])],
        ([d["path"], *(str(value)[:200] for value in d["values"])] for d in found["differences"]),
    )


def _entry_row(entry: dict[str, Any]) -> list[object]:
    run, ratio = entry["run"], entry["timesBehindBaseline"]
    group = run["comparisonGroup"]
    return [
        short(run["id"]),
        (run["implementation"] or {}).get("name") or run["title"],
        (run["primaryMeasurement"] or {}).get("display"),
        ratio and f"{ratio:.3f}×",
        rank_of(run["rank"], group["rankedCount"]),
        group["title"],
    ]
