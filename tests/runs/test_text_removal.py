"""Who may remove a source text, and what is left of it."""

import pytest
from bson import json_util

from bench.factories import id_of
from tests.support.api import faults, open_api, unverified
from tests.support.source_code import FASTER, KERNEL, naming, sha256, texts, with_text

SECRET = "PASSWORD=hunter2\n"
CODE = "implementation { sourceRemovedAt files { text } }"
FORBIDDEN = [("FORBIDDEN", ["digest"])]


async def remove(api, token=None, text=SECRET, reason="A password"):
    call = f'sourceTextRemove(digest: "{sha256(text)}", reason: "{reason}")'
    return faults(await api.mutate(call, token))


async def test_a_removed_text_is_gone_from_every_server_and_stays_gone(api, database, mongo):
    made, kept = with_text(SECRET, project="team"), with_text(KERNEL, 5, "kept")
    for each in (made, kept):
        await api.send(each)
    diff = f'{{ compare(runs: ["{id_of(made)}", "{id_of(kept)}"]) {{ sourceDiff }} }}'
    async with open_api(mongo("shared")) as other:
        assert "hunter2" in str(await other.run(id_of(made), CODE))
        assert "hunter2" in (await other(diff))["sourceDiff"]
        assert await remove(api) == []
        for token in (await api.token(), await api.held("team")):
            assert faults(await api.send(made, token=token)) == []
        dry = await api.send(with_text(SECRET, 7, "new"), f"runs {{ {CODE} }}", dry_run=True)
        assert dry["runs"][0]["implementation"]["files"] == []
        shown = (await other.run(id_of(made), CODE))["implementation"]
        assert shown["files"] == [] and shown["sourceRemovedAt"]
        assert await other(diff) == {"sourceDiff": None}
    assert await api.run(id_of(kept), CODE) == {
        "implementation": {"sourceRemovedAt": None, "files": [{"text": KERNEL}]}
    }
    stored = [list(database[name].find()) for name in database.list_collection_names()]
    assert "hunter2" not in json_util.dumps(stored)
    [event] = database.events.find({"type": "source_text_removed"})
    told = {"subject": sha256(SECRET), "actor": "token:admin", "reason": "A password"}
    assert told.items() <= event.items()
    assert await unverified(api.service.store) == []


async def test_a_mistake_is_refused(api):
    await api.send(texts(SECRET))
    assert await remove(api, text=FASTER) == [("NOT_FOUND", ["digest"])]
    assert await remove(api, reason=" ") == [("INVALID", ["reason"])]
    assert await remove(api) == []
    assert await remove(api) == [("CONFLICT", ["digest"])]


@pytest.mark.parametrize("apart", [False, True])
async def test_a_project_removes_the_text_that_it_sent(api, apart):
    team = await api.held("team")
    for name in ("first", "second"):
        made = naming(SECRET, name=name, project="team")
        for each in [made, texts(SECRET)] if apart else [made | texts(SECRET)]:
            await api.send(each, token=team)
    assert await remove(api, await api.held("rival")) == FORBIDDEN
    assert await remove(api, team) == []


@pytest.mark.parametrize("owner", ["author", "zeta", None])
async def test_stating_anothers_digest_gives_no_right_to_its_text(api, owner):
    made, team = with_text(SECRET, project=owner), await api.held("team")
    if owner is None:
        made["implementations"] = [made["implementations"][0]["manifest"]]
    assert faults(await api.send(made)) == []
    assert faults(await api.send(with_text(SECRET, name="copy", project="team"), token=team)) == []
    assert await remove(api, team) == FORBIDDEN
    assert await remove(api, await api.held(owner or "author")) == FORBIDDEN
    assert "hunter2" in str(await api.run(id_of(made), CODE))
    assert await remove(api) == []


async def test_nor_does_being_the_first_to_state_it_until_an_importer_agrees(api):
    await api.send(texts(SECRET))
    made, team = with_text(SECRET, project="team"), await api.held("team")
    assert faults(await api.send(made, token=team)) == []
    assert await remove(api, team) == FORBIDDEN
    await api.send(made)
    assert await remove(api, team) == []


async def test_no_text_is_banned_before_it_is_published(api):
    team = await api.held("team")
    await api.send(naming(KERNEL, name="squatter", project="team"), token=team)
    assert await remove(api, team, KERNEL) == [("NOT_FOUND", ["digest"])]
    await api.send(made := with_text(KERNEL, project="author"))
    assert await remove(api, team, KERNEL) == FORBIDDEN
    assert (await api.run(id_of(made), CODE))["implementation"]["files"] == [{"text": KERNEL}]
