"""What the steps between storage formats share."""

from collections.abc import AsyncIterator

from kernelgraph.catalog.ranking.groups import Group
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.spans import Span
from kernelgraph.db.engine.table import keys
from kernelgraph.db.engine.transaction import Upkeep
from kernelgraph.db.engine.turns import Turns
from kernelgraph.db.engine.write import Write
from kernelgraph.db.ranking.groups import GROUPS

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


async def _nothing(write: Write) -> None:
    return
