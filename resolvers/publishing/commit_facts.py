"""Passes a commit's new time, or its first branch, to the runs that it has already.

Otherwise a run that came without them would go on passing for today's code.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from kernelgraph.catalog.history.commits import Commit
from kernelgraph.catalog.history.measured_commits import MeasuredCommit, commit_id
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.runs import runs as db_runs
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.review.withdrawals import Offer


async def spread(
    write: Write, offers: Iterable[Offer], known: Mapping[str, MeasuredCommit]
) -> None:
    told: dict[str, Commit] = {}
    async for offer in time_share.over(offers):
        id, offered = commit_id(offer.run.project or "", offer.run.sha or ""), offer.item.document
        given = offered.commit if isinstance(offered, Run) else None
        if id in known and given and not offer.item.restored and known[id].is_changed_by(given):
            told[id] = told.get(id, given).merged_with(given)
    for id, given in told.items():
        found = await db_runs.ever_at_commit(write, known[id].project, given.sha)
        async for run in time_share.over(found):
            assert run.commit
            lacking = () if run.commit.branches else given.branches
            commit = run.commit.merged_with(replace(given, branches=lacking, tags=()))
            if commit != run.commit:
                write.put(RUNS, replace(run, commit=commit))
