from bench import plans
from bench.factories import at_commit, entry, operation
from bench.rig import DOSSIER
from kernelgraph.catalog.history.noise import RECENT_COMMITS
from tests.support.api import profiled


async def test_no_query_scans_the_runs(api, database):
    for number in range(12):
        computed = operation(f"operation-{number}")
        await api.publish(
            *(
                entry(1000 + n, f"kernel {number} {n % 4}", of=computed, size=1 + n % 20)
                for n in range(100)
            )
        )
    found = await plans.explain(api, database)
    assert len(found) > 140
    assert [plan.query for plan in found if plan.scans_collection] == []
    # One operation has 100 of the 1,200 runs, and no query needs more than that.
    assert [plan for plan in found if plan.runs_examined > 101] == []


async def test_a_warm_read_of_a_run_takes_two_commands_at_most(api, database):
    first, second, _ = await api.publish(*(entry(value) for value in (30, 20, 10)))
    await api(DOSSIER, id=first)
    await api(DOSSIER, id=first)
    database.command("profile", 2)
    assert (await api(DOSSIER, id=second))["rank"] == 2
    database.command("profile", 0)
    commands = database["system.profile"].count_documents({"appName": {"$exists": True}})
    database["system.profile"].drop()
    assert 1 <= commands <= 2


async def test_no_query_on_a_long_series_reads_its_runs(api, database):
    await api.publish(*(at_commit(n, 1000 + n, size=size) for n in range(300) for size in (1, 2)))
    found = [plan for plan in await plans.explain(api, database) if "series" in plan.query]
    assert len(found) >= 4
    assert [plan for plan in found if plan.scans_collection or plan.runs_examined] == []
    # These read several series or groups in one command.
    query = """{ project(slug: "kernel") { series { nodes {
      noise group { runsBy(name: "kernel", first: 1) { pageInfo { hasNextPage } } } } } } }"""
    with profiled(database) as commands:
        await api(query)
    [levels] = [each for each in commands if each["command"].get("returnKey")]
    assert levels["keysExamined"] < 2 * (RECENT_COMMITS + 5) and levels["docsExamined"] == 0
    # MongoDB reads a board a batch of 101 at a time, and each board has 300 runs.
    boards = [each for each in commands if "$lookup" in repr(each["command"])]
    assert 0 < sum(each["docsExamined"] for each in boards) < 2 * 110
