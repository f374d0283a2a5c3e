"""Finds each project's main branch among those that it records."""

from collections import defaultdict
from collections.abc import Sequence

from kernelgraph.catalog.history.decisions import MainBranch
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.resolvers.history.upkeep.legs import Move


async def follow(write: Write, moves: Sequence[Move]) -> None:
    recorded = defaultdict[str, dict[str, None]](dict)
    for run in (move.run for move in moves if move.joins):
        recorded[run.project or ""] |= dict.fromkeys(run.branches)
    stored = await write.get(MAIN_BRANCHES, recorded)
    for project, branches in recorded.items():
        main = stored.get(project) or MainBranch(id=project, name=next(iter(branches)))
        if (main := main.having_recorded(branches)) != stored.get(project):
            write.save(MAIN_BRANCHES, main, stored)


async def changed(write: Write) -> dict[str, list[str]]:
    """The projects whose main branch this write replaces, each with the old and the new."""
    written: dict[str, MainBranch] = write.documents[MAIN_BRANCHES]
    before = await write.before(MAIN_BRANCHES, written)
    both = {project: [old.name, written[project].name] for project, old in before.items()}
    return {project: names for project, names in both.items() if names[0] != names[1]}
