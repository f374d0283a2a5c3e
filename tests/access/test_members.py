"""Signing up, creating projects, and their members and tokens."""

import asyncio
from datetime import timedelta

import pytest

from bench.factories import entry, id_of
from kernelgraph.catalog.access.lookalikes import shapes_of
from kernelgraph.catalog.access.quotas import Quota
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.catalog.common.errors import Forbidden, Invalid
from kernelgraph.resolvers.access import members, tokens
from kernelgraph.resolvers.publishing import bundles
from kernelgraph.server.settings import Settings
from tests.support.accounts import (
    founder,
    invitation,
    member,
    next_millisecond,
    open_to_all,
    person_id,
    signed_in,
    token_of,
)
from tests.support.api import ERRORS, api_over, faults, open_api
from tests.support.source_code import FASTER, KERNEL, naming, sha256, texts, with_text

FORBIDDEN = [("FORBIDDEN", None)]
REPORT = 'reportCreate(input: {run: "%s", reason: OTHER, detail: "Odd"})'
ATTEST = 'attestationCreate(input: {run: "%s", type: REPRODUCED, body: "Yes"})'


@pytest.fixture
async def api(store):
    async with open_to_all(store) as opened:
        yield opened


def create(slug, name=None):
    return f'projectCreate(slug: "{slug}", name: "{name or slug}")'


def accept(secret):
    return f'invitationAccept(secret: "{secret}")'


async def remove(api, slug, person, by):
    id = await person_id(api, person)
    return await api.mutate(f'memberRemove(project: "{slug}", member: "{id}")', by)


async def names_in(api, slug):
    found = await api(f'{{ project(slug: "{slug}") {{ members {{ name }} }} }}')
    return [each["name"] for each in found["members"]]


async def test_by_default_signing_in_gains_nothing(store):
    async with api_over(store) as api:
        [run] = await api.publish(entry())
        ada = await signed_in(api, "ada")
        assert await api("{ viewer { scopes memberOf { slug } } }", ada) == {
            "scopes": [],
            "memberOf": [],
        }
        assert faults(await api.mutate(ATTEST % run, ada)) == FORBIDDEN
        assert faults(await api.mutate(create("red"), ada)) == FORBIDDEN
        assert faults(await api.send(entry(5, project="red"), token=ada)) == FORBIDDEN


async def test_an_invited_member_publishes_though_sign_up_is_closed(store):
    async with api_over(store) as api:
        assert await api.mutate(create("red")) == []
        ada = await member(api, "ada", "red")
        assert faults(await api.send(made := entry(5, project="red"), token=ada)) == []
        assert faults(await api.mutate(ATTEST % id_of(made), ada)) == FORBIDDEN


@pytest.mark.parametrize("is_open", [False, True])
async def test_signing_in_does_not_lift_the_cap_on_reports(store, is_open):
    async with (open_to_all if is_open else api_over)(store) as api:
        [run] = await api.publish(entry())
        ada = await signed_in(api, "ada")
        answers = [faults(await api.mutate(REPORT % run, ada)) for _ in range(21)]
        assert answers == [[]] * 20 + [[("RATE_LIMITED", None)]]


async def test_signing_up_never_opens_a_private_server(store):
    async with open_to_all(store, private=True) as api:
        ada = await signed_in(api, "ada")
        for query in (
            "{ runs { totalCount } }",
            f"mutation {{ {create('red')} {{ __typename }} }}",
        ):
            assert "needs the scope read" in await api.error(query, ada)


def test_open_sign_up_needs_a_way_to_sign_in(monkeypatch):
    monkeypatch.setenv("KERNELGRAPH_SIGN_UP", "open")
    with pytest.raises(Invalid, match="needs a way to sign in"):
        Settings.load()


async def test_a_new_project_has_its_founder_and_takes_their_runs_alone(api):
    ada = await founder(api, "ada", "red")
    assert await names_in(api, "red") == ["ada"]
    results = [{"name": "softmax", "value": 3, "unit": "us"}]
    sent = await api.imports("by projects created", ada, gpu="T4", results=results)
    assert sent["import"] == {"by": "ada", "projects": ["red"], "created": 1}
    refused = await api.send(entry(project="blue"), token=ada)
    assert [error["code"] for error in refused["userErrors"]] == ["FORBIDDEN"] * 2


async def test_one_request_can_create_a_project_and_its_token(api):
    token = 'tokenCreate(input: {name: "ci", scopes: [PUBLISH], projects: ["red"]}) { secret }'
    query = f"mutation {{ {create('red')} {{ __typename }} {token} }}"
    answer = await api.answer(query, await signed_in(api, "ada"))
    assert answer["data"]["tokenCreate"]["secret"].startswith("kg_")


async def test_leaving_a_project_makes_no_room_for_another(api):
    ada = await signed_in(api, "ada")
    for slug in ("one", "two", "three"):
        assert await api.mutate(create(slug), ada) == []
    await member(api, "bob", "one", ada)
    assert await remove(api, "one", ada, by=ada) == []
    assert faults(await api.mutate(create("four"), ada)) == [("RATE_LIMITED", None)]


@pytest.mark.parametrize(
    ("slug", "name", "field"),
    [
        ("flashinfer", "Mine", "slug"),
        ("flash-infer", "Mine", "slug"),
        ("f1ashinfer", "Mine", "slug"),
        ("mine", "FlashInfer", "name"),
        ("mine", "FIash lnfer!", "name"),
        ("mine", "Fl\N{CYRILLIC SMALL LETTER A}shInf\N{CYRILLIC SMALL LETTER IE}r", "name"),
        (
            "mine",
            "\N{FULLWIDTH LATIN CAPITAL LETTER F}lásh\N{GREEK CAPITAL LETTER IOTA}nfer",
            "name",
        ),
        ("mine", "FlashInfer\N{HANGUL FILLER}", "name"),
        ("mine", "FlashInfer\N{CANADIAN SYLLABICS FINAL MIDDLE DOT}", "name"),
        ("mine", "\N{LATIN LETTER SMALL CAPITAL F}lashInfer", "name"),
        ("mine", "A\N{GREEK LUNATE SIGMA SYMBOL}me", "name"),
        ("blue-shift", "Mine", "slug"),
        ("acrne", "Mine", "slug"),
        ("acme", "Mine", "slug"),
    ],
)
async def test_a_new_project_cannot_pass_for_another(api, slug, name, field):
    await api.publish(entry(project="flashinfer"))
    await api.held("acme")  # It has a token, and no run yet.
    await api.mutate(create("blue", "Blue Shift"))
    ada = await signed_in(api, "ada")
    assert faults(await api.mutate(create(slug, name), ada)) == [("CONFLICT", [field])]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("team-1", "team-2"),
        ("快核", "慢核"),
        ("Тест", "Тесть"),
        ("+", "#"),
        ("राम", "रोम"),
        ("パン", "バン"),
    ],
)
def test_names_that_differ_to_the_eye_are_told_apart(one, other):
    assert shapes_of(one).isdisjoint(shapes_of(other))
    assert not shapes_of(one).isdisjoint(shapes_of(one.upper()))


async def test_a_rename_cannot_pass_for_another_either(api):
    await api.publish(entry(project="liger"))
    ada = await founder(api, "ada", "red")
    call = (
        'projectRename(slug: "red", name: "L\N{CYRILLIC SMALL LETTER BYELORUSSIAN-UKRAINIAN I}ger")'
    )
    assert faults(await api.mutate(call, ada)) == [("FORBIDDEN", ["name"])]


async def test_of_two_who_ask_for_one_name_at_once_only_one_gets_it(api):
    people = [await signed_in(api, login) for login in ("ada", "bob")]
    calls = (create("red", "Swift"), create("blue", "SWIFT"))
    answers = await asyncio.gather(*map(api.mutate, calls, people))
    assert sorted(map(faults, answers)) == [[], [("CONFLICT", ["name"])]]


@pytest.mark.parametrize("slug", ["Red", "a b", "-a", "a_b", "x" * 65, ""])
async def test_a_slug_is_small_letters_digits_and_hyphens(api, slug):
    answer = await api.mutate(create(slug, "Mine"), await signed_in(api, "ada"))
    assert faults(answer) == [("INVALID", ["slug"])]


async def test_an_invitation_is_for_one_person_once(api):
    ada = await founder(api, "ada", "red")
    secret = await invitation(api, "red", ada)
    assert await api(f'{{ invitedTo(secret: "{secret}") {{ slug }} }}') == {"slug": "red"}
    bob, eve = await signed_in(api, "bob"), await signed_in(api, "eve")
    assert await api.mutate(accept(secret), ada) == []  # A member does not use it up.
    assert await api.mutate(accept(secret), bob) == await api.mutate(accept(secret), bob) == []
    assert faults(await api.mutate(accept(secret), eve)) == [("NOT_FOUND", ["secret"])]
    assert await remove(api, "red", bob, by=ada) == []
    assert faults(await api.mutate(accept(secret), bob)) == [("NOT_FOUND", ["secret"])]
    assert await api(f'{{ invitedTo(secret: "{secret}") {{ slug }} }}') is None
    assert await names_in(api, "red") == ["ada"]


async def test_a_removed_member_cannot_come_back_by_an_invitation_that_they_kept(api):
    ada = await founder(api, "ada", "red")
    eve, kept = await member(api, "eve", "red", ada), await invitation(api, "red", ada)
    await next_millisecond()
    await remove(api, "red", eve, by=ada)
    assert faults(await api.mutate(accept(kept), eve)) == [("NOT_FOUND", ["secret"])]
    await member(api, "eve", "red", ada)


async def test_an_invitation_lasts_a_week(api, database, mongo):
    secret = await invitation(api, "red", await founder(api, "ada", "red"))
    stored, joined = database.invitations.find_one(), database.memberships.find_one()["changed_at"]
    assert secret not in str(stored)
    assert timedelta(weeks=1) <= stored["expires_at"] - joined < timedelta(weeks=1, hours=1)
    database.invitations.update_one({}, {"$set": {"expires_at": joined}})
    async with open_api(mongo("shared")) as other:
        answer = await other.mutate(accept(secret), await signed_in(other, "bob"))
    assert faults(answer) == [("NOT_FOUND", ["secret"])]


async def test_an_invitation_ends_with_its_inviters_rights(api):
    ada = await founder(api, "ada", "red")
    bob, thief = await member(api, "bob", "red", ada), await api.token("stolen", [Scope.MODERATE])
    secrets = [await invitation(api, "red", inviter) for inviter in (bob, thief)]
    await remove(api, "red", bob, by=ada)
    await tokens.revoke(api.service.store, "stolen")
    for secret in secrets:
        assert faults(await api.mutate(accept(secret), bob)) == [("NOT_FOUND", ["secret"])]


async def test_a_moderator_lets_a_person_claim_a_project_of_the_catalog(api):
    await api.publish(entry(project="liger"))
    ada = await member(api, "ada", "liger")
    assert faults(await api.send(entry(5, "new", project="liger"), token=ada)) == []


async def test_taking_a_slug_first_gives_no_right_to_erase_what_a_mirror_brings(api):
    async def erase(text, by):
        return faults(
            await api.mutate(f'sourceTextRemove(digest: "{sha256(text)}", reason: "No")', by)
        )

    eve = await founder(api, "eve", "red")
    await api.send(with_text(FASTER, 4, "own", project="red"), token=eve)
    await api.send(naming(FASTER, 6, "own", project="red"))
    assert await erase(FASTER, eve) == []
    await api.send(naming("x = 1", 4, "stated", project="red"), token=eve)
    await api.send(texts("x = 1"))
    assert await erase("x = 1", eve) == [("FORBIDDEN", ["digest"])]
    await api.send(with_text(KERNEL, 5, "mirrored", project="red"))
    friend, token = await member(api, "bob", "red", eve), await token_of(api, eve, "ci", "red")
    assert await erase(KERNEL, eve) == await erase(KERNEL, token) == [("FORBIDDEN", ["digest"])]
    assert await remove(api, "red", eve, friend) == []
    assert await erase(KERNEL, friend) == [("FORBIDDEN", ["digest"])]
    assert await erase(KERNEL, await api.token()) == []

    await api.send(with_text("pass", 5, "claimed", project="blue"))
    assert await erase("pass", await member(api, "ada", "blue")) == []


async def test_a_project_has_a_limit_on_members_and_a_person_on_projects(api, monkeypatch):
    monkeypatch.setattr(members, "MOST_MEMBERS", 2)
    monkeypatch.setattr(members, "MOST_JOINED", 1)
    ada, eve = await founder(api, "ada", "red"), await founder(api, "eve", "blue")
    secret = await invitation(api, "red", ada)
    [error] = await api.mutate(accept(secret), eve)
    assert "a member of 1 projects" in error["message"]
    await member(api, "bob", "red", ada)
    [error] = await api.mutate(accept(secret), await signed_in(api, "cy"))
    assert "may have 2 members" in error["message"]
    assert await names_in(api, "red") == ["ada", "bob"]


async def test_a_member_has_a_limit_on_unused_invitations(api, monkeypatch):
    monkeypatch.setattr(members, "_MOST_INVITATIONS", 1)
    ada = await founder(api, "ada", "red")
    secret = await invitation(api, "red", ada)
    assert faults(await api.mutate('invitationCreate(project: "red")', ada)) == [
        ("RATE_LIMITED", None)
    ]
    assert await api.mutate(accept(secret), await signed_in(api, "bob")) == []
    assert await invitation(api, "red", ada) != secret


async def test_a_removed_member_and_their_tokens_lose_their_rights_at_once(api):
    ada = await founder(api, "ada", "red")
    bob = await member(api, "bob", "red", ada)
    assert await api.mutate(create("blue"), bob) == []
    red, blue = await token_of(api, bob, "a", "red"), await token_of(api, bob, "b", "blue")
    kept = await token_of(api, ada, "c", "red")
    under_way = await api.service.context(bob)
    assert await remove(api, "red", bob, by=ada) == []
    for caller, code in ((bob, "FORBIDDEN"), (red, "UNAUTHENTICATED")):
        refused = await api.send(entry(project="red"), token=caller)
        assert refused["userErrors"][0]["code"] == code
    with pytest.raises(Forbidden, match="no longer a member"):
        await bundles.publish(under_way, entry(project="red"), dry_run=False, count_once=False)
    with pytest.raises(Forbidden, match="no longer a member"):
        await members.invite(under_way, "red")
    assert faults(await api.send(entry(1, "one", project="blue"), token=blue)) == []
    assert faults(await api.send(entry(2, "two", project="red"), token=kept)) == []


async def test_only_a_moderator_removes_the_last_member(api):
    ada = await founder(api, "ada", "red")
    assert faults(await remove(api, "red", ada, by=ada)) == [("CONFLICT", ["member"])]
    assert await remove(api, "red", ada, by=await api.token()) == []


async def test_a_members_tokens_act_as_that_person(api):
    ada = await founder(api, "ada", "red")
    first = await token_of(api, ada, "torvalds", "red", scopes="PUBLISH, ATTEST")
    second = await token_of(api, ada, "second", "red", scopes="ATTEST")
    await api.send(made := entry(project="red"), token=first)
    for caller in (ada, first, second):
        assert await api.mutate(ATTEST % id_of(made), caller) == []
    assert await api.run(id_of(made), "publishedBy attestationSummary { reproduced }") == {
        "publishedBy": "ada",
        "attestationSummary": {"reproduced": 1},
    }
    assert await api.retract(id_of(made), ada) == []
    assert await api.mutate('tokenRevoke(name: "torvalds")', ada) == []
    assert await api("{ tokens { name } }", ada) == [{"name": "second"}]


@pytest.mark.parametrize("scope", ["ADMIN", "READ", "MODERATE", "RERUN"])
async def test_a_members_token_can_only_publish_and_attest(api, scope):
    call = f'tokenCreate(input: {{name: "ci", scopes: [{scope}], projects: ["red"]}})'
    answer = await api.mutate(call, await founder(api, "ada", "red"))
    assert faults(answer) == [("FORBIDDEN", ["input", "scopes"])]


async def test_members_tokens_leave_the_room_for_the_operators(api, monkeypatch):
    monkeypatch.setattr(tokens, "MOST_TOKENS", 2)
    ada = await founder(api, "ada", "red")
    for name in "abc":
        await token_of(api, ada, name, "red")
    assert await api.mutate('tokenCreate(input: {name: "own", scopes: [READ]})') == []


async def test_more_projects_and_tokens_give_no_more_quota(store):
    async with open_to_all(store, held_quota=Quota(runs=2)) as api:
        ada = await founder(api, "ada", "red")
        await api.mutate(create("blue"), ada)
        senders = [ada, await token_of(api, ada, "a", "blue"), await token_of(api, ada, "b", "red")]
        answers = [
            faults(await api.send(entry(n + 1, f"k{n}", project=slug), token=sender))
            for n, (sender, slug) in enumerate(zip(senders, ("red", "blue", "red"), strict=True))
        ]
        assert answers == [[], [], [("RATE_LIMITED", None)]]


async def test_a_persons_attestations_are_capped_over_all_runs(api, monkeypatch):
    monkeypatch.setattr("kernelgraph.resolvers.review.attestations._MOST_OF_A_PERSON", 2)
    ada, runs = await signed_in(api, "ada"), await api.publish(entry(1), entry(2), entry(3))
    answers = [faults(await api.mutate(ATTEST % run, ada)) for run in runs]
    assert answers == [[], [], [("RATE_LIMITED", None)]]


async def test_what_an_issuer_grants_does_not_reach_a_project_that_the_person_creates(api):
    held = Viewer.of_subject("u-1", "ada", (Scope.RERUN, Scope.MODERATE), ("lab",))
    ada = await signed_in(api, "ada", held)
    assert await api.mutate(create("red"), ada) == []
    await api.send(made := entry(project="red"), token=ada)
    rerun = f'rerunRecord(id: "{id_of(made)}", bundle: $b) {{ {ERRORS} }}'
    answer = await api(f"mutation($b: JSON!) {{ {rerun} }}", ada, b=entry(999, project="red"))
    assert faults(answer) == [("FORBIDDEN", ["id"])]
    assert (await api.send(entry(1, "x", project="lab"), token=ada))["userErrors"] != []


async def test_a_viewer_lists_their_own_imports_and_attestations(api):
    ada, bob = await founder(api, "ada", "red"), await founder(api, "bob", "blue")
    results = [{"name": "softmax", "value": 3, "unit": "us"}]
    for sender in (await token_of(api, ada, "ci", "red"), bob):
        sent = await api.imports("runs { nodes { id } }", sender, gpu="T4", results=results)
    await api.mutate(ATTEST % sent["import"]["runs"]["nodes"][0]["id"], ada)
    query = "{ viewer { imports { nodes { projects } } attestations { totalCount } } }"
    assert await api(query, ada) == {
        "imports": {"nodes": [{"projects": ["red"]}]},
        "attestations": {"totalCount": 1},
    }
