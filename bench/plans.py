"""Runs every kind of query, and asks MongoDB to explain each command that read a large table."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bson.codec_options import CodecOptions, DatetimeConversion
from pymongo.database import Database

Ask = Callable[..., Awaitable[Any]]
_SUBJECT = """{ runs(first: 1) { nodes {
  id observedAt implementationDigest comparisonKey comparisonGroup { id }
  implementation { project { slug } } workload { operation { slug } }
} } }"""
_PAGE = "nodes { id rank } pageInfo { endCursor }"
_BOARD = "totalCount edges { rank node { id } }"
_BY = "by: {sourceAvailable: false}"
_SERIES = """runs { nodes { id } } plot { values }
  level(base: "0000000", baseCommittedAt: "2030-01-01T00:00:00Z") { value }"""
_LARGE = ("runs", "groups", "totals")
_COMMANDS = ("find", "aggregate", "distinct")
_ARGUMENTS = ("filter", "sort", "limit", "skip", "hint", "pipeline", "key", "query")


@dataclass(frozen=True)
class Plan:
    query: str
    scans_collection: bool
    runs_examined: int


async def queries(ask: Ask) -> list[str]:
    [run] = (await ask(_SUBJECT))["nodes"]
    id, group, code = run["id"], run["comparisonGroup"]["id"], run["implementationDigest"]
    operation, at = run["workload"]["operation"]["slug"], run["observedAt"]
    project = run["implementation"]["project"]["slug"]
    cursor = (await ask(f"{{ runs {{ {_PAGE} }} }}"))["pageInfo"]["endCursor"]
    filters = [
        "",
        f'operation: "{operation}"',
        f'comparisonGroup: "{run["comparisonKey"]}"',
        f'implementation: "{code}"',
        f'project: "{project}"',
        'source: "nobody"',
        'gpu: "b200"',
        'gpu: "nvidia"',
        "status: TIMEOUT",
        'gpu: "b200", status: TIMEOUT',
        f'observedBefore: "{at}"',
        f'gpu: "b200", project: "{project}", status: PASSED',
    ]
    in_group = [
        f"leaderboard {{ {_BOARD} }}",
        f'leaderboard(around: "{id}") {{ {_BOARD} }}',
        f'standings(by: {{bestPerProject: true, license: "permissive"}}) {{ {_BOARD} }}',
        f'standings(by: {{asOf: "{at}", sourceAvailable: false}}) {{ {_BOARD} }}',
        f'standings(by: {{source: "nobody", publishedBefore: "{at}"}}) {{ {_BOARD} }}',
        f'runsBy(name: "{project}") {{ totalCount nodes {{ id }} }}',
        "records { totalCount nodes { previous { id } } }",
        'placement(value: "1 s") { nextToBeat { id } } spread { count }',
        f"leaderboard(last: 25) {{ {_BOARD} }} contested licenses sources {{ slug }}",
        f"records({_BY}) {{ totalCount }} spread({_BY}) {{ count }} distinctions {{ key }}",
        f'placement(value: "1 s", {_BY}) {{ rank }}',
    ]
    return [
        f'{{ run(id: "{id[7:21]}") {{ rankAsOf(at: "{at}") warnings {{ code }} }} }}',
        '{ run(id: "01a00737-0000-7000-8000-000000000000") { id } }',
        f'{{ node(id: "{code}") {{ id }} }}',
        f'{{ runs(after: "{cursor}") {{ totalCount {_PAGE} }} }}',
        *(f"{{ runs(filter: {{{each}}}) {{ {_PAGE} }} }}" for each in filters),
        *(f"{{ runs(filter: {{{each}}}) {{ totalCount }} }}" for each in filters[:-1]),
        *(f"{{ records(filter: {{{each}}}) {{ nodes {{ improvement }} }} }}" for each in filters),
        *(f'{{ comparisonGroup(id: "{group}") {{ {each} }} }}' for each in in_group),
        f'{{ overallStandings(groups: ["{group}"]) {{ nodes {{ project {{ name }} }} }} }}',
        f'{{ search(query: "{operation} project:{project}") {{ groups {{ totalCount }} }} }}',
        '{ search(query: "license:permissive") { groups { totalCount } } }',
        f'{{ resolve(asks: {{operation: "{operation}", gpu: "nvidia", {_BY}}}) {{ problems }} }}',
        f'{{ run(id: "{id}") {{ efficiency {{ bound }} bestElsewhere {{ timesBehind }} }} }}',
        f'{{ compareImplementations(baseline: "{code}", candidate: "{code}") '
        "{ shared { totalCount } } }",
        f'{{ versus(candidate: "{project}/", baseline: "{code}") {{ speedups {{ times }} }} }}',
        f'{{ project(slug: "{project}") {{ series {{ nodes {{ {_SERIES} }} }} }} }}',
        "{ gpus { runCount } operations { nodes { comparisonGroups { totalCount } } } }",
        *(
            f"{{ runs(filter: {{{each}}}, orderBy: {order}, {size}: 25) {{ {_PAGE} }} }}"
            for each in filters
            for order, size in (("NEWEST_PUBLISHED", "first"), ("OLDEST_OBSERVED", "last"))
        ),
        f'{{ runs(before: "{cursor}") {{ {_PAGE} }} }}',
        *(
            f"{{ records(filter: {{{each}}}, orderBy: NEWEST_PUBLISHED) {{ edges {{ cursor }} }} }}"
            for each in filters
        ),
        "{ records(last: 25) { nodes { improvement } } }",
        f'{{ run(id: "{id}") {{ tied confirmedBy {{ id }} rerunOf {{ id }} }} }}',
        f'{{ implementation(id: "{code[7:19]}") {{ id }} }}',
        f'{{ project(slug: "{project}") {{ implementations {{ totalCount nodes {{ id }} }} }} }}',
        f'{{ implementation(id: "{code}") {{ runs {{ totalCount {_PAGE} }} }} }}',
        *_directory(project, operation, group),
    ]


def _directory(project: str, operation: str, group: str) -> list[str]:
    """The lists of everything but runs."""
    groups, counts = "totalCount nodes { id }", "leadCount contestedLeadCount"
    filters = [
        "",
        'gpu: "b200"',
        'gpu: "nvidia", minimumRanked: 2',
        'source: "sol-execbench"',
        f'operation: "{operation}"',
        f'project: "{project}"',
        f'ledBy: "{project}"',
    ]
    return [
        *(
            f"{{ comparisonGroups(filter: {{{each}}}, orderBy: {order}) {{ {groups} }} }}"
            for each in filters
            for order in ("null", "MOST_RANKED", "NEWEST_RECORD")
        ),
        *(
            f"{{ projects(orderBy: {order}) {{ totalCount nodes {{ runCount {counts} }} }} }}"
            for order in ("MOST_LEADS", "MOST_CONTESTED_LEADS", "MOST_RUNS", "NAME")
        ),
        f'{{ project(slug: "{project}") {{ {counts} bestRun(group: "{group}") {{ id }} }} }}',
        f"""{{ gpu(name: "b200") {{ runCount groupCount families {{ runCount }}
          leaders {{ totalCount nodes {{ {counts} }} }} comparisonGroups {{ {groups} }} }} }}""",
        "{ sources { runCount } families { name } models { operations { totalCount } } }",
        '{ operations(gpu: "b200", measured: true, orderBy: FAMILY) { totalCount } }',
        f'{{ operation(id: "{operation}") {{ gpus namesakes {{ id }} plottedGroups {{ id }} }} }}',
    ]


async def explain(ask: Ask, database: Database[Any]) -> list[Plan]:
    plans = []
    # An index's bounds may be dates past Python's range.
    lenient: CodecOptions[Any] = CodecOptions(datetime_conversion=DatetimeConversion.DATETIME_AUTO)
    tables = {"ns": {"$in": [f"{database.name}.{name}" for name in _LARGE]}}
    for query in await queries(ask):
        database.command("profile", 2)
        await ask(query)
        database.command("profile", 0)
        for entry in database["system.profile"].find(tables):
            command = entry["command"]
            sent = {key: command[key] for key in (*_COMMANDS, *_ARGUMENTS) if key in command}
            if sent:
                sent |= {"cursor": {}} if "pipeline" in sent else {}
                explained = database.command(
                    "explain", sent, verbosity="queryPlanner", codec_options=lenient
                )
                read = entry["docsExamined"] if entry["ns"].endswith(".runs") else 0
                plans.append(Plan(query, "COLLSCAN" in repr(explained), read))
        database["system.profile"].drop()
    return plans
