"""The official order, deadlines, and standings over several groups."""

import asyncio
import json

import pytest

from bench.factories import bundle, entry, id_of
from tests.support.api import open_api

OVERALL = """query($groups: [ID!]!, $by: StandingsFilter, $first: Int! = 25, $after: String) {
  overallStandings(groups: $groups, by: $by, first: $first, after: $after) {
    totalCount pageInfo { endCursor }
    nodes { rank project { slug } entered wins geomeanTimesBehindLeader }
  }
}"""


def rows(page):
    return [
        (n["rank"], n["project"]["slug"], n["entered"], n["wins"], n["geomeanTimesBehindLeader"])
        for n in page["nodes"]
    ]


@pytest.fixture
async def groups(api):
    """One group of times and one of rates."""
    times = {"ant": 100, "bee": 400, "cat": 200, "dog": 100, "eel": 100}
    rates = {"ant": 10, "bee": 90, "cat": 45}
    first, *_, last = await api.publish(
        *(entry(value, name) for name, value in times.items()),
        entry(999, "slower", project="ant"),
        *(entry(value, name, unit="tflops") for name, value in rates.items()),
    )
    await api.send({"runs": entry(5000, "no project")["runs"]})
    return [(await api.group(id, "id"))["id"] for id in (first, last)]


async def test_most_groups_come_first_and_then_the_lowest_geomean(api, groups):
    assert rows(await api(OVERALL, groups=[*groups, groups[0]])) == [
        (1, "bee", 2, 1, 2),
        (1, "cat", 2, 0, 2),
        (2, "ant", 2, 1, 3),
        (3, "dog", 1, 1, 1),
        (3, "eel", 1, 1, 1),
    ]


async def test_it_pages_and_follows_writes(api, groups):
    first = await api(OVERALL, groups=groups, first=2)
    rest = await api(OVERALL, groups=groups[::-1], after=first["pageInfo"]["endCursor"])
    assert ([row[1] for row in rows(rest)], rest["totalCount"]) == (["ant", "dog", "eel"], 5)
    [id] = await api.publish(entry(90, "dog", unit="tflops"))
    assert rows(await api(OVERALL, groups=groups))[0] == (1, "dog", 2, 2, 1)
    await api.retract(id)
    assert rows(await api(OVERALL, groups=groups))[0][1] == "bee"


async def test_it_names_an_unknown_group_and_has_a_limit(api, groups):
    assert "no comparison group has the id 'x'" in await api.error(OVERALL, groups=[*groups, "x"])
    for wrong in ([], groups * 51):
        assert "give 1 to 100 groups" in await api.error(OVERALL, groups=wrong)


async def test_a_deadline_goes_by_the_servers_clock(api, groups):
    late = entry(1, "backdated", project="eel", at="2001-01-01T00:00:00Z")
    before = await api(OVERALL, groups=groups)
    await asyncio.sleep(0.002)  # The server's clock counts milliseconds.
    await api.send(bundle(late), token=await api.held("eel"))
    deadline = (await api.run(id_of(late), "publishedAt"))["publishedAt"]
    assert await api(OVERALL, groups=groups, by={"publishedBefore": deadline}) == before
    for best in ("true", "false"):
        field = f'standings(by: {{bestPerProject: {best}, NAME: "{deadline}"}})'
        assert (1, id_of(late)) in await api.board(id_of(late), field.replace("NAME", "asOf"))
        on_time = await api.board(id_of(late), field.replace("NAME", "publishedBefore"))
        assert on_time and id_of(late) not in [id for _, id in on_time]


async def test_a_run_is_self_reported_only_while_a_sources_run_ranks_beside_it(api):
    own, official = await api.publish(entry(5, "own"), entry(9, sourceNative={"source": "contest"}))

    async def is_flagged(id):
        return {"code": "SELF_REPORTED"} in (await api.run(id, "warnings { code }"))["warnings"]

    assert (await is_flagged(own), await is_flagged(official)) == (True, False)
    assert await api.board(own, 'standings(by: {source: "contest"})') == [(1, official)]
    await api.retract(official)
    assert not await is_flagged(own)


async def test_a_late_entry_to_the_real_catalog_is_self_reported(catalog_url, shared):
    """It is a dry run, since other tests share this database."""
    case = json.loads((shared / "cases/self-reported.json").read_text())
    async with open_api(catalog_url) as api:
        sent = await api.send(case, "runs { rank source { slug } warnings { code } }", dry_run=True)
    [run] = sent["runs"]
    assert (run["rank"], run["source"]) == (1, None)
    assert {"code": "SELF_REPORTED"} in run["warnings"]
