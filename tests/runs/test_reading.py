import pytest

from bench.factories import digest, entry, id_of, operation
from kernelgraph.db.runs.runs import RUNS


async def test_a_run_is_found_by_digest_or_prefix(api):
    [id] = await api.publish(entry())
    for name in (id, id[7:], id[7:19], id[:25].upper()):
        assert await api.run(name, "id url") == {"id": id, "url": f"https://kg.example/runs/{id}"}
    assert await api.run("f" * 12, "id") is None
    assert await api.run("no such run", "id") is None
    assert "12 hex digits" in await api.error(f'{{ run(id: "{id[7:15]}") {{ id }} }}')


async def test_an_ambiguous_prefix_is_an_error(api, database):
    [id] = await api.publish(entry())
    database[RUNS.name].insert_one(
        {**database[RUNS.name].find_one(), "_id": id[:40].ljust(71, "0")}
    )
    assert "ambiguous" in await api.error(f'{{ run(id: "{id[7:19]}") {{ id }} }}')


async def test_a_run_page_ranks_at_once_and_the_rest_appears_when_it_comes(api):
    made = entry()
    fields = (
        "rank comparisonKey workload { operation { slug } } implementation { project { slug } }"
    )
    await api.send(made["runs"][0])
    assert await api.run(id_of(made), fields) == {
        "rank": 1,
        "comparisonKey": None,
        "workload": None,
        "implementation": None,
    }
    for name in ("implementations", "workloads", "operations"):
        await api.send({name: made[name]})
    found = await api.run(id_of(made), fields)
    assert found["workload"] == {"operation": {"slug": "rmsnorm"}}
    assert found["implementation"] == {"project": {"slug": "kernel"}}
    by_key = await api(f'{{ comparisonGroup(id: "{found["comparisonKey"]}") {{ title }} }}')
    assert by_key == {"title": "RMSNorm · batch_size = 1 · bf16 · NVIDIA B200"}
    filtered = '{ runs(filter: {operation: "rmsnorm", project: "kernel"}) { totalCount } }'
    assert await api(filtered) == {"totalCount": 1}


async def test_pages_give_every_run_once_newest_first(api):
    days = [1, 2, 2, 2, 2, 3, 4]
    ids = await api.publish(
        *(entry(n + 1, at=f"2026-01-0{d}T00:00:00Z") for n, d in enumerate(days))
    )
    query = """query($after: String) { runs(first: 2, after: $after) {
      totalCount edges { node { id } } pageInfo { hasNextPage hasPreviousPage endCursor } } }"""
    seen, info = [], {"hasNextPage": True, "endCursor": None}
    while info["hasNextPage"]:
        page = await api(query, after=info["endCursor"])
        info = page["pageInfo"]
        assert (page["totalCount"], info["hasPreviousPage"]) == (7, bool(seen))
        seen += [edge["node"]["id"] for edge in page["edges"]]
    assert seen == [id for _, id in sorted(zip(days, ids, strict=True), reverse=True)]


@pytest.mark.parametrize("first", [-1, 101])
async def test_a_page_size_out_of_range_is_an_error(api, first):
    assert "from 0 to 100" in await api.error(f"{{ runs(first: {first}) {{ totalCount }} }}")


async def test_a_forged_cursor_or_one_of_another_list_is_an_error(api):
    await api.publish(entry())
    real = (await api("{ runs { pageInfo { endCursor } } }"))["pageInfo"]["endCursor"]
    for forged in ("", "é", real[:-6] + "AAAAAA", real + "=", await api("{ eventCursor }")):
        query = "query($after: String) { runs(after: $after) { totalCount } }"
        assert "is not a cursor" in await api.error(query, after=forged)


async def test_filters(api):
    b200, gb200, failed = await api.publish(
        entry(1, "a", sourceNative={"source": "contest"}),
        entry(2, "b", gpu="NVIDIA GB200", at="2026-02-01T00:00:00Z"),
        entry(3, "c", gpu="NVIDIA H100", of=operation("gemm"), status="timeout"),
    )
    expected = {
        'gpu: "b200"': [b200],
        'source: "contest"': [b200],
        'observedAfter: "2026-01-01T00:00:00Z"': [gb200],
        'project: "b"': [gb200],
        "status: TIMEOUT": [failed],
        'operation: "gemm"': [failed],
        'operation: "unknown"': [],
        'gpu: "b200", project: "b"': [],
    }
    for filter, ids in expected.items():
        found = await api(f"{{ runs(filter: {{{filter}}}) {{ totalCount nodes {{ id }} }} }}")
        assert found == {"totalCount": len(ids), "nodes": [{"id": id} for id in ids]}, filter


@pytest.mark.parametrize(
    ("other", "differences", "ratio"),
    [
        (entry(30, "b"), [], 3),
        (entry(30, harness="2.0"), [("protocol.harness.version", ["1.0", "2.0"])], 3),
        (entry(5, size=8), [("workload.axes.batch_size", [1, 8])], 0.5),
        (entry(10, of=operation("gemm")), [("operation", ["rmsnorm", "gemm"])], 1),
        (entry(None), [("primaryMeasurement", ["latency:median:ns", None])], None),
    ],
)
async def test_compare_names_each_difference_once_at_its_root(api, other, differences, ratio):
    query = """query($runs: [ID!]!) { compare(runs: $runs) {
      comparable differences { path values } entries { timesBehindBaseline } } }"""
    found = await api(query, runs=await api.publish(entry(10), other))
    assert [(each["path"], each["values"]) for each in found["differences"]] == differences
    assert found["comparable"] == (not differences)
    assert found["entries"][1]["timesBehindBaseline"] == ratio


async def test_compare_takes_two_to_eight_runs(api):
    [id] = await api.publish(entry())
    query = "query($runs: [ID!]!) { compare(runs: $runs) { url } }"
    assert "2 to 8" in await api.error(query, runs=[id])
    assert "2 to 8" in await api.error(query, runs=[id] * 9)
    assert await api(query, runs=[id, "0" * 12]) is None


async def test_two_implementations_are_compared_over_shared_groups_and_the_rest_is_listed(api):
    results = [("old", 1, 100), ("old", 1, 300), ("new", 1, 50), ("old", 2, 80), ("new", 2, 10)]
    made = [entry(value, name, size=size) for name, size, value in [*results, ("old", 3, 9)]]
    await api.publish(*made)
    old, new = (digest(made[n]["implementations"][0]["manifest"]) for n in (0, 2))
    found = await api(f"""{{ compareImplementations(baseline: "{old}", candidate: "{new}") {{
      geomeanTimesBehindBaseline shared {{ nodes {{ entries {{ timesBehindBaseline }} }} }}
      onlyBaseline {{ nodes {{ workload {{ label }} }} }} onlyCandidate {{ totalCount }} }} }}""")
    assert found["geomeanTimesBehindBaseline"] == pytest.approx(0.25)
    ratios = {each["entries"][1]["timesBehindBaseline"] for each in found["shared"]["nodes"]}
    assert ratios == {0.5, 0.125}
    assert found["onlyBaseline"] == {"nodes": [{"workload": {"label": "batch_size = 3 · bf16"}}]}
    assert found["onlyCandidate"] == {"totalCount": 0}


async def test_node_finds_every_kind(api):
    [id] = await api.publish(entry())
    await api.attest(id)
    run = await api.run(
        id,
        """protocol { id } environment { id } comparisonGroup { id } attestations { nodes { id } }
        workload { id operation { id } } implementation { id project { id } }""",
    )
    kinds = {
        "Run": {"id": id},
        "Protocol": run["protocol"],
        "Environment": run["environment"],
        "ComparisonGroup": run["comparisonGroup"],
        "Workload": run["workload"],
        "Operation": run["workload"]["operation"],
        "Implementation": run["implementation"],
        "Project": run["implementation"]["project"],
        "Attestation": run["attestations"]["nodes"][0],
    }
    for kind, node in kinds.items():
        found = await api("query($id: ID!) { node(id: $id) { __typename id } }", id=node["id"])
        assert found == {"__typename": kind, "id": node["id"]}


async def test_a_citation_has_the_title_permalink_digest_and_date(api):
    [id] = await api.publish(entry())
    assert (await api.run(id, 'citation(accessed: "2026-09-01")'))["citation"] == (
        f"A run of kernel. kernelgraph. https://kg.example/runs/{id}. Digest {id}. "
        "Accessed 2026-09-01."
    )


async def test_values_past_32_bits_are_whole(api):
    [id] = await api.publish(entry(9 * 10**10, size=2**40))
    found = await api.run(
        id, "primaryMeasurement { nanoseconds } workload { cases { axes { value } } }"
    )
    assert found["primaryMeasurement"] == {"nanoseconds": 9e10}
    assert found["workload"]["cases"] == [{"axes": [{"value": 2**40}]}]


async def test_an_unexpected_error_is_logged_and_masked(api, database, caplog):
    [id] = await api.publish(entry())
    database.protocols.delete_many({})
    answer = await api.answer(f'{{ run(id: "{id}") {{ protocol {{ timer }} }} }}')
    assert answer["data"] == {"run": None}
    assert answer["errors"][0]["message"] == "Something went wrong on the server"
    assert "is not stored" in caplog.text
