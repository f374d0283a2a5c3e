"""What the steps between storage formats share."""

from db.engine.changes import Changes
from db.engine.client import Connection
from db.engine.commit import Upkeep
from db.engine.turns import Turns

ACTOR = "upgrade"


def turns_without_upkeep(connection: Connection) -> Turns:
    """The usual upkeep builds on the stored leaders and records, which a step may have to mend."""
    return Turns(connection, Upkeep(_nothing, _nothing))


async def _nothing(changes: Changes) -> None:
    return
