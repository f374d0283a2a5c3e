"""Who may give a kernel a licence, and how one follows from its code."""

import copy

import pytest

from bench.factories import bundle, entry, id_of
from kernelgraph.resolvers.publishing import backfills
from tests.support.api import faults, unverified
from tests.support.source_code import KERNEL, naming, texts, with_text

UNDER_MIT = f"# SPDX-License-Identifier: MIT\n{KERNEL}"


def licensed(made, license, project=None):
    made = copy.deepcopy(made)
    [offered] = made["implementations"]
    offered |= {"license": license, "projectSlug": project or offered["projectSlug"]}
    return made


async def license_of(api, made):
    return (await api.run(id_of(made), "implementation { license }"))["implementation"]["license"]


@pytest.mark.parametrize("order", [1, -1])
async def test_the_codes_licence_counts_whether_the_text_comes_first_or_last(api, store, order):
    made = naming(UNDER_MIT)
    for part in [made, texts(UNDER_MIT)][::order]:
        assert faults(await api.send(part)) == []
    assert await license_of(api, made) == "MIT"
    assert await api.board(id_of(made), 'standings(by: {license: "MIT"})') == [(1, id_of(made))]
    assert await unverified(store) == []


async def test_a_late_text_licenses_more_runs_than_one_write_takes(api, database, monkeypatch):
    monkeypatch.setattr(backfills, "RUNS_AT_ONCE", 2)
    await api.publish(*(naming(UNDER_MIT, size=size) for size in range(1, 8)))
    await api.send(texts(UNDER_MIT))
    assert database.runs.count_documents({"license": "MIT"}) == 7


async def test_a_manifests_licence_stands_against_its_code_and_its_publisher(api):
    made = with_text(UNDER_MIT, license="ISC")
    await api.send(made)
    field = ["bundle", "implementations", "0", "license"]
    for other in ("MIT", "BSD 3", "M" * 201):
        assert [at for _, at in faults(await api.send(licensed(made, other)))] == [field]
    assert await license_of(api, made) == "ISC"


async def test_a_held_token_licenses_its_own_kernel_and_no_other(api, database):
    theirs, mine = with_text(KERNEL, project="rival"), naming(KERNEL, 900, "mine", project="team")
    await api.send(theirs)
    team = await api.held("team")
    for claim in (licensed(theirs, "MIT"), licensed(theirs, "MIT", "team")):
        refused = await api.send({"implementations": claim["implementations"]}, token=team)
        assert [code for code, _ in faults(refused)] == ["FORBIDDEN"]
    for license in ("MIT", "ISC"):
        assert faults(await api.send(licensed(mine, license), token=team)) == []
        assert (await license_of(api, mine), await license_of(api, theirs)) == (license, None)
    [event] = database.events.find({"type": "implementation_licensed"})
    assert "ISC" in str(event)


@pytest.mark.parametrize(("owner", "kept"), [("rival", None), ("team", "MIT")])
async def test_a_held_tokens_licence_lasts_only_while_its_project_has_the_kernel(api, owner, kept):
    made = entry(project=owner)
    assert faults(await api.send(licensed(made, "MIT", "team"), token=await api.held("team"))) == []
    await api.send(made)
    assert await license_of(api, made) == kept


async def test_a_rerun_cannot_license_the_kernel_that_it_measures(api):
    [id] = await api.publish(made := entry())
    again = licensed(bundle(entry(1001, at="2026-02-01T00:00:00Z")), "MIT")
    assert [code for code, _ in faults(await api.rerun(id, again))] == ["FORBIDDEN"]
    assert await license_of(api, made) is None
