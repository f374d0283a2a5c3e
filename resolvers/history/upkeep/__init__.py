"""Keeps commits, legs and series in step with the runs, inside the write that changes them.

It counts, joins, and says which runs stand. `detection.py` searches for changes later.
"""

from kernelgraph.db.engine.write import Write
from kernelgraph.resolvers.history.upkeep import commits, joining, legs, main_branches, series
from kernelgraph.resolvers.history.upkeep.edits import edits_of
from kernelgraph.resolvers.history.upkeep.standing import place


async def follow(write: Write) -> None:
    edits = await edits_of(write)
    await commits.follow(write, edits)
    moves = await legs.follow(write, edits)
    await series.follow(write, moves, await joining.follow(write, moves))
    await main_branches.follow(write, moves)
    await place(write, edits)
