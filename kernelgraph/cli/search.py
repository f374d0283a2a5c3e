"""`kernelgraph search`."""

from typing import Annotated, Any

import typer

from kernelgraph.catalog.common import words
from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.finding.wording import mismatch
from kernelgraph.cli.common.api import open_api
from kernelgraph.cli.common.flags import AsJson, ServerUrl
from kernelgraph.cli.common.output import say, say_json, say_table, warn

_SEARCH = """
query($text: String!, $first: Int!) {
  search(query: $text, first: $first) {
    understood { key value }
    problems suggestions { query } implementations { name url }
    groups { totalCount nodes { ...Group } }
    operations(first: $first) { nodes { groupCount operation { name } } }
    near { group { ...Group } mismatches { path values } }
  }
}
fragment Group on ComparisonGroup {
  id title rankedCount url distinctions { key value }
  leader {
    id implementation { name } primaryMeasurement { value unit display }
    efficiency { fraction } warnings { code }
  }
}"""


def search(
    text: Annotated[list[str], typer.Argument(help="Words and filters: rmsnorm B200 bf16")],
    first: Annotated[int, typer.Option(min=0, max=100, help="How many groups to show.")] = 10,
    as_json: AsJson = False,
    url: ServerUrl = None,
) -> None:
    """Find the fastest known kernel."""
    with open_api(url) as api:
        found = api.data(_SEARCH, text=" ".join(text), first=first)["search"]
    if as_json:
        say_json(found)
        return
    read = ", ".join(f"{each['key']}: {each['value']}" for each in found["understood"])
    say(f"Understood: {read or 'nothing'}")
    for problem in found["problems"]:
        warn(problem)
    for kernel in found["implementations"]:
        say(f"Kernel: {kernel['name']}  {kernel['url']}")
    for each in found["suggestions"]:
        say(f"Try: {each['query']}")
    groups, headings = found["groups"], ["Group", "Runs", "#1", "Result", "Of limit", "Run"]
    say()
    say(f"Exact matches: {groups['totalCount']:,}")
    if groups["nodes"]:
        rows = [
            [*_group_row(group), " ".join(each["code"] for each in group["leader"]["warnings"])]
            for group in groups["nodes"]
        ]
        say_table([*headings, "Warnings"], rows)
    matches = found["operations"]["nodes"]
    if unmeasured := [each["operation"]["name"] for each in matches if not each["groupCount"]]:
        say(f"Not measured yet: {', '.join(unmeasured)}")
    if found["near"]:
        say()
        say("Near misses")
        rows = [[*_group_row(each["group"]), _misses(each)] for each in found["near"][:5]]
        say_table([*headings, "What differs"], rows)


def _group_row(group: dict[str, Any]) -> list[object]:
    leader = group["leader"]
    name, result = (leader["implementation"] or {}).get("name"), leader["primaryMeasurement"]
    apart = (f"{each['key']} = {each['value']}" for each in group["distinctions"])
    title = " · ".join([group["title"], *apart])
    share = leader["efficiency"] and words.share(leader["efficiency"]["fraction"])
    return [title, group["rankedCount"], name, result["display"], share, short(leader["id"])]


def _misses(near: dict[str, Any]) -> str:
    return "; ".join(mismatch(**each) for each in near["mismatches"])
