"""A normal request's longest wait, beside the costliest requests that anyone can send."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import closing

import httpx2
import orjson

from bench import clients, factories, growth
from bench.costly import Generator, Shape, aliased, instant, largest_allowed
from bench.processes import Server
from bench.rig import Rig, Row, body, memory, peak_megabytes
from bench.waiting import NormalRequests, Waits

GENERATED = 100
_GROUP_SIZE, _OPERATIONS = 20_000, 4540
_ASKS = " ".join(
    f'{{operation: "gemm", gpu: "b200", axes: {{name: "m", value: {n}}}}}' for n in range(50)
)
_SOL_RUNS = 'runs(first: 100, filter: {source: "sol-execbench"})'
SHAPES: dict[str, tuple[int, Shape]] = {
    "`rankAsOf` on 100 records": (
        249,
        lambda count: (
            "{ records(first: 100) { nodes { run { "
            + aliased(count, lambda n: f"rankAsOf(at: {instant(n)})")
            + " } } } }"
        ),
    ),
    "`workload { cases { axes } }` on 100 runs": (
        120,
        lambda count: (
            f"{{ {_SOL_RUNS} {{ nodes {{ "
            + aliased(count, lambda _: "workload { cases { axes { name value } } }")
            + " } } }"
        ),
    ),
    "`search`": (
        249,
        lambda count: (
            "{"
            + aliased(count, lambda n: f'search(query: "n={n}") {{ near {{ __typename }} }}')
            + "}"
        ),
    ),
    "`resolve` with 50 asks": (
        9,
        lambda count: (
            "{" + aliased(count, lambda _: f"resolve(asks: [{_ASKS}]) {{ problems }}") + "}"
        ),
    ),
    "`manifest` on 100 runs": (
        249,
        lambda count: f"{{ {_SOL_RUNS} {{ nodes {{ {aliased(count, lambda _: 'manifest')} }} }} }}",
    ),
    "a filtered `totalCount`": (
        249,
        lambda count: (
            "{"
            + aliased(
                count,
                lambda n: (
                    f'runs(first: 0, filter: {{gpu: "nvidia", status: PASSED, '
                    f"observedBefore: {instant(n)}}}) {{ totalCount }}"
                ),
            )
            + "}"
        ),
    ),
}


def _slow_to_read() -> list[str]:
    """Requests whose cost is in parsing and validating them."""
    fields = "id rank title name url status digest observedAt publishedAt externalId labels { key }"
    twice = aliased(249, lambda _: f'run(id: "x") {{ {fields} {fields} }}')
    compare = "query($runs: [ID!]!) { compare(runs: $runs) { url } }"
    padding = (" " * 22 + "\n") * 9999  # Each error counts the lines before it.
    unset = " ".join(f"$v{n}: Int!" for n in range(25))
    pages = aliased(25, lambda n: f"runs(first: $v{n}) {{ totalCount }}")
    return [
        body(f"{{ {twice} }}"),
        body(
            "{" + aliased(249, lambda _: "__schema { types { fields { name description } } }") + "}"
        ),
        body(f"{padding}query({unset}) {{ {pages} }}"),
        body(padding + "{" + " ".join(f'a: run(id: "{n}") {{ id }}' for n in range(100)) + "}"),
        body(padding + "{" + aliased(249, lambda _: 'run(id: "abc") { id }') + "}"),
        body(compare, runs=[[]] * 1_000_000),
        body(compare, runs={f"{n:070}": 0 for n in range(49_000)}),
        body(compare, runs=["x"] * 9000),
        body(compare, runs=["\n" * 2_000_000]),
    ]


def _send(server: Server, request: str, token: str | None = None) -> httpx2.Response:
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    reply = httpx2.post(f"{server.url}/graphql", content=request, headers=headers, timeout=120)
    if reply.status_code >= 500 or b'"INTERNAL"' in reply.content:
        raise RuntimeError(f"{request[:300]} got {reply.text[:300]}")
    return reply


async def _some_ids(server: Server, contest: list[str]) -> dict[str, list[str]]:
    fields = "id implementationDigest comparisonGroup { id } workload { id operation { id } }"
    async with clients.Http(server.url) as ask:
        runs = (await ask(f"{{ {_SOL_RUNS} {{ nodes {{ {fields} }} }} }}"))["nodes"]
        runs += [await ask(f'{{ run(id: "{id}") {{ {fields} }} }}') for id in contest[:100]]
    return {
        "Run": [run["id"] for run in runs],
        "Implementation": [run["implementationDigest"] for run in runs],
        "ComparisonGroup": [run["comparisonGroup"]["id"] for run in runs],
        "Workload": [run["workload"]["id"] for run in runs],
        "Operation": [run["workload"]["operation"]["id"] for run in runs],
    }


def costly_requests(rig: Rig) -> Iterator[Row]:
    contest = growth.write_contest(path := rig.folder / "busy.jsonl", [_GROUP_SIZE])[_GROUP_SIZE]
    rig.kernelgraph("busy", "import", rig.catalog, path)
    server = rig.server(rig.url("busy"))
    ids, token = asyncio.run(_some_ids(server, contest)), server.token("fair", "publish")
    with closing(NormalRequests(server, token, ids["Run"][:100])) as normal:

        def beside(name: str, requests: list[str], token: str | None = None) -> Row:
            waits = Waits()
            for request in requests:
                with normal.timed(waits):
                    _send(server, request, token)
            return normal.row(f"Longest wait beside {name}", waits)

        for name, (count, shape) in SHAPES.items():
            queries = [shape(count), largest_allowed(shape) or ""]
            yield beside(f"aliases of {name}", list(map(body, queries)))
        yield beside("requests that are slow to parse or validate", _slow_to_read())
        huge = factories.entry()
        huge["workloads"][0]["spec"]["axes"] = {"x" * 3_000_000: 1}
        yield beside("publishing a 3 MB axis name", [body(clients.PUBLISH, bundle=huge)], token)
        generator = Generator(int(os.environ.get("SEED", 1)), ids)
        generated = [body(generator.query()) for _ in range(GENERATED)]
        yield beside(f"{GENERATED} generated queries", generated)
        yield memory("That worker's peak memory", peak_megabytes(server.child.pid), 400)
        yield _new_operation(rig, server, token, normal)
    server.stop()
    rig.mongo.drop_database("busy")


def _new_operation(rig: Rig, server: Server, token: str, normal: NormalRequests) -> Row:
    made = [factories.operation(f"fused-norm-{number}-bf16") for number in range(_OPERATIONS)]
    (path := rig.folder / "operations.jsonl").write_bytes(b"\n".join(map(orjson.dumps, made)))
    rig.kernelgraph("busy", "import", path)
    search = body('{ search(query: "fused norm") { groups { totalCount } } }')
    with normal.timed() as waits:
        for number in range(5):
            _send(server, search)
            entry = factories.entry(of=factories.operation(f"new-{number}"))
            _send(server, body(clients.PUBLISH, bundle=entry), token)
    return normal.row(
        f"Longest wait while the search index takes {_OPERATIONS:,} operations", waits
    )
