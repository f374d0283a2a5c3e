"""The pages, against their own queries and against a larger catalog."""

import asyncio
import html
import itertools
import random
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

import httpx2
import orjson

from bench import clients, factories, files
from bench.processes import Server
from bench.reads import SEARCHES
from bench.rig import ROUNDS, Rig, Row, body, elapsed_ms, ratio
from kernelgraph.server.pages.common.queries import query_of

_SAMPLE, _SECONDS = 50, 2
_RUNS = """url id comparisonGroup { url leader { id } } workload { operation { url } }
  implementation { url project { slug url } }"""
_LARGEST = """{ projects(orderBy: MOST_RUNS, first: 1) { nodes { slug } } }"""


async def _paths(url: str) -> dict[str, list[str]]:
    """A sample of each kind of page. An operation with many runs is the more likely in it."""
    async with clients.Http(url) as ask:
        runs = random.Random(1).sample(await clients.every_run(ask, _RUNS), _SAMPLE)
        gpus, models = await ask("{ gpus { url } }"), await ask("{ models { url } }")
        sources = await ask("{ sources { slug } }")

    def of(things: Iterator[Any] | list[Any]) -> list[str]:
        return [urlsplit(each["url"]).path for each in things]

    leaders = [(run["comparisonGroup"]["leader"] or run, run) for run in runs]
    lists = ("/", "/projects", "/gpus", "/models", "/operations", "/records", "/records.atom")
    return {path: [path] for path in lists} | {
        "/search": [f"/search?q={quote(text)}" for text in SEARCHES],
        "/runs/ID": of(runs),
        "/groups/ID": of(run["comparisonGroup"] for run in runs),
        "/compare": [f"/compare?run={first['id']}&run={run['id']}" for first, run in leaders],
        "/operations/SLUG": of(run["workload"]["operation"] for run in runs),
        "/implementations/ID": of(run["implementation"] for run in runs),
        "/projects/SLUG": of(run["implementation"]["project"] for run in runs),
        "/gpus/NAME": of(gpus),
        "/models/SLUG": of(models),
        "/sources/SLUG": [f"/sources/{each['slug']}" for each in sources],
        "/badges/runs/ID.svg": [f"/badges/runs/{run['id']}.svg" for run in runs],
    }


def _query_of(client: httpx2.Client, path: str) -> str:
    """A page's footer opens its query in GraphiQL, and the feed has that of its page."""
    if badge := re.fullmatch(r"/badges/runs/(.*)\.svg", path):
        return body(query_of("run_badge"), id=badge[1])
    page = client.get(path.replace(".atom", "?order=published")).raise_for_status().text
    [link] = re.findall(r'href="/graphql\?([^"]*)">Open this page', page)
    given = dict(parse_qsl(html.unescape(link)))
    return body(given["query"], **orjson.loads(given["variables"]))


def against_queries(rig: Rig) -> Iterator[Row]:
    url = rig.uncached.url
    for name, paths in asyncio.run(_paths(url)).items():
        with httpx2.Client(base_url=url) as client:
            kinds = (paths, [_query_of(client, path) for path in paths])
        rounds = [[1000 / rig.rate(url, each, _SECONDS) for each in kinds] for _ in range(ROUNDS)]
        page, alone = map(statistics.median, zip(*rounds, strict=True))
        yield ratio(f"`{name}`", page, alone, "ms", 2)


def at_tenfold(rig: Rig) -> Iterator[Row]:
    """The copies keep their projects and GPUs, so each of those has ten times the runs."""
    for database, path in (("once", rig.catalog), ("tenfold", files.ten_catalogs(rig))):
        rig.kernelgraph(database, "import", path)
    servers = [rig.server(rig.url(name), response_cache="off") for name in ("once", "tenfold")]
    for name, (once, tenfold) in asyncio.run(_page_times(servers)).items():
        yield ratio(name, tenfold, once, "ms", 2)
    for server, database in zip(servers, ("once", "tenfold"), strict=True):
        server.stop()
        rig.mongo.drop_database(database)


async def _page_times(servers: list[Server]) -> dict[str, list[float]]:
    times = defaultdict[str, list[list[float]]](lambda: [[], []])
    tokens, values = [server.token("bench", "publish") for server in servers], itertools.count(1)
    for _, side in itertools.product(range(5), (0, 1)):
        url = servers[side].url
        async with clients.Http(url) as ask, clients.Http(url, tokens[side]) as publisher:
            slug = (await ask(_LARGEST))["nodes"][0]["slug"]
            pages = {"The largest project's page": f"/projects/{slug}", "B200's": "/gpus/b200"}
            for _, (name, path) in itertools.product(range(10), pages.items()):
                await publisher.publish(factories.entry(next(values), slug, project=slug))
                for row in (f"{name}, just after it gains a run", f"{name}, again"):
                    times[row][side].append(await elapsed_ms(_read(ask.client, path)))
    return {name: list(map(statistics.median, sides)) for name, sides in times.items()}


async def _read(client: httpx2.AsyncClient, path: str) -> None:
    (await client.get(path)).raise_for_status()
