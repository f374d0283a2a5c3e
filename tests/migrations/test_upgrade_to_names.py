"""An implementation that release 81cdd75 stored can be found by its name."""

from tests.migrations.released import FORMATS, restore
from tests.support.api import open_api, unverified


async def test_a_released_run_is_found_by_its_implementations_name(new_url):
    fast = restore(FORMATS / "owners/database.json", new_url)["runs"]["fast"]
    async with open_api(new_url) as api:
        run = await api.run(fast, "implementation { name } commit { sha } series { id }")
        assert (run["commit"], run["series"]) == (None, [])
        name, project = run["implementation"]["name"].upper(), "nobody"
        found = await api.group(
            fast, f'runsBy(name: "{name}", project: "{project}") {{ nodes {{ id }} }}'
        )
        assert found["runsBy"]["nodes"] == [{"id": fast}]
        assert await unverified(api.service.store) == []
