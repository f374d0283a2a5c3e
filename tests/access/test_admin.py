"""Managing tokens through the API, and tokens that expire."""

import json
from dataclasses import replace
from datetime import timedelta

import httpx2
import pytest

from bench import clients
from bench.factories import entry
from bench.processes import Server, wait_for
from kernelgraph.catalog.access.quotas import Quota
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.catalog.common.times import format_instant, now
from kernelgraph.db.access.tokens import TOKENS
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.common.context import Options
from kernelgraph.resolvers.service import open_service, open_store
from kernelgraph.server.settings import Settings
from tests.support.api import ERRORS, Api, faults, open_api
from tests.support.issuer import running_issuer

CREATE = f"""mutation($input: TokenInput!) {{
  tokenCreate(input: $input) {{ secret token {{ name scopes projects expiresAt }} {ERRORS} }} }}"""
NAME_TAKEN = [("CONFLICT", ["input", "name"])]


async def create(api, maker, name, scopes=("PUBLISH",), projects=("team",), **more):
    given = {"name": name, "scopes": list(scopes), "projects": projects and list(projects), **more}
    return await api(CREATE, maker, input=given)


async def revoke(api, token, name):
    return await api.mutate(f'tokenRevoke(name: "{name}")', token)


async def listed(api, token):
    return [each["name"] for each in await api("{ tokens { name } }", token)]


async def backdate(api, name, **times):
    async def work(write):
        write.put(TOKENS, replace(await write.first(TOKENS, {"name": name}), **times))

    await api.service.store.write(work)


def later(**span):
    return format_instant(now() + timedelta(**span))


@pytest.fixture
async def lead(api):
    return await api.token("lead", [Scope.ADMIN, Scope.PUBLISH], ["team", "lab"])


async def test_a_token_that_an_admin_makes_works_until_it_is_revoked(api, lead):
    made = await create(api, lead, "ci", expiresAt=(end := later(days=1)))
    shown = {"name": "ci", "scopes": ["PUBLISH"], "projects": ["team"], "expiresAt": end}
    assert made["token"] == shown
    assert await api("{ viewer { name scopes projects expiresAt } }", made["secret"]) == shown
    assert (await api.send(entry(project="team"), token=made["secret"]))["created"] == 1
    assert await revoke(api, lead, "ci") == []
    assert await api("{ viewer { name } }", made["secret"]) is None
    assert await listed(api, lead) == ["lead"]


@pytest.mark.parametrize(
    ("given", "code", "field"),
    [
        ({"scopes": ["PUBLISH", "MODERATE"]}, "FORBIDDEN", "scopes"),
        ({"projects": None}, "FORBIDDEN", "projects"),
        ({"projects": ["team", "rival"]}, "FORBIDDEN", "projects"),
        ({"projects": []}, "INVALID", "projects"),
        ({"projects": ["Not a slug"]}, "INVALID", "projects"),
        ({"projects": [f"p{n}" for n in range(101)]}, "INVALID", "projects"),
        ({"scopes": []}, "INVALID", "scopes"),
        ({"name": "a\nb"}, "INVALID", "name"),
        ({"name": "lead"}, "CONFLICT", "name"),
        ({"expiresAt": "2020-01-01"}, "INVALID", "expiresAt"),
    ],
)
async def test_a_refusal_names_the_field(api, lead, given, code, field):
    refused = await create(api, lead, **{"name": "ci", **given})
    assert (faults(refused), refused["secret"]) == ([(code, ["input", field])], None)


async def test_a_token_cannot_make_one_that_outlives_it(api):
    end = later(hours=1)
    brief = await create(api, await api.token(), "brief", ["ADMIN", "PUBLISH"], expiresAt=end)
    for too_late in (None, later(hours=2)):
        refused = await create(api, brief["secret"], "ci", expiresAt=too_late)
        assert faults(refused) == [("FORBIDDEN", ["input", "expiresAt"])]
        assert end in refused["userErrors"][0]["message"]
    assert faults(await create(api, brief["secret"], "ci", expiresAt=end)) == []


@pytest.mark.parametrize("grants", [None, "admin=admin,publish=publish"])
async def test_an_issuer_grants_admin_only_if_told_to_and_for_its_tokens_life(store, grants):
    with running_issuer() as issuer:
        settings = Settings(**issuer.settings, **{"oidc_grants": grants} if grants else {})
        async with open_service(store, settings.options(), live=False) as service:
            api, token = Api(service), issuer.token(scope="admin publish")
            lasting = faults(await create(api, token, "ci", expiresAt=later(hours=1)))
            brief = faults(await create(api, token, "ci", expiresAt=later(minutes=1)))
    assert lasting == [("FORBIDDEN", ["input", "expiresAt"] if grants else None)]
    assert brief == ([] if grants else lasting)


async def test_a_held_admin_cannot_tell_anothers_token_from_none(api, lead):
    unknown = await revoke(api, lead, "other")
    await api.token("other", [Scope.PUBLISH], ["team", "rival"])
    await api.token("unheld", [Scope.READ])
    await api.token("ours", [Scope.MODERATE], ["lab"])
    assert await listed(api, lead) == ["lead", "ours"]
    assert await revoke(api, lead, "other") == unknown
    assert faults(await revoke(api, lead, "unheld")) == [("NOT_FOUND", ["name"])]
    assert await listed(api, await api.token()) == ["admin", "lead", "other", "ours", "unheld"]


@pytest.mark.parametrize(
    ("scopes", "projects"),
    [([Scope.PUBLISH], []), ([Scope.PUBLISH], ["rival"]), ([Scope.ATTEST], ["team"])],
)
async def test_a_name_that_had_more_reach_stays_taken(api, lead, scopes, projects):
    await api.token("old", scopes, projects)
    while_active = await create(api, lead, "old")
    await backdate(api, "old", expires_at=now())
    assert await create(api, lead, "old") == while_active
    await tokens.issue(api.service.store, "old", [Scope.PUBLISH], ["team"])
    assert await revoke(api, lead, "old") == []
    assert faults(await create(api, lead, "old")) == faults(while_active) == NAME_TAKEN


async def test_a_token_that_is_replaced_keeps_its_runs(api, lead):
    old = (await create(api, lead, "ci"))["secret"]
    [run] = (await api.send(entry(project="team"), "runs { id }", token=old))["runs"]
    await revoke(api, lead, "ci")
    assert await api.retract(run["id"], (await create(api, lead, "ci"))["secret"]) == []


async def test_a_name_whose_work_came_without_its_token_stays_taken(api, lead, mongo, database):
    [run] = await api.publish(entry())
    await api.attest(run, author="ada")
    sent = await api.send(entry(5, "ours", project="team"), token=await api.held("team", "ci"))
    assert faults(sent) == []
    database.tokens.delete_many({"name": {"$in": ["ada", "ci"]}})
    async with open_api(mongo("shared")) as moved:
        for name in ("ada", "ci"):
            assert faults(await create(moved, lead, name)) == NAME_TAKEN


async def test_revoking_a_token_revokes_all_that_came_from_it(api, lead):
    deputy = (await create(api, lead, "deputy", ["ADMIN", "PUBLISH"]))["secret"]
    ci = (await create(api, deputy, "ci"))["secret"]
    await api.held("team", "colleague")
    ended = await tokens.revoke(api.service.store, "lead")
    assert [each.name for each in ended] == ["lead", "deputy", "ci"]
    assert await api("{ viewer { name } }", ci) is None
    assert await listed(api, await api.token()) == ["admin", "colleague"]


async def test_a_request_makes_no_token_once_its_own_is_revoked(api, lead):
    query = f"""mutation {{ tokenRevoke(name: "lead") {{ {ERRORS} }}
      tokenCreate(input: {{name: "ci", scopes: [ADMIN], projects: ["team"]}}) {{ {ERRORS} }} }}"""
    answers = (await api.answer(query, lead))["data"].values()
    assert list(map(faults, answers)) == [[], [("UNAUTHENTICATED", None)]]


async def test_a_held_admins_tokens_share_its_quota_and_an_unheld_ones_do_not(store, lead):
    async with open_service(store, Options(held_quota=Quota(runs=1)), live=False) as service:
        api = Api(service)
        deputy = (await create(api, lead, "deputy", ["ADMIN", "PUBLISH"]))["secret"]
        makers = [deputy, await api.token(), await api.token()]
        made = [(await create(api, each, f"ci{n}"))["secret"] for n, each in enumerate(makers)]
        sent = [
            faults(await api.send(entry(n, project="team"), token=each))
            for n, each in enumerate([*made, deputy, lead], 1)
        ]
    assert sent == [[], [], [], *[[("RATE_LIMITED", None)]] * 2]


async def test_a_held_admins_tokens_cannot_replicate_a_run_between_them(api):
    [run] = await api.publish(entry(100, project="team"))
    lab = await api.token("lab", [Scope.ADMIN, Scope.RERUN], ["team"])
    query = """mutation($id: ID!, $bundle: JSON!) {
      rerunRecord(id: $id, bundle: $bundle) { run { evidenceLevel } } }"""
    for n in (1, 2):
        token = (await create(api, lab, f"lab{n}", ["RERUN"]))["secret"]
        done = await api(query, token, id=run, bundle=entry(100 + n, project="team"))
        assert done == {"run": {"evidenceLevel": "VERIFIED"}}


async def test_the_api_makes_only_so_many_tokens(api, lead, monkeypatch):
    monkeypatch.setattr(tokens, "MOST_SPONSORED", 1)
    monkeypatch.setattr(tokens, "MOST_TOKENS", 3)
    await create(api, lead, "first")
    await revoke(api, lead, "first")
    assert faults(await create(api, lead, "second")) == [("RATE_LIMITED", None)]
    await backdate(api, "first", created_at=now() - timedelta(days=2))
    assert faults(await create(api, lead, "second")) == []
    assert faults(await create(api, await api.token(), "third")) == [("CONFLICT", None)]


def test_the_command_sets_and_lists_an_expiry(cli):
    creating = ("token", "create", "guest", "--scope=read", "--expires")
    assert "is not a date or time" in cli(*creating, "soon").output
    assert cli(*creating, "2020-01-01").exit_code == 1
    assert cli(*creating, "2999-01-31").exit_code == 0
    [guest] = json.loads(cli("token", "list", "--json").stdout)
    assert guest["expiresAt"].startswith("2999-01-31T00:00:00")
    assert "2999-01-31T00:00:00.000Z" in cli("token", "list").stdout


@pytest.mark.bulk
@pytest.mark.serial  # The token has five seconds in which to be seen working.
async def test_an_expired_token_stops_over_http_in_a_socket_and_in_a_browser(new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url, read_access="token") as server:
        publisher = server.token("both", "read", "publish")
        async with open_store(new_url) as store:
            end = now() + timedelta(seconds=5)
            guest = await tokens.issue(store, "guest", [Scope.READ], (), end)
        bearer = httpx2.Client(base_url=server.url, headers={"authorization": f"Bearer {guest}"})
        with bearer, httpx2.Client(base_url=server.url) as browser:
            browser.post("/sign-in", data={"token": guest})

            def statuses():
                asked = {"query": "{ viewer { name } }"}
                return [each.post("/graphql", json=asked).status_code for each in (bearer, browser)]

            async with (
                clients.socket(server.url, guest) as socket,
                clients.Http(server.url, publisher) as ask,
            ):
                after = await ask("{ eventCursor }")
                await socket.start(
                    f'subscription {{ runPublished(after: "{after}") {{ cursor }} }}'
                )
                await ask.publish(entry(1))
                assert "cursor" in await socket.next()
                assert statuses() == [200, 200]
                wait_for(lambda: now() > end, "the token's end")
                assert statuses() == [401, 401]
                await ask.publish(entry(2))
                [error] = (await socket.message())["payload"]
                assert error["message"] == f"The token expired at {format_instant(end)}"
