"""The storage format of this release, and how a running process learns of a later one.

An upgrade begins by putting its format's number on the counters, which every write reads first,
and into the events log, which every process follows. So the check costs no command.
"""

from kernelgraph.catalog.common.errors import Unavailable
from kernelgraph.db.engine.client import Bson

CURRENT_FORMAT = 9
STORAGE_FORMAT = "storage_format"  # the field that holds that number


class Outdated(Unavailable):
    """The database is newer than this process, which must neither write to it nor answer for it."""


def refuse_later_format(bson: Bson) -> None:
    if (found := bson.get(STORAGE_FORMAT, 0)) > CURRENT_FORMAT:
        # This is short enough to be the reason for closing a WebSocket.
        raise Outdated(
            f"A newer kernelgraph has upgraded the database to storage format {found}. "
            "Stop this process, and start the newer version."
        )
