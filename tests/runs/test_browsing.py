"""Projects, GPUs, sources, models and groups can be listed, and their counts follow each write."""

import copy

import pytest

from bench.factories import bundle, digest, entry, id_of, manifest, operation
from tests.migrations.released import FORMATS, restore
from tests.support.api import open_api, tag, unverified

GEMM, SOL = operation("gemm", family="gemm"), {"source": "sol-execbench"}
PROJECTS = "nodes { slug runCount leadCount contestedLeadCount }"
GPU = """runCount operationCount groupCount families { name operationCount groupCount runCount }
  leaders { nodes { project { slug } leadCount contestedLeadCount } }"""


async def projects(api, order="MOST_LEADS"):
    found = await api(f"{{ projects(orderBy: {order}) {{ {PROJECTS} }} }}")
    return [tuple(each.values()) for each in found["nodes"]]


@pytest.fixture
async def runs(api):
    made = {
        "first": entry(10, "ada", at="2026-02-01T00:00:00Z"),
        "second": entry(20, "bob", sourceNative=SOL),
        "third": entry(30, "bob"),
        "wide": entry(10, "bob", size=2, at="2026-03-01T00:00:00Z"),
        "gemm": entry(10, "bob", of=GEMM, gpu="NVIDIA H100"),
        "failed": entry(None, "cy", status="timeout"),
    }
    for each in made.values():
        await api.publish(each)
    yield {name: id_of(each) for name, each in made.items()}
    assert await unverified(api.service.store) == []


async def test_projects_are_listed_with_their_contested_leads_apart(api, runs):
    ada, bob, cy = ("ada", 1, 1, 1), ("bob", 4, 2, 0), ("cy", 1, 0, 0)
    assert await projects(api) == await projects(api, "MOST_RUNS") == [bob, ada, cy]
    assert await projects(api, "MOST_CONTESTED_LEADS") == [ada, bob, cy]
    assert await api.mutate('projectRename(slug: "cy", name: "Aardvark")') == []
    assert await projects(api, "NAME") == [cy, ada, bob]


async def test_counts_follow_retractions_and_reinstatements(api, runs):
    await api.retract(runs["second"])
    assert ("ada", 1, 1, 1) in await projects(api)
    await api.retract(runs["third"])
    assert ("ada", 1, 1, 0) in await projects(api)
    await api.reinstate(runs["third"])
    await api.retract(runs["first"])
    assert await projects(api) == [("bob", 3, 3, 0), ("ada", 0, 0, 0), ("cy", 1, 0, 0)]
    assert await api('{ source(slug: "sol-execbench") { runCount } }') == {"runCount": 0}


async def test_counts_take_in_manifests_that_come_after_their_runs(api):
    made = entry(10, "ada", of=GEMM)
    for part in ("runs", "workloads", "implementations", "operations"):
        assert (await api.send({part: made[part]}))["userErrors"] == []
        assert await unverified(api.service.store) == []
    assert await projects(api) == [("ada", 1, 1, 0)]
    assert (await api(f'{{ gpu(name: "b200") {{ {GPU} }} }}'))["families"] == [
        {"name": "gemm", "operationCount": 1, "groupCount": 1, "runCount": 1}
    ]


async def test_a_gpu_says_what_is_measured_on_it_and_who_leads(api, runs):
    assert await api(f'{{ gpu(name: "b200") {{ product url {GPU} }} }}') == {
        "product": "NVIDIA B200",
        "url": "https://kg.example/gpus/NVIDIA%20B200",
        "runCount": 5,
        "operationCount": 1,
        "groupCount": 2,
        "families": [{"name": "norm", "operationCount": 1, "groupCount": 2, "runCount": 5}],
        "leaders": {
            "nodes": [
                {"project": {"slug": "ada"}, "leadCount": 1, "contestedLeadCount": 1},
                {"project": {"slug": "bob"}, "leadCount": 1, "contestedLeadCount": 0},
            ]
        },
    }


async def test_a_gpu_is_found_by_its_own_name_before_its_variants_and_never_guessed(api, runs):
    await api.publish(entry(gpu="NVIDIA H100 PCIe"))
    assert await api('{ gpu(name: "h100") { product } }') == {"product": "NVIDIA H100"}
    assert await api('{ gpu(name: "l4") { product } }') is None
    assert "fits 3 GPUs" in await api.error('{ gpu(name: "nvidia") { product } }')


@pytest.mark.parametrize(
    ("arguments", "leaders"),
    [
        ("orderBy: NEWEST_RECORD", ["wide", "first", "gemm"]),
        ('filter: {gpu: "b200"}, orderBy: MOST_RANKED', ["first", "wide"]),
        ('filter: {operation: "gemm"}', ["gemm"]),
        ('filter: {source: "sol-execbench"}', ["first"]),
        ('filter: {ledBy: "bob"}, orderBy: NEWEST_RECORD', ["wide", "gemm"]),
        ('filter: {project: "bob", ledBy: "ada"}', ["first"]),
        ("filter: {minimumRanked: 3}", ["first"]),
        ('filter: {operation: "nothing"}', []),
    ],
)
async def test_groups_are_filtered_and_sorted(api, runs, arguments, leaders):
    found = await api(
        f"{{ comparisonGroups({arguments}) {{ totalCount nodes {{ leader {{ id }} }} }} }}"
    )
    assert [each["leader"]["id"] for each in found["nodes"]] == [runs[name] for name in leaders]
    assert found["totalCount"] == len(leaders)


async def test_runs_are_sorted_by_observation_or_by_publication(api, runs):
    async def ids(arguments):
        return [
            run["id"]
            for run in (await api(f"{{ runs({arguments}) {{ nodes {{ id }} }} }}"))["nodes"]
        ]

    assert await ids("orderBy: OLDEST_OBSERVED") == (await ids("orderBy: null"))[::-1]
    assert await ids("orderBy: NEWEST_PUBLISHED") == list(runs.values())[::-1]
    assert await ids('orderBy: NEWEST_PUBLISHED, filter: {operation: "gemm"}') == [runs["gemm"]]


async def test_a_model_has_its_measured_operations_and_its_gaps(api, runs):
    await api.send({"operations": [operation("unmeasured")]})
    for slug in ("gemm", "rmsnorm", "unmeasured"):
        await tag(api, slug, "model:net")
    assert await api("{ models { slug url } }") == [
        {"slug": "net", "url": "https://kg.example/models/net"}
    ]
    assert await api('{ model(slug: "other") { slug } }') is None
    for arguments, slugs in {
        "first: 9": ["gemm", "rmsnorm", "unmeasured"],
        "measured: false": ["unmeasured"],
        'gpu: "h100"': ["gemm"],
        'gpu: "h100", measured: false': ["rmsnorm", "unmeasured"],
    }.items():
        listed = f"operations({arguments}) {{ nodes {{ slug }} }}"
        found = await api(f'{{ model(slug: "net") {{ {listed} }} }}')
        assert (
            found["operations"]
            == await api(f"{{ {listed} }}")
            == {"nodes": [{"slug": s} for s in slugs]}
        )


async def test_namesakes_go_by_one_name_but_a_held_token_cannot_join_them(api, runs):
    await api.publish(entry(of=operation("025-rmsnorm")))
    held = entry(name="team", of=operation("rms-norm"))
    assert (await api.send(bundle(held), token=await api.held("team")))["created"] == 1
    query = """query($id: ID!) { operation(id: $id) {
      namesakes { slug } comparisonGroups(namesakes: true) { totalCount } } }"""
    assert await api(query, id="rmsnorm") == {
        "namesakes": [{"slug": "025-rmsnorm"}],
        "comparisonGroups": {"totalCount": 3},
    }
    assert len((await api(query, id="rms-norm"))["namesakes"]) == 2


async def test_a_contested_group_comes_before_a_larger_one_of_one_project(api):
    lone, *_ = await api.publish(*(entry(n, "alone") for n in (1, 2, 3)))
    rival, _ = await api.publish(entry(1, "a", size=2), entry(2, "b", size=2))
    query = """query($order: OperationGroupOrder) { operation(id: "rmsnorm") {
      comparisonGroups(orderBy: $order) { nodes { leader { id } } } } }"""
    for order, wanted in ((None, [lone, rival]), ("CONTESTED_FIRST", [rival, lone])):
        found = (await api(query, order=order))["comparisonGroups"]["nodes"]
        assert [each["leader"]["id"] for each in found] == wanted


async def test_a_filter_applies_to_the_spread_the_records_and_the_placement(api, runs):
    by = 'by: {source: "sol-execbench"}'
    fields = f"""spread({by}) {{ count best {{ id }} }}
      records({by}) {{ nodes {{ run {{ id }} previous {{ id }} }} }}
      placement(value: "25 nanosecond", {by}) {{ rank timesBehindLeader nextToBeat {{ id }} }}
      best: placement(value: "40 ns", by: {{bestPerProject: true}}) {{ rank }}"""
    second = {"id": runs["second"]}
    assert await api.group(runs["first"], fields) == {
        "spread": [{"count": 1, "best": second}],
        "records": {"nodes": [{"run": second, "previous": None}]},
        "placement": {"rank": 2, "timesBehindLeader": 1.25, "nextToBeat": second},
        "best": {"rank": 3},
    }


async def test_a_group_changes_with_anything_that_its_board_shows_and_nothing_else(api, runs):
    group = (await api.group(runs["first"], "id"))["id"]
    query = """subscription($id: ID!, $after: String) {
      groupChanged(group: $id, after: $after) { cursor group { id } } }"""
    start, cursors = await api("{ eventCursor }"), []
    writes = [
        lambda: api.publish(entry(99, "late")),
        lambda: api.retract(runs["third"]),
        lambda: api.attest(runs["first"], "COULD_NOT_REPRODUCE"),
        lambda: api.mutate('projectRename(slug: "ada", name: "Ada")'),
        lambda: api.reinstate(runs["third"]),
    ]
    async with api.subscribe(query, id=group) as heard:
        for number, write in enumerate(writes):
            await api.publish(entry(5 + number, "elsewhere", size=2))
            await api.mutate(f'projectRename(slug: "cy", name: "Cy {number}")')
            await write()
            event = (await heard())["data"]["groupChanged"]
            assert event == {"cursor": await api("{ eventCursor }"), "group": {"id": group}}
            cursors.append(event["cursor"])
    async with api.subscribe(query, id=group, after=start) as heard:
        assert [(await heard())["data"]["groupChanged"]["cursor"] for _ in writes] == cursors
    async with api.subscribe(query, id="nothing") as heard:
        assert "no comparison group has the id" in (await heard())["errors"][0]["message"]


@pytest.mark.parametrize("late", ["projects", "operations", "implementations"])
async def test_a_group_changes_with_a_name_that_comes_late(api, late):
    made = entry(10, "team") | {"projects": [manifest("SoftwareProject", "team", {"name": "Team"})]}
    if late == "implementations":
        held = copy.deepcopy(made)
        held[late][0]["manifest"]["metadata"]["title"] = "Another name"
        await api.send(held, token=await api.held("team"))
    else:
        await api.send({kind: documents for kind, documents in made.items() if kind != late})
    shown = "id title leader { implementation { name project { name } } }"
    before = await api.group(id_of(made), shown)
    query = "subscription($id: ID!) { groupChanged(group: $id) { cursor } }"
    async with api.subscribe(query, id=before["id"]) as heard:
        await api.send({late: made[late]})
        assert (await heard())["data"]["groupChanged"]["cursor"] == await api("{ eventCursor }")
    assert await api.group(id_of(made), shown) != before


async def test_another_spelling_of_a_gpu_does_not_hide_the_usual_one(api):
    async def found(name):
        return (await api(f'{{ gpu(name: "{name}") {{ product }} }}'))["product"]

    await api.publish(entry(1), entry(2), entry(gpu="Nvidia B200"))
    assert [await found("b200"), await found("Nvidia B200")] == ["NVIDIA B200", "Nvidia B200"]
    await api.retract(*await api.publish(entry(gpu="b200")))
    assert await found("b200") == "NVIDIA B200"


async def test_shapes_are_sorted_by_the_operations_axes_however_a_workload_lists_them(api):
    of = operation()
    of["spec"]["axes"]["n"] = {"role": "variable", "type": "integer"}
    for size in (1, 2, 3, 4):
        made, axes = entry(size, of=of), [("batch_size", size), ("n", 10 - size)]
        made["workloads"][0]["spec"]["axes"] = dict(axes if size % 2 else axes[::-1])
        made["runs"][0]["run"]["spec"]["workloadDigest"] = digest(made["workloads"][0])
        await api.publish(made)
    fields = "plottedGroups { leader { primaryMeasurement { value } } }"
    found = (await api(f'{{ operation(id: "rmsnorm") {{ {fields} }} }}'))["plottedGroups"]
    assert [each["leader"]["primaryMeasurement"]["value"] for each in found] == [1, 2, 3, 4]


def detailed():
    """A run on eight GPUs, whose manifests state all that they can."""
    made = entry(1000, "detailed", interval=(990, 1010))
    page, locked = made["runs"][0], {"clocksLocked": True, "powerLimitWatts": 700}
    page["protocol"]["spec"]["measurement"] |= {"warmupIterations": 25, "warmupDuration": 5 * 10**9}
    page["protocol"]["spec"]["devicePolicy"] = locked
    page["environment"]["spec"]["hardware"] |= {"count": 8, "interconnect": "NVLink"}
    page["environment"]["spec"]["software"] = {"driver": "580", "libraries": {"cublas": "13"}}
    page["environment"]["spec"]["settings"] = locked | {"environmentVariables": {"OMP": "1"}}
    spec = page["run"]["spec"]
    spec["timing"]["latencyNs"] |= {"mad": 4, "minimum": 980, "p95": 1020}
    spec["measurements"] = [{"metric": "latency", "statistic": "std", "unit": "us", "value": 0.006}]
    spec |= {f"{kind}Digest": digest(page[kind]) for kind in ("protocol", "environment")}
    return made


async def test_manifests_are_given_as_typed_fields(api):
    [id] = await api.publish(detailed())
    fields = """primaryMeasurement { standardDeviation medianAbsoluteDeviation minimum maximum p95 }
      protocol { warmupIterations warmupNanoseconds samples devicePolicy { clocksLocked } }
      environment { hardware { count interconnect } driver libraries { key value }
        settings { powerLimitWatts eccEnabled environmentVariables { key } } }"""
    assert await api.run(id, fields) == {
        "primaryMeasurement": {
            "standardDeviation": 6,
            "medianAbsoluteDeviation": 4,
            "minimum": 980,
            "maximum": None,
            "p95": 1020,
        },
        "protocol": {
            "warmupIterations": 25,
            "warmupNanoseconds": 5 * 10**9,
            "samples": None,
            "devicePolicy": {"clocksLocked": True},
        },
        "environment": {
            "hardware": {"count": 8, "interconnect": "NVLink"},
            "driver": "580",
            "libraries": [{"key": "cublas", "value": "13"}],
            "settings": {
                "powerLimitWatts": 700,
                "eccEnabled": None,
                "environmentVariables": [{"key": "OMP"}],
            },
        },
    }


async def test_verify_finds_a_wrong_total(api, database):
    await api.publish(entry(name="ada"))
    database.totals.update_one({"key": "ada", "kind": "project"}, {"$inc": {"leads": 1}})
    [fault] = await unverified(api.service.store)
    assert "leads is 2" in fault


@pytest.mark.parametrize(
    "path", sorted(FORMATS.glob("*/database.json")), ids=lambda p: p.parent.name
)
async def test_a_released_database_gets_its_totals(new_url, path):
    stored = restore(path, new_url)["collections"]["runs"]
    standing = [run for run in stored if not {"retraction", "supersession"} & run.keys()]
    async with open_api(new_url) as api:
        assert await unverified(api.service.store) == []
        assert sum(gpu["runCount"] for gpu in await api("{ gpus { runCount } }")) == len(standing)
        found = await api("{ projects(first: 100) { nodes { runCount } } }")
        assert (
            sum(each["runCount"] for each in found["nodes"])
            == sum("project" in run for run in standing)
            > 0
        )
