"""Reads on the real catalog."""

import asyncio
import random
import statistics
from collections.abc import Iterator

import orjson

from bench import clients
from bench.rig import DOSSIER, EMPTY, HERE, Rig, Row, body

SEARCH = """query($text: String!) { search(query: $text) { groups { totalCount nodes {
  id title rankedCount leader { id implementation { name } primaryMeasurement { display } }
} } } }"""
PAGE = """query($after: String) { runs(first: 50, after: $after) {
  nodes { id title rank observedAt primaryMeasurement { display } implementation { name } }
  pageInfo { hasNextPage endCursor }
} }"""
SEARCHES: dict[str, str] = orjson.loads((HERE / "searches.json").read_bytes())["expected"]


def empty(rig: Rig) -> Iterator[Row]:
    yield rig.share_of_strawberry("`{ __typename }`, uncached", [EMPTY], 0.6)


def dossiers(rig: Rig) -> Iterator[Row]:
    lines = [body(DOSSIER, id=id) for id in rig.run_ids]
    yield rig.share_of_strawberry("Dossiers of random runs, uncached", lines, 0.33)

    async def ask_for_each() -> None:
        async with clients.Http(rig.uncached.url) as ask:
            for id in rig.run_ids:
                await ask(DOSSIER, id=id)

    # In the row above, the caches of documents are still filling.
    asyncio.run(ask_for_each())
    yield rig.share_of_strawberry("The same, once each run has been asked for", lines, 0.33)

    # Nothing of this server's is warm but what runs share, so each dossier reads its run.
    async def count() -> float:
        shared = (
            "comparisonGroup { leader { id rank } } workload { operation { id } } source { name }"
        )
        shared += " implementation { project { id } } protocol { id } environment { id }"
        ids = random.Random(1).sample(rig.run_ids, 100)
        async with clients.Http(rig.uncached.url) as ask:
            for id in ids:
                await ask(f"query($id: ID!) {{ run(id: $id) {{ {shared} }} }}", id=id)
            counts = []
            for id in ids:
                with rig.profiled("catalog") as entries:
                    await ask(DOSSIER, id=id[7:23])
                counts.append(sum(entry["op"] != "getmore" for entry in entries))
        return statistics.median(counts)

    commands = asyncio.run(count())
    yield Row("MongoDB commands for a warm dossier", f"{commands:g}", "", "", "≤ 2", commands <= 2)


def cached(rig: Rig) -> Iterator[Row]:
    lines = [body(DOSSIER, id=id) for id in random.Random(1).sample(rig.run_ids, 200)]
    url = rig.server(rig.loaded).url
    yield rig.share("Dossiers of 200 runs, cached", (url, lines), (rig.floor_url, lines), 0.5)


def search(rig: Rig) -> Iterator[Row]:
    lines = [body(SEARCH, text=text) for text in SEARCHES]
    yield rig.share_of_strawberry("Search, uncached", lines, 0.1)

    async def right() -> int:
        query = """query($text: String!) { search(query: $text, first: 1) {
          groups { nodes { workload { operation { slug } } } } } }"""
        async with clients.Http(rig.uncached.url) as ask:
            firsts = [(await ask(query, text=text))["groups"]["nodes"] for text in SEARCHES]
        return sum(
            bool(found) and wanted in found[0]["workload"]["operation"]["slug"]
            for found, wanted in zip(firsts, SEARCHES.values(), strict=True)
        )

    score = asyncio.run(right())
    yield Row(
        "Searches with the right operation first", f"{score} of {len(SEARCHES)}", "", "", "", True
    )


def pages(rig: Rig) -> Iterator[Row]:
    async def cursors() -> list[str | None]:
        found: list[str | None] = [None]
        async with clients.Http(rig.uncached.url) as ask:
            while (info := (await ask(PAGE, after=found[-1]))["pageInfo"])["hasNextPage"]:
                found.append(info["endCursor"])
        return found

    lines = [body(PAGE, after=cursor) for cursor in asyncio.run(cursors())]
    yield rig.share_of_strawberry("A page of 50 runs with ranks, uncached", lines, 0.15)
