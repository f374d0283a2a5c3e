"""The collections of people, memberships, invitations and suspensions, and their queries."""

from collections.abc import Collection

from pymongo import IndexModel

from kernelgraph.catalog.access.people import Invitation, Membership, Person
from kernelgraph.catalog.access.suspensions import Suspension
from kernelgraph.db.engine.client import Bson
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import Table, index, keys
from kernelgraph.db.engine.write import Write

PEOPLE = Table(
    "people", Person, [index("folded", "_id")], computed=lambda each: {"folded": folded(each.name)}
)
MEMBERSHIPS = Table("memberships", Membership, [index("person"), index("project")])
BY_PERSON = MEMBERSHIPS.cache_key("memberships_of_person", lambda each: each.person)
BY_PROJECT = MEMBERSHIPS.cache_key("memberships_of_project", lambda each: each.project)
INVITATIONS = Table(
    "invitations",
    Invitation,
    [index("inviter"), IndexModel(keys("expires_at"), expireAfterSeconds=0)],
)
SUSPENSIONS = Table("suspensions", Suspension, [index("of_person", "active")])


def folded(name: str) -> str:
    return name.casefold()


def going_by(name: str | None, among: Collection[str] | None) -> Bson:
    """The query for the people who have this login or this id, and one of the ids in `among`."""
    named: Bson = {"$or": [{"folded": folded(name)}, {"_id": name}]} if name else {}
    return named if among is None else named | {"_id": {"$in": list(among)}}


async def page(reader: Reader, query: Bson, span: Span) -> list[Person]:
    return await reader.page(PEOPLE, query, keys("folded", "_id"), span)


async def memberships_of(finder: Finder, person: str) -> list[Membership]:
    """With those that have ended."""
    return await finder.find(MEMBERSHIPS, {"person": person})


async def members_of(finder: Finder, project: str) -> list[Membership]:
    found = await finder.find(MEMBERSHIPS, {"project": project, "ended": False})
    return sorted(found, key=lambda each: (each.changed_at, each.id))


async def has_founder(write: Write, project: str) -> bool:
    """Whether a person created it, even one who has left."""
    return await write.first(MEMBERSHIPS, {"project": project, "founder": True}) is not None


async def open_invitations(write: Write, inviter: str) -> list[Invitation]:
    query = {"inviter": inviter, "ended": False, "expires_at": {"$gt": write.at}}
    return await write.find(INVITATIONS, query)


async def suspended_people(reader: Reader) -> list[str]:
    return await reader.distinct(SUSPENSIONS, "_id", {"of_person": True, "active": True})


async def suspended_among(write: Write, ids: Collection[str]) -> dict[str, Suspension]:
    return {id: each for id, each in (await write.get(SUSPENSIONS, ids)).items() if each.active}
