"""What the steps between storage formats share."""

from collections.abc import AsyncIterator

from catalog.groups import Group
from db.engine.changes import Changes
from db.engine.client import Connection
from db.engine.commit import Upkeep
from db.engine.reader import Reader
from db.engine.spans import Span
from db.engine.table import keys
from db.engine.turns import Turns
from db.groups import GROUPS

ACTOR = "upgrade"
GROUPS_AT_ONCE = 200


async def groups_in_turn(reader: Reader) -> AsyncIterator[list[Group]]:
    span = Span(GROUPS_AT_ONCE)
    while groups := await reader.page(GROUPS, {}, keys("_id"), span):
        yield groups
        span = Span(GROUPS_AT_ONCE, after=(groups[-1].id,))


def turns_without_upkeep(connection: Connection) -> Turns:
    """The usual upkeep builds on the stored leaders and records, which a step may have to mend."""
    return Turns(connection, Upkeep(_nothing, _nothing))


async def _nothing(changes: Changes) -> None:
    return
