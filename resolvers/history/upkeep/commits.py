"""Counts each commit's runs."""

from collections import defaultdict
from collections.abc import Sequence

from kernelgraph.catalog.history.measured_commits import MeasuredCommit, commit_id_of
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.commits import COMMITS
from kernelgraph.resolvers.history.upkeep.edits import Edit


async def follow(write: Write, edits: Sequence[Edit]) -> None:
    were, are = defaultdict[str, list[Run]](list), defaultdict[str, list[Run]](list)
    async for old, new in time_share.over(edits):
        for run, by_commit in ((old, were), (new, are)):
            if run and (id := commit_id_of(run)):
                by_commit[id].append(run)
    stored = await write.get(COMMITS, ids := were.keys() | are.keys())
    async for id in time_share.over(ids):
        commit = stored.get(id) or MeasuredCommit.begun_by(are[id][0])
        write.save(COMMITS, commit.counting(are[id], were[id]), stored)
