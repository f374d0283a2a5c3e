import pytest

from bench.factories import entry

NATIVE = {"sourceNative": {"source": "contest"}}


def field(*values, **options):
    return [entry(value, f"kernel {n}", **options) for n, value in enumerate(values)]


async def test_ranks_are_dense_and_equal_values_share_one(api):
    assert await api.ranks(await api.publish(*field(30, 10, 20, 20))) == [3, 1, 2, 2]


async def test_the_higher_rate_wins(api):
    slow, fast = await api.publish(*field(100.0, 400.0, unit="tflops"))
    found = await api.run(
        slow, "rank compareWithLeader { entries { timesBehindBaseline run { id } } }"
    )
    assert found["rank"] == 2
    assert found["compareWithLeader"]["entries"] == [
        {"timesBehindBaseline": 1, "run": {"id": fast}},
        {"timesBehindBaseline": 4, "run": {"id": slow}},
    ]
    assert await api.run(fast, "compareWithLeader { url }") == {"compareWithLeader": None}


@pytest.mark.parametrize(
    ("made", "reasons"),
    [
        (entry(0), ["IMPLAUSIBLE_VALUE"]),
        (entry(1e-10, unit="s"), ["IMPLAUSIBLE_VALUE"]),
        (entry(None), ["NO_PRIMARY_MEASUREMENT"]),
        (entry(5, status="incorrect_numerical"), ["NOT_PASSED"]),
    ],
)
async def test_an_ineligible_run_says_why_it_has_no_rank(api, made, reasons):
    [id] = await api.publish(made)
    assert await api.run(id, "rank ineligibleReasons") == {
        "rank": None,
        "ineligibleReasons": reasons,
    }
    assert await api.group(id, "rankedCount leader { id }") == {"rankedCount": 0, "leader": None}


async def test_a_value_ties_only_if_it_overlaps_every_run_of_the_rank(api):
    ids = await api.publish(
        entry(100, "a", interval=(90, 110)),
        entry(108, "b", interval=(100, 130)),
        entry(125, "c", interval=(115, 135)),
        entry(126, "d"),
    )
    assert await api.ranks(ids) == [1, 1, 2, 3]


async def test_one_native_run_ends_ties_by_interval(api):
    ids = await api.publish(
        entry(100, "a", interval=(90, 110)), entry(101, "b", interval=(90, 110))
    )
    assert await api.ranks(ids) == [1, 1]
    await api.publish(entry(500, "c", **NATIVE))
    assert await api.ranks(ids) == [1, 2]
    assert await api.group(ids[0], "profile") == {"profile": "SOURCE_NATIVE"}


async def test_the_leader_of_a_tie_has_stronger_evidence_and_then_is_newer(api):
    old, new = await api.publish(entry(9, "a"), entry(9, "b", at="2026-02-01T00:00:00Z"))
    assert await api.board(old) == [(1, new), (1, old)]
    logs = {"logs": {"uri": "https://example.com/log", "digest": "sha256:" + "0" * 64}}
    [backed] = await api.publish(entry(9, "c", license="MIT", evidence=logs))
    assert await api.group(old, "leader { id evidenceLevel }") == {
        "leader": {"id": backed, "evidenceLevel": "REPRODUCIBLE"}
    }


async def test_runs_rank_only_inside_their_group(api):
    apart = [entry(1), entry(2, size=2), entry(3, gpu="NVIDIA H100"), entry(4, harness="2.0")]
    assert await api.ranks(await api.publish(*apart)) == [1, 1, 1, 1]


async def test_around_gives_the_page_with_that_run_in_its_middle(api):
    ids = await api.publish(*field(*range(10, 30)))

    async def around(index):
        board = await api.board(ids[0], f'leaderboard(first: 5, around: "{ids[index]}")')
        return [rank for rank, _ in board]

    assert await around(10) == [9, 10, 11, 12, 13]
    assert await around(0) == [1, 2, 3, 4, 5]
    assert await around(19) == [16, 17, 18, 19, 20]


async def test_a_cursor_keeps_its_place_when_a_better_run_arrives(api):
    ids = await api.publish(*field(10, 20, 30, 40))
    page = await api.group(ids[0], "leaderboard(first: 2) { pageInfo { endCursor } }")
    await api.publish(entry(5, "late"))
    cursor = page["leaderboard"]["pageInfo"]["endCursor"]
    assert await api.board(ids[0], f'leaderboard(after: "{cursor}")') == [(4, ids[2]), (5, ids[3])]


async def test_standings_rank_again_among_the_runs_that_pass(api):
    a1, a2, b, c = await api.publish(
        entry(10, "a1", project="a", at="2026-03-01T00:00:00Z"),
        entry(20, "a2", project="a", license="MIT"),
        entry(30, "b", license="GPL-3.0-only"),
        entry(40, "c", license="Apache-2.0"),
    )

    async def standings(by):
        return await api.board(a1, f"standings(by: {{{by}}})")

    assert await standings("bestPerProject: true") == [(1, a1), (2, b), (3, c)]
    assert await standings('bestPerProject: true, asOf: "2026-02-01"') == [(1, a2), (2, b), (3, c)]
    assert await standings('license: "permissive"') == [(1, a2), (2, c)]
    assert await standings("sourceAvailable: false") == [(1, a1)]
    assert await standings("minimumEvidence: VERIFIED") == []
    ratios = 'standings(by: {license: "permissive"}) { edges { timesBehindLeader } }'
    assert [
        e["timesBehindLeader"] for e in (await api.group(a1, ratios))["standings"]["edges"]
    ] == [1, 2]


async def test_rank_as_of_counts_the_runs_observed_by_then(api):
    id, _ = await api.publish(entry(20, "a"), entry(10, "b", at="2026-03-01T00:00:00Z"))
    days = {"before": "2025-12-31", "then": "2026-01-01", "later": "2026-03-01"}
    fields = " ".join(f'{name}: rankAsOf(at: "{day}")' for name, day in days.items())
    assert await api.run(id, fields) == {"before": None, "then": 1, "later": 2}


async def test_records_follow_observation_and_a_retraction_rewrites_them(api):
    values = {4: 50, 1: 100, 3: 80, 2: 40}
    made = {
        day: entry(value, f"k{day}", at=f"2026-01-0{day}T00:00:00Z")
        for day, value in values.items()
    }
    ids = {day: (await api.publish(each))[0] for day, each in made.items()}

    async def records():
        found = await api.group(ids[1], "records { nodes { run { id } improvement } }")
        return [(each["run"]["id"], each["improvement"]) for each in found["records"]["nodes"]]

    assert await records() == [(ids[1], None), (ids[2], 2.5)]
    await api.retract(ids[2])
    assert await records() == [(ids[1], None), (ids[3], 1.25), (ids[4], 1.6)]
    newest = await api("{ records(first: 1) { totalCount nodes { run { id } previous { id } } } }")
    assert newest == {
        "totalCount": 3,
        "nodes": [{"run": {"id": ids[4]}, "previous": {"id": ids[3]}}],
    }


async def test_placement_names_the_next_to_beat_and_stores_nothing(api):
    best, second, _ = await api.publish(*field(10_000, 13_500, 20_000))

    async def place(value):
        fields = f'placement(value: "{value}") {{ rank timesBehindLeader nextToBeat {{ id }} }}'
        found = (await api.group(best, fields))["placement"]
        return found["rank"], found["timesBehindLeader"], (found["nextToBeat"] or {}).get("id")

    assert await place("5 us") == (1, 0.5, None)
    assert await place("13.5 us") == (2, 1.35, best)
    assert await place("0,015 ms") == (3, 1.5, second)
    assert await api.group(best, "rankedCount") == {"rankedCount": 3}
    wrong = (
        f'{{ run(id: "{best}") {{ comparisonGroup {{ placement(value: "3 GB/s") {{ rank }} }} }} }}'
    )
    assert "does not measure time" in await api.error(wrong)


async def test_the_spread_counts_every_ranked_run(api):
    ids = await api.publish(*field(10, 11, 11, 900, 1000))
    bands = (await api.group(ids[0], "spread(bins: 4) { count best { id } }"))["spread"]
    assert bands == [{"count": 3, "best": {"id": ids[0]}}, {"count": 2, "best": {"id": ids[3]}}]


async def warnings(api, id):
    return {
        w["code"]: w["message"]
        for w in (await api.run(id, "warnings { code message }"))["warnings"]
    }


async def test_a_group_of_one_project_is_uncontested_until_a_rival_ranks(api):
    id, _ = await api.publish(*field(10, 11, project="solo"))
    assert "All 2 ranked runs" in (await warnings(api, id))["UNCONTESTED"]
    [rival] = await api.publish(entry(12, "rival"))
    assert await warnings(api, id) == {}
    await api.retract(rival)
    assert "UNCONTESTED" in await warnings(api, id)


async def test_a_leader_twice_as_good_in_a_group_of_five_is_an_outlier(api):
    leader, second, *_ = await api.publish(*field(100, 200, 210, 220))
    assert await warnings(api, leader) == {}
    await api.publish(entry(230, "fifth"))
    assert "2.0 times ahead of #2" in (await warnings(api, leader))["OUTLIER"]
    assert await warnings(api, second) == {}


async def test_a_neighbour_within_the_deviation_is_noise(api):
    spread = [{"metric": "latency", "statistic": "std", "unit": "ns", "value": 8}]
    near, far, _ = await api.publish(
        entry(100, "a", measurements=spread), entry(200, "b", measurements=spread), entry(105, "c")
    )
    assert "#2 (105 ns)" in (await warnings(api, near))["WITHIN_NOISE"]
    assert await warnings(api, far) == {}


async def test_a_run_is_disputed_while_an_authors_latest_verdict_is_against_it(api):
    id, _ = await api.publish(*field(10, 11))
    await api.attest(id, "COULD_NOT_REPRODUCE")
    await api.attest(id, "ENVIRONMENT_NOTE")
    assert "DISPUTED" in await warnings(api, id)
    await api.attest(id, "REPRODUCED")
    assert await warnings(api, id) == {}
