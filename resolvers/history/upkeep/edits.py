"""What a write has done to runs that have a commit."""

from operator import attrgetter

from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs.runs import RUNS

Edit = tuple[Run | None, Run]  # a run as it was, and as it is
_FOLLOWED = attrgetter("commit", "project", "withdrawn", "legs", "operation", "is_history")


async def edits_of(write: Write) -> list[Edit]:
    written: dict[str, Run] = write.documents[RUNS]
    before = await write.before(RUNS, written.keys() - write.created[RUNS])
    pairs = ((before.get(id), run) for id, run in written.items())
    return [
        (old, run)
        async for old, run in time_share.over(pairs)
        if (run.commit if old is None else _FOLLOWED(old) != _FOLLOWED(run))
    ]
