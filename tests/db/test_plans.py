from bench import plans
from bench.factories import entry, operation
from bench.rig import DOSSIER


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
    assert len(found) > 40
    assert [plan.query for plan in found if plan.scans_collection] == []
    # One operation has 100 of the 1,200 runs, and no query needs more than that.
    assert [plan for plan in found if plan.documents_examined > 101] == []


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
