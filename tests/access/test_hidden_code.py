"""An entry's code is hidden until its contest closes."""

import json

import pytest

from bench.factories import bundle, entry, id_of
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.resolvers.publishing import exporting
from tests.sources.support import examples
from tests.support.accounts import (
    close,
    contest_on,
    founder,
    in_hours,
    member,
    next_millisecond,
    open_to_all,
    try_contest,
)
from tests.support.api import faults, open_api
from tests.support.source_code import FASTER, KERNEL, naming, solution, texts, with_text

REFERENCE = with_text(KERNEL, 50, "reference", project="host")
ENTRY = with_text(FASTER, 5, "secret", project="red")
SOLUTION = {"name": "solution.json", "text": json.dumps(solution(main=FASTER))}


@pytest.fixture
async def api(store):
    async with open_to_all(store) as opened:
        yield opened


async def open_contest(api):
    await api.send(REFERENCE)
    return await contest_on(api, REFERENCE)


async def send(api, made, project):
    assert faults(await api.send(made, token=await api.held(project))) == []
    return id_of(made) if "runs" in made else None


async def imports(api, token=None, **given):
    assert (await api.imports("id", token or await api.token(), **given))["refusals"] == []
    await next_millisecond()


def without_project(made):
    return made | {"implementations": [made["implementations"][0]["manifest"]], "projects": []}


async def code(api, run, viewer=None):
    query = f'{{ run(id: "{run}") {{ implementation {{ files {{ text }} }} }} }}'
    return [file["text"] for file in (await api(query, viewer))["implementation"]["files"]]


async def test_only_its_project_and_moderators_see_it_until_the_close(api):
    await open_contest(api)
    ada = await founder(api, "ada", "red")
    await api.send(ENTRY, token=ada)
    run = id_of(ENTRY)
    diff = f'{{ compare(runs: ["{id_of(REFERENCE)}", "{run}"]) {{ sourceDiff lineEndsNote }} }}'
    rival = await api.token("rival", list(Scope), ["blue"])
    importer = await api.token("importer", [Scope.PUBLISH, Scope.READ, Scope.ADMIN])
    for viewer in (ada, await api.held("red"), await api.token("judge", [Scope.MODERATE])):
        assert await code(api, run, viewer) == [FASTER]
        assert "x + x" in (await api(diff, viewer))["sourceDiff"]
    for viewer in (None, rival, importer, await founder(api, "eve", "green")):
        assert await code(api, run, viewer) == []
        assert await api(diff, viewer) == {"sourceDiff": None, "lineEndsNote": None}
    assert (await api.run(run, "implementation { sourceHiddenUntil }"))["implementation"] != {
        "sourceHiddenUntil": None
    }
    await close(api)
    assert await code(api, run) == [FASTER]


@pytest.mark.parametrize("is_early", [False, True])
@pytest.mark.parametrize("size", [1, 2], ids=["as an entry", "elsewhere"])
async def test_stating_its_digest_reveals_nothing(api, size, is_early):
    await open_contest(api)
    theft = naming(FASTER, 4, "theft", size=size, project="blue")
    await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    for made, project in [(texts(FASTER), "red"), (theft, "blue")][:: -1 if is_early else 1]:
        await send(api, made, project)
    assert await code(api, id_of(theft), await api.held("blue")) == []
    assert await code(api, id_of(theft)) == []
    assert await code(api, id_of(ENTRY), await api.held("red")) == [FASTER]


async def test_a_rival_who_invites_the_entrant_is_not_taken_for_a_sender(api):
    await open_contest(api)
    ada, eve = await founder(api, "ada", "red"), await founder(api, "eve", "blue")
    await api.send(naming(FASTER, 5, "secret", project="red"), token=ada)
    await api.send(theft := naming(FASTER, 4, "theft", project="blue"), token=eve)
    await member(api, "ada", "blue", eve)
    assert faults(await api.send(texts(FASTER), token=ada)) == []
    assert await code(api, id_of(theft), eve) == []
    sources = [{"name": "kernel.py", "text": FASTER}]
    assert (await api.imports("id", ada, project="red", sources=sources))["refusals"] == []
    assert await code(api, id_of(ENTRY), ada) == [FASTER]
    assert faults(await api.send(ENTRY, token=ada)) == []
    assert await code(api, id_of(theft), eve) == []


async def test_a_dry_run_that_claims_it_reveals_nothing(api):
    await open_contest(api)
    await send(api, ENTRY, "red")
    fields = "runs { implementation { files { text } } }"
    importer = await api.token("importer", [Scope.PUBLISH])
    for sender, name in ((await api.held("blue"), "theft"), (importer, "secret")):
        claim = naming(FASTER, 4, name, project="blue")
        answer = await api.send(claim, fields, dry_run=True, token=sender)
        assert answer["runs"] == [{"implementation": {"files": []}}]


async def test_an_entrant_cannot_hide_code_that_was_public(api):
    await open_contest(api)
    library = await send(api, with_text(FASTER, 5, "library", size=2, project="green"), "green")
    for name, text in (("one", KERNEL), ("two", FASTER)):
        await send(api, with_text(text, 9, name, project="red"), "red")
    assert await code(api, id_of(REFERENCE)) == [KERNEL]
    assert await code(api, library) == [FASTER]


async def test_sending_public_code_first_gives_no_right_to_hide_it(api):
    await send(api, with_text(KERNEL, 9, "early", size=7, project="red"), "red")
    await open_contest(api)
    await send(api, with_text(KERNEL, 60, "entry", project="red"), "red")
    assert await code(api, id_of(REFERENCE)) == [KERNEL]


async def test_code_from_before_senders_were_noted_stays_public(api, database, mongo):
    await open_contest(api)
    database.text_senders.delete_many({})
    async with open_api(mongo("shared")) as upgraded:
        await send(upgraded, with_text(KERNEL, 9, "copy", project="red"), "red")
        assert await code(upgraded, id_of(REFERENCE)) == [KERNEL]


@pytest.mark.parametrize("bundled", [naming, with_text])
async def test_a_judges_rerun_of_a_thief_neither_reveals_nor_hides(api, bundled):
    await open_contest(api)
    await api.send(ENTRY)
    for text in (FASTER, KERNEL):
        theft = await send(api, naming(text, 4, "theft", project="blue"), "blue")
        assert faults(await api.rerun(theft, bundled(text, 5, "theft", project="blue"))) == []
        shown = [KERNEL] if text == KERNEL else []
        assert await code(api, theft, await api.held("blue")) == await code(api, theft) == shown


async def test_code_that_the_judge_attaches_to_an_entry_is_hidden(api):
    await open_contest(api)
    run = await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    assert faults(await api.send(texts(FASTER))) == []
    assert (await code(api, run), await code(api, run, await api.held("red"))) == ([], [FASTER])


async def test_a_text_that_several_projects_state_is_stored_and_shown_to_none_of_them(api):
    await open_contest(api)
    for slug, size in (("aaa", 2), ("red", 1), ("zzz", 2)):
        run = await send(api, naming(FASTER, 5, slug, size=size, project=slug), slug)
    assert faults(await api.send(texts(FASTER))) == []
    assert await code(api, run, await api.held("zzz")) == []
    assert await code(api, run, await api.token()) == [FASTER]


@pytest.mark.parametrize("way", ["bundle", "source"])
async def test_a_judge_who_sends_an_entry_beside_its_thiefs_run_reveals_nothing(api, way):
    await open_contest(api)
    theft = naming(FASTER, 4, "theft", size=2, project="blue")
    both = bundle(theft, naming(FASTER, 5, "secret", project="red"))
    if way == "bundle":
        assert faults(await api.send(both | texts(FASTER))) == []
    else:
        files = [{"name": "runs.json", "text": json.dumps(both)}]
        sources = [{"name": "kernel.py", "text": FASTER}]
        sent = await api.imports("id", await api.token(), files=files, sources=sources)
        assert sent["refusals"] == []
    assert await code(api, id_of(theft), await api.token()) == [FASTER]
    assert await code(api, id_of(theft), await api.held("blue")) == []


@pytest.mark.parametrize("is_early", [False, True])
@pytest.mark.parametrize("way", ["files", "sources"])
async def test_stating_the_digest_of_one_file_of_a_solution_reveals_nothing(api, way, is_early):
    def file(name, value):
        return {"name": name, "text": json.dumps(value)}

    async def judge_imports():
        trace = examples.TRACE | {"solution": "scale_triton"}
        given = {"files": [file("definition.json", examples.DEFINITION), file("trace.json", trace)]}
        given.setdefault(way, []).append(SOLUTION)
        await imports(api, **given)

    await open_contest(api)
    theft = naming(FASTER, 4, "theft", size=2, project="blue")
    if is_early:
        await send(api, theft, "blue")
    await judge_imports()
    await send(api, theft, "blue")
    await judge_imports()
    assert await code(api, id_of(theft), await api.token()) == [FASTER]
    assert await code(api, id_of(theft), await api.held("blue")) == []
    await close(api)
    assert await code(api, id_of(theft)) == [FASTER]


@pytest.mark.parametrize("project", ["blue", None])
async def test_an_entrys_solution_is_not_the_project_of_the_import_that_brings_it(api, project):
    await open_contest(api)
    run = await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    await imports(api, files=[SOLUTION], project=project)
    theft = await send(api, naming(FASTER, 4, "theft", size=2, project="blue"), "blue")
    assert faults(await api.send(without_project(naming(FASTER, 3, "other", size=2)))) == []
    assert await code(api, theft, await api.held("blue")) == await code(api, run) == []


@pytest.mark.parametrize("way", ["files", "sources"])
async def test_a_solution_of_the_catalog_stays_public(api, way):
    await open_contest(api)
    await api.send(library := naming(FASTER, 5, "library", size=2, project="green"))
    await imports(api, **{"files": [], way: [SOLUTION]})
    assert await code(api, id_of(library)) == [FASTER]


async def test_a_rerun_does_not_make_a_thiefs_statement_the_catalogs(api):
    await open_contest(api)
    theft = await send(api, naming(FASTER, 4, "theft", size=2, project="blue"), "blue")
    assert faults(await api.rerun(theft, naming(FASTER, 5, "theft", size=2, project="blue"))) == []
    await imports(api, files=[SOLUTION])
    assert await code(api, theft, await api.held("blue")) == []


async def test_a_judge_who_sends_a_stored_text_again_gives_no_project_the_right_to_read_it(api):
    await open_contest(api)
    await api.send(texts(FASTER))
    theft = await send(api, naming(FASTER, 4, "theft", project="blue"), "blue")
    await api.send(texts(FASTER))
    assert await code(api, theft, await api.held("blue")) == []


async def test_a_member_of_two_projects_sends_code_for_the_one_in_their_bundle(api):
    await open_contest(api)
    ada, eve = await founder(api, "ada", "red"), await founder(api, "eve", "blue")
    await member(api, "ada", "blue", eve)
    await api.send(naming(FASTER, 4, "theft", project="blue"), token=eve)
    await api.send(ENTRY, token=ada)
    assert (await code(api, id_of(ENTRY), ada), await code(api, id_of(ENTRY), eve)) == (
        [FASTER],
        [],
    )


async def test_a_team_cannot_send_its_code_for_a_project_that_is_not_its_own(api):
    await open_contest(api)
    run = await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    await send(api, naming(FASTER, 4, "theft", size=2, project="blue"), "blue")
    await imports(api, await api.held("red"), files=[SOLUTION], project="blue")
    assert await code(api, run, await api.held("blue")) == await code(api, run) == []


async def test_a_member_of_two_projects_publishes_a_solution_for_the_one_that_states_it(api):
    await open_contest(api)
    ada = await founder(api, "ada", "green")
    await member(api, "ada", "blue", await founder(api, "eve", "blue"))
    await api.send(library := naming(FASTER, 5, "library", size=2, project="green"), token=ada)
    await imports(api, ada, files=[SOLUTION])
    assert await code(api, id_of(library)) == [FASTER]


async def test_a_judge_who_sends_a_stored_entrys_code_with_its_thiefs_run_reveals_nothing(api):
    await open_contest(api)
    run = await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    await api.send(theft := with_text(FASTER, 4, "theft", size=2, project="blue"))
    assert await code(api, id_of(theft), await api.held("blue")) == await code(api, run) == []


async def test_entering_with_a_digest_gives_no_right_to_hide_what_another_then_publishes(api):
    await open_contest(api)
    await send(api, naming(FASTER, 9, "copy", project="red"), "red")
    library = await send(api, with_text(FASTER, 5, "library", size=2, project="green"), "green")
    await next_millisecond()
    await send(api, texts(FASTER), "red")
    assert await code(api, library) == [FASTER]


async def test_code_that_the_judge_sends_before_its_entry_is_hidden(api):
    await open_contest(api)
    await api.send(texts(FASTER))
    await next_millisecond()
    run = await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    assert await code(api, run) == []
    await send(api, ENTRY, "red")
    assert (await code(api, run), await code(api, run, await api.held("red"))) == ([], [FASTER])


async def test_sending_an_entrys_code_again_does_not_show_it_to_the_senders_other_project(api):
    await open_contest(api)
    ada, eve = await founder(api, "ada", "red"), await founder(api, "eve", "blue")
    await api.send(ENTRY, token=ada)
    await api.send(theft := naming(FASTER, 4, "theft", project="blue"), token=eve)
    await member(api, "ada", "blue", eve)
    assert (await api.send(ENTRY, token=ada))["unchanged"] == 1
    assert await code(api, id_of(theft), eve) == []


async def test_a_thiefs_statement_does_not_count_as_publishing_the_code(api):
    await open_contest(api)
    await send(api, {"implementations": ENTRY["implementations"]}, "red")
    theft = await send(api, naming(FASTER, 4, "theft", size=2, project="blue"), "blue")
    await api.send(texts(FASTER))
    await next_millisecond()
    await send(api, naming(FASTER, 5, "secret", project="red"), "red")
    assert await code(api, theft) == []


async def test_a_failed_attempt_hides_its_code_too(api):
    await open_contest(api)
    failed = with_text(FASTER, None, "broken", project="red", status="runtime_error")
    assert await code(api, await send(api, failed, "red")) == []


async def test_the_reference_stays_public_when_the_judge_measures_it_again(api):
    await open_contest(api)
    assert faults(await api.send(with_text(KERNEL, 51, "reference", project="host"))) == []
    assert await code(api, id_of(REFERENCE)) == [KERNEL]


async def test_an_export_leaves_out_a_new_text_that_nothing_states_until_the_close(api):
    async def exported():
        lines = []
        await exporting.export(api.service.store, lines.append)
        return b"".join(lines)

    await open_contest(api)
    await api.send(texts("# One file of a solution"))
    assert b"One file" not in await exported()
    await close(api)
    assert b"One file" in await exported()


async def test_whoever_sends_the_same_file_sees_it_too(api):
    await open_contest(api)
    await send(api, ENTRY, "red")
    same = await send(api, with_text(FASTER, 6, "same", project="blue"), "blue")
    assert await code(api, same, await api.held("blue")) == [FASTER]
    assert await code(api, same) == []


async def test_an_entry_that_the_judge_publishes_is_hidden_too(api):
    await open_contest(api)
    await api.send(ENTRY)
    theft = await send(api, naming(FASTER, 4, "theft", project="blue"), "blue")
    assert await code(api, theft, await api.held("blue")) == []
    assert await code(api, id_of(ENTRY), await api.held("red")) == [FASTER]


async def test_it_stays_hidden_when_its_run_is_withdrawn_or_its_project_suspended(api):
    await open_contest(api)
    run = await send(api, ENTRY, "red")
    await api.retract(run)
    await api.mutate('projectSuspend(slug: "red", reason: "Why")')
    assert await code(api, run) == []


async def test_it_is_hidden_until_the_last_of_its_contests_closes(api):
    groups = await open_contest(api)
    await try_contest(api, slug="long", groups=groups, closesAt=in_hours(9))
    run = await send(api, ENTRY, "red")
    await close(api)
    assert await code(api, run) == []
    await close(api, "long")
    assert await code(api, run) == [FASTER]


async def test_a_subscriber_is_not_given_a_moderators_answer(api):
    await open_contest(api)
    query = "subscription { runPublished { run { implementation { files { text } } } } }"
    async with api.subscribe(query, await api.token()) as judge, api.subscribe(query) as visitor:
        await send(api, ENTRY, "red")
        assert "x + x" in str(await judge())
        assert (await visitor())["data"]["runPublished"]["run"] == {"implementation": {"files": []}}


async def test_code_outside_a_contest_is_public(api):
    await contest_on(api, entry())
    elsewhere = await send(api, with_text(FASTER, size=2, project="red"), "red")
    await api.send(nobodys := without_project(with_text(KERNEL, 5, "other", size=2)))
    assert (await code(api, elsewhere), await code(api, id_of(nobodys))) == ([FASTER], [KERNEL])
