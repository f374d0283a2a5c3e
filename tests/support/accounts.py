"""People, their projects and contests, for tests that call the API in this process."""

import asyncio
import zlib
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta

from kernelgraph.catalog.access.sign_ins import LONGEST_SIGN_IN
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.times import format_instant, now
from kernelgraph.db.access.contests import CONTESTS
from kernelgraph.resolvers.access import sign_ins
from kernelgraph.resolvers.access.oidc import Grant
from kernelgraph.resolvers.common.context import Caller, Options
from kernelgraph.resolvers.service import open_service
from tests.support.api import ERRORS, Api

STANDINGS = "standings { nodes { rank entered wins geomeanTimesBehindLeader project { slug } } }"


@asynccontextmanager
async def open_to_all(store, **options):
    """The API of a server with SIGN_UP=open."""
    chosen = Options(public_url="https://kg.example", open_sign_up=True, **options)
    async with open_service(store, chosen, live=False) as service:
        yield Api(service)


async def signed_in(api, login, viewer=None):
    """A browser that has come back from GitHub. `Api` takes it wherever it takes a token."""
    viewer = viewer or Viewer.of_github("github.com", zlib.crc32(login.encode()), login)
    grant = Grant(viewer, now() + LONGEST_SIGN_IN)
    return Caller(sign_in=await sign_ins.with_grant(await api.service.context(Caller()), grant))


async def person_id(api, person):
    return (await api("{ viewer { personId } }", person))["personId"]


async def founder(api, login, slug):
    person = await signed_in(api, login)
    assert await api.mutate(f'projectCreate(slug: "{slug}", name: "{slug}")', person) == []
    return person


async def invitation(api, slug, inviter=None):
    call = f'mutation {{ invitationCreate(project: "{slug}") {{ secret {ERRORS} }} }}'
    made = await api(call, inviter or await api.token())
    assert made["userErrors"] == []
    return made["secret"]


async def member(api, login, slug, inviter=None):
    person, secret = await signed_in(api, login), await invitation(api, slug, inviter)
    assert await api.mutate(f'invitationAccept(secret: "{secret}")', person) == []
    return person


async def token_of(api, person, name, *projects, scopes="PUBLISH"):
    given = f'name: "{name}", scopes: [{scopes}], projects: $projects'
    call = f"tokenCreate(input: {{{given}}}) {{ secret {ERRORS} }}"
    made = await api(f"mutation($projects: [String!]) {{ {call} }}", person, projects=projects)
    assert made["userErrors"] == []
    return made["secret"]


def in_hours(hours):
    return format_instant(now() + timedelta(hours=hours))


async def try_contest(api, token=None, **given):
    query = f"""mutation($input: ContestInput!) {{
      contestCreate(input: $input) {{ contest {{ id state url }} {ERRORS} }} }}"""
    usual = {"slug": "cup", "title": "The cup", "closesAt": in_hours(1)}
    return await api(query, token or await api.token(), input=usual | given)


async def contest_on(api, *references, **given):
    """Publishes these entries, and opens the contest `cup` on their groups."""
    groups = [(await api.group(run, "id"))["id"] for run in await api.publish(*references)]
    await next_millisecond()
    assert (await try_contest(api, groups=groups, **given))["userErrors"] == []
    return groups


async def next_millisecond():
    began = now()
    while now() == began:
        await asyncio.sleep(0.001)


async def close(api, slug="cup"):
    """Moves the close to the present. The API would want a time to come, and a test to wait."""
    await next_millisecond()

    async def work(write):
        stored = await write.one(CONTESTS, f"contest:{slug}")
        write.put(CONTESTS, replace(stored, closes_at=write.at))

    await api.service.store.write(work)
    await api.service.follower.catch_up()


async def contest(api, fields=STANDINGS, token=None, slug="cup"):
    return await api(f'{{ contest(slug: "{slug}") {{ {fields} }} }}', token)


async def order(api, slug="cup"):
    rows = (await contest(api, slug=slug))["standings"]["nodes"]
    return [row["project"]["slug"] for row in rows]
