"""`importCreate`, and the imports that it leaves."""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import pytest

from bench.factories import entry, sha_of
from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.catalog.common.times import now
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.jobs.allowances import Allowances
from kernelgraph.resolvers.publishing import storing
from kernelgraph.resolvers.publishing.imports import batches, imports
from tests.support.api import faults, open_api, unverified
from tests.support.importing import cases, result

TABLE = "kernel,n,time,regs\nplain,8,2.5,13\nvector,8,0.5,20\n"
RUNS = "runs { nodes { rank import { id } primaryMeasurement { display } workload { label } } }"


async def test_typed_results_are_stored_and_ranked(api, store):
    parameters = [{"name": "n", "value": "4096"}]
    results = [
        result("softmax", value, implementation=name, parameters=parameters)
        for name, value in (("slow", 30), ("fast", 12.5))
    ]
    fields = f"id state by created unchanged refused projects gpus progress url {RUNS}"
    sent = (await api.imports(fields, await api.held("acme"), gpu="B200", results=results))[
        "import"
    ]
    runs = sorted(sent.pop("runs")["nodes"], key=lambda run: run["rank"])
    id = sent.pop("id")
    assert sent == {
        "state": "DONE",
        "by": "acme",
        "created": 2,
        "unchanged": 0,
        "refused": 0,
        "projects": ["acme"],
        "gpus": ["NVIDIA B200"],
        "progress": 1,
        "url": f"https://kg.example/imports/{id}",
    }
    assert [run["primaryMeasurement"]["display"] for run in runs] == ["12.5 µs", "30.0 µs"]
    assert {(run["import"]["id"], run["workload"]["label"]) for run in runs} == {(id, "n = 4096")}
    assert (await api(f'{{ runs(filter: {{import: "{id}"}}) {{ totalCount }} }}'))[
        "totalCount"
    ] == 2
    assert await api(f'{{ node(id: "{id}") {{ __typename }} }}') == {"__typename": "Import"}
    assert await unverified(store) == []


async def test_a_typed_result_and_its_file_are_one_run(api):
    token = await api.token()
    text = json.dumps([result("a", 5, parameters={"n": 8, "causal": True}, better="lower")])
    await api.imports("id", token, gpu="T4", files=[{"name": "a.json", "text": text}])
    parameters = [{"name": "n", "value": "8"}, {"name": "causal", "value": "true"}]
    typed = result("a", 5, parameters=parameters, better="LOWER_IS_BETTER")
    again = await api.imports("created unchanged", token, gpu="T4", results=[typed])
    assert again["import"] == {"created": 0, "unchanged": 1}


async def test_nothing_is_stored_until_every_question_is_answered(api, database):
    token, answers = await api.token(), {"gpu": "T4", "operation": "sum", "unit": "ms"}
    given = {
        "files": [{"name": "t.csv", "text": TABLE}, {"name": "b", "text": json.dumps(entry())}]
    }
    while (sent := await api.imports("created", token, **given))["questions"]:
        assert sent["import"] is None and database.runs.count_documents({}) == 0
        asked = sent["questions"][0]
        given[asked["field"]] = asked["suggestion"] or answers[asked["field"]]
    assert given.keys() >= answers.keys()
    assert (sent["import"], sent["refusals"]) == ({"created": 3}, [])


async def test_a_dry_run_needs_no_token_and_stores_nothing(api, database):
    await api.imports("id", await api.token(), gpu="T4", implementation="old", results=cases(1, 9))
    events = database.events.count_documents({})
    tried = await api.imports(f"id state {RUNS}", None, True, gpu="T4", results=cases(1, 20))
    [run] = tried["import"]["runs"]["nodes"]
    assert (run["rank"], run["import"]["id"]) == (2, tried["import"]["id"])
    assert tried["import"]["state"] == "DONE"
    assert database.events.count_documents({}) == events
    assert await api(f'{{ import(id: "{tried["import"]["id"]}") {{ id }} }}') is None
    assert faults(await api.imports(gpu="T4", results=cases(1))) == [("UNAUTHENTICATED", None)]


async def test_a_dry_run_without_a_token_holds_only_so_many_results(api):
    few = replace(Allowances.anonymous, runs=3)
    api.service.options = replace(api.service.options, allowances=Allowances(anonymous=few))
    assert (await api.imports("created", None, True, gpu="T4", results=cases(3)))["import"]
    with pytest.raises(AssertionError, match="more than 3 results"):
        await api.imports("id", None, True, gpu="T4", results=cases(4))


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"unit": "? s"}, "unit"),
        ({"commit": "HEAD"}, "commit"),
        ({"committedAt": "2026-01-01"}, "committedAt"),
        ({"decimalMark": "dash"}, "decimalMark"),
        ({"license": "Not a licence ("}, "license"),
        ({"results": []}, "files"),
    ],
)
async def test_a_bad_field_is_named(api, given, field):
    sent = await api.imports("id", await api.token(), **{"gpu": "T4", "results": cases(1)} | given)
    assert faults(sent) == [("INVALID", ["input", field])]


async def test_a_commit_its_code_and_its_licence_are_recorded(api):
    sent = await api.imports(
        "runs { nodes { commit { sha } series { branch } "
        "implementation { license files { text } } } }",
        await api.held("acme"),
        gpu="T4",
        commit=sha_of(1),
        branch="main",
        committedAt="2026-01-01",
        license="MIT",
        results=cases(1),
        sources=[{"name": "k.py", "text": "pass\r\n"}],
    )
    [run] = sent["import"]["runs"]["nodes"]
    assert (run["commit"], run["series"]) == ({"sha": sha_of(1)}, [{"branch": "main"}])
    assert run["implementation"] == {"license": "MIT", "files": [{"text": "pass\r\n"}]}


async def test_a_name_is_never_opened_and_no_file_is_kept(api, database, tmp_path):
    (secret := tmp_path / "secret.json").write_text(json.dumps(cases(1)))
    sent = await api.imports(
        "id", await api.token(), gpu="T4", files=[{"name": str(secret), "text": ""}]
    )
    assert sent["refusals"] == [{"file": str(secret), "line": None, "cause": "is empty"}]
    text = json.dumps([result("a", 1) | {"host": "gpu-7.corp.example"}])
    assert (
        await api.imports(
            "created", await api.token(), gpu="T4", files=[{"name": "a", "text": text}]
        )
    )["import"] == {"created": 1}
    stored = [each for name in database.list_collection_names() for each in database[name].find()]
    assert "gpu-7" not in str(stored)


async def test_an_export_is_not_taken(api, cli):
    await api.publish(entry())
    text = (await asyncio.to_thread(cli, "export", "-")).stdout
    for format in (None, "export"):
        files = [{"name": "all.jsonl", "text": text}]
        sent = await api.imports("id", await api.token(), files=files, format=format)
        assert sent["import"] is None
        assert "a server does not take it" in sent["refusals"][0]["cause"]


async def test_only_its_sender_and_moderators_see_its_refusals(api):
    text = json.dumps([result("a", 1), result("b", "from gpu-7")])
    sent = await api.imports(
        "id", await api.held("acme"), gpu="T4", files=[{"name": "a", "text": text}]
    )
    asking = f'{{ import(id: "{sent["import"]["id"]}") {{ refused refusals {{ cause }} }} }}'
    for token in (await api.held("acme"), await api.token()):
        assert "gpu-7" in (await api(asking, token))["refusals"][0]["cause"]
    for token in (None, await api.held("acme", "colleague"), await api.held("rival")):
        assert await api(asking, token) == {"refused": 1, "refusals": []}


async def test_imports_are_listed_newest_first_and_by_project(api):
    for project in ("a", "b", "a"):
        await api.imports("id", await api.held(project), gpu="T4", results=cases(1))
    listing = "query($p: String) { imports(project: $p) { nodes { by created } } }"
    assert [each["by"] for each in (await api(listing))["nodes"]] == ["a", "b", "a"]
    assert [each["created"] for each in (await api(listing, p="a"))["nodes"]] == [0, 1]


@pytest.fixture
def after_batches(monkeypatch):
    """Cuts an import into small batches, and awaits the function before the third is stored."""

    def install(act):
        take, add, seen = batches.take, storing.add, []

        async def counting(write, items, sender):
            seen.append(items)
            if len(seen) == 3:
                await act()
            return await add(write, items, sender)

        monkeypatch.setattr(batches, "take", lambda items, _: take(items, 4000))
        monkeypatch.setattr(storing, "add", counting)

    return install


async def test_sending_an_interrupted_import_again_completes_it(api, after_batches, store):
    async def fail():
        raise Unavailable("MongoDB is away")

    after_batches(fail)
    token, fields = await api.token(), "id state created unchanged progress error"
    with pytest.raises(AssertionError, match="MongoDB is away"):
        await api.imports("id", token, gpu="T4", results=cases(12))
    [cut] = (await api(f"{{ imports {{ nodes {{ {fields} }} }} }}", token))["nodes"]
    assert (cut["state"], cut["error"]) == ("INTERRUPTED", "MongoDB is away")
    assert 0 < cut["created"] < 12
    whole = (await api.imports(fields, token, gpu="T4", results=cases(12)))["import"]
    assert whole == cut | {"state": "DONE", "created": 12, "progress": 1, "error": None}
    assert await unverified(store) == []


@pytest.mark.parametrize("act", ["undo", "revoke"])
async def test_undoing_an_import_or_revoking_its_token_stops_it(api, after_batches, database, act):
    sender, _ = await api.held("acme"), await api.token()

    async def stop():
        if act == "revoke":
            await tokens.revoke(api.service.store, "acme")
            return
        undoing = f'importRetract(id: "{database.imports.find_one()["_id"]}", reason: "Wrong")'
        assert await api.mutate(undoing) == []

    after_batches(stop)
    sent = await api.imports("id", sender, gpu="T4", results=cases(12))
    assert faults(sent) == [({"undo": "CONFLICT", "revoke": "UNAUTHENTICATED"}[act], None)]
    stored, ranked = (database.runs.count_documents(q) for q in ({}, {"board": {"$exists": 1}}))
    assert 0 < stored < 12 and ranked == (0 if act == "undo" else stored)


async def test_a_silent_import_is_marked_and_its_subscriber_hears(api, database, store):
    id = (await api.imports("id", await api.token(), gpu="T4", results=cases(1)))["import"]["id"]
    for silence, state in ((timedelta(0), "running"), (2 * imports.LONGEST_SILENCE, "interrupted")):
        database.imports.update_one(
            {}, {"$set": {"reached": "running", "alive_at": now() - silence}}
        )
        async with open_api(store.connection.url) as other:
            await imports.mark_abandoned(other.service.store)
        assert database.imports.find_one()["reached"] == state
    following = f'subscription {{ importChanged(id: "{id}") {{ import {{ state }} }} }}'
    async with api.subscribe(following) as heard:
        assert (await heard())["data"]["importChanged"]["import"]["state"] == "INTERRUPTED"
        assert await api.mutate(f'importRetract(id: "{id}", reason: "Wrong")') == []
        assert (await heard())["data"]["importChanged"]["import"]["state"] == "RETRACTED"
