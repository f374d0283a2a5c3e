"""What a held token may store in a day."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bench.factories import at_commit, bundle, entry, id_of, operation
from bench.processes import Server
from kernelgraph.catalog.access.quotas import Quota
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.resolvers.common.context import Options
from kernelgraph.resolvers.service import open_service, open_store
from tests.support.api import Api, faults
from tests.support.source_code import sha256, with_text

REFUSED = [("RATE_LIMITED", None)]


@pytest.fixture
def limited(mongo, database):
    """Gives a server of its own, with this quota."""

    @asynccontextmanager
    async def serve(**quota):
        async with (
            open_store(mongo("shared")) as store,
            open_service(store, Options(held_quota=Quota(**quota)), live=False) as service,
        ):
            yield Api(service)

    return serve


def runs(*values):
    return bundle(*(entry(value, project="team") for value in values))


async def test_runs_past_the_quota_are_refused_whole_until_the_next_day(limited, database):
    async with limited(runs=3) as api:
        team = await api.held("team")
        assert (await api.send(runs(1, 2), token=team))["created"] == 2
        refused = await api.send(runs(3, 4), token=team)
        assert faults(refused) == REFUSED
        assert "3 runs in a day (KERNELGRAPH_HELD_RUNS_PER_DAY)" in str(refused)
        assert database.runs.count_documents({}) == 2
        assert (await api.send(runs(3), token=team))["created"] == 1
        assert faults(await api.send(entry(name="rival"), token=await api.held("rival"))) == []
        assert (await api.send(runs(5, 6, 7, 8)))["created"] == 4
    async with limited(runs=3) as api:
        assert faults(await api.send(runs(4), token=team)) == REFUSED
    database.usage.update_many({}, {"$set": {"day": "2026-01-01"}})
    async with limited(runs=3) as api:
        assert (await api.send(runs(4, 9, 10), token=team))["created"] == 3


async def test_what_is_stored_already_and_a_dry_run_cost_nothing(limited, database):
    made = with_text("x" * 1000, project="team")
    async with limited(runs=1) as api:
        team = await api.held("team")
        assert (await api.send(made, dry_run=True, token=team))["created"] == 1
        assert (await api.send(made, token=team))["created"] == 1
    used = database.usage.find_one()
    async with limited(runs=1, bytes=1) as api:
        assert (await api.send(made, token=team))["unchanged"] == 1
    assert database.usage.find_one() == used


async def test_servers_that_race_share_one_quota(limited, database):
    async with limited(runs=7) as one, limited(runs=7) as other:
        team = await one.held("team")
        sent = ((one, other)[value % 2].send(runs(value), token=team) for value in range(1, 21))
        assert sum(each["created"] for each in await asyncio.gather(*sent)) == 7
    assert database.runs.count_documents({}) == 7


@pytest.mark.parametrize("what", ["texts", "manifests", "reruns", "attestations", "reports"])
async def test_bytes_count_whatever_they_come_in(limited, what):
    async with limited(bytes=30_000) as api:
        [id] = await api.publish(entry(project="team"))
        team = await api.token("lab", [Scope.PUBLISH, Scope.ATTEST, Scope.RERUN], ["team"])

        async def store(number):
            long = f"{number:04}" * 1000
            if what == "texts":
                return await api.send(with_text(long, project="team") | {"runs": []}, token=team)
            if what == "manifests":
                made = {"operations": [operation(f"op{number}{n}") for n in range(5)]}
                return await api.send(made, token=team)
            if what == "reruns":
                return await api.rerun(id, entry(number, project="team"))
            if what == "attestations":
                given = f'run: "{id}", type: REPRODUCED, body: "{long}"'
                return await api.mutate(f"attestationCreate(input: {{{given}}})", team)
            given = f'run: "{id}", reason: OTHER, detail: "{long}"'
            return await api.mutate(f"reportCreate(input: {{{given}}})", team)

        answers = [await store(number) for number in range(1, 20)]
    assert (faults(answers[0]), faults(answers[-1])) == ([], REFUSED)
    assert "30,000 bytes in a day (KERNELGRAPH_HELD_BYTES_PER_DAY)" in str(answers[-1])


async def test_a_token_with_no_quota_left_can_still_remove_its_text(limited):
    async with limited() as api:
        team = await api.held("team")
        await api.send(made := with_text("KEY=1", project="team"), token=team)
    async with limited(bytes=1) as api:
        assert faults(await api.retract(id_of(made), team)) == REFUSED
        removing = f'sourceTextRemove(digest: "{sha256("KEY=1")}", reason: "A key")'
        assert await api.mutate(removing, team) == []


async def test_the_defaults_are_ten_times_what_a_large_ci_needs(api, database):
    made = bundle(*(at_commit(number, 100, project="team") for number in range(40)))
    assert (await api.send(made, token=await api.held("team")))["created"] == 40
    used = database.usage.find_one()
    assert Quota.runs >= 10 * 1000 * used["runs"]
    assert Quota.bytes >= 10 * 1000 * used["bytes"]


def test_an_import_through_a_server_names_the_setting(cli, mongo, monkeypatch, tmp_path):
    results = [{"name": f"softmax{number}", "value": 9, "unit": "us"} for number in range(3)]
    with Server(tmp_path, mongo_url=mongo("shared"), held_runs_per_day=2) as server:
        monkeypatch.setenv("KERNELGRAPH_TOKEN", server.token("ci", "publish", projects=["team"]))
        done = cli("import", cli.file("results", results), "--gpu=B200", "--url", server.url)
    assert done.exit_code == 1
    assert "2 runs in a day (KERNELGRAPH_HELD_RUNS_PER_DAY)" in str(done.exception)
    assert "importing again adds the rest" in str(done.exception)
