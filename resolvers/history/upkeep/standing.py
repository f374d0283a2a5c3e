"""Gives a rank to the runs by which their series stand, and takes it from the others."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.history.decisions import MainBranch
from kernelgraph.catalog.history.series import Series
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.decisions import MAIN_BRANCHES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.history.upkeep import main_branches
from kernelgraph.resolvers.history.upkeep.edits import Edit


async def place(write: Write, edits: Sequence[Edit]) -> None:
    runs = {run.id: run for run in (*(run for _, run in edits), *await _displaced(write))}
    standing = await db_legs.standing(write.get, runs.values())
    async for run in time_share.over(runs.values()):
        if (placed := run.placed(standing)) is not run:
            write.put(RUNS, placed if placed.is_history else replace(placed, version=write.version))


async def _displaced(write: Write) -> list[Run]:
    """The runs of each commit by which a series has ceased to stand, or has come to."""
    series: dict[str, Series] = dict(write.documents[SERIES])
    for project, branches in (await main_branches.changed(write)).items():
        series |= {each.id: each for each in await db_series.on_branches(write, project, branches)}
    projects = {each.project for each in series.values()}
    old = await write.before(SERIES, series.keys() - write.created[SERIES])
    stood = _standing(old.values(), await write.before(MAIN_BRANCHES, projects))
    moved = stood ^ _standing(series.values(), await write.get(MAIN_BRANCHES, projects))
    # A leg that this write began has no other runs than those that it brought.
    legs = await write.get(LEGS, {leg for leg, _ in moved} - write.created[LEGS])
    groups = defaultdict[str, set[str]](set)
    for leg, sha in (each for each in moved if each[0] in legs):
        groups[sha].add(legs[leg].group)
    return [run for sha, ids in groups.items() for run in await db_runs.at_commit(write, sha, ids)]


def _standing(series: Iterable[Series], mains: Mapping[str, MainBranch]) -> set[tuple[str, str]]:
    return {place for each in series for place in each.standing(mains.get(each.project))}
