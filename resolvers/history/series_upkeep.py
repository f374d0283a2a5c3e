"""Keeps each series' document in step with its runs, inside the write that changes them.

It only counts the runs, and notes what is stale. `detection.py` does the rest later.
"""

from dataclasses import replace
from datetime import datetime

from kernelgraph.catalog.history.series import Stale
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history.series import SERIES, begun_by
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS


async def follow_runs(write: Write) -> None:
    written: dict[str, Run] = write.documents[RUNS]
    altered = written.keys() - write.created[RUNS]
    before = await write.before(RUNS, (id for id in altered if written[id].commit))
    moves: list[tuple[Run, str, int]] = []
    async for run in time_share.over(each for each in written.values() if each.commit):
        old = before.get(run.id)
        was, now = _places(old), _places(run)
        moves += ((run, id, 1) for id, *_ in now - was)
        if old:
            moves += ((old, id, -1) for id, *_ in was - now)
    if not moves:
        return
    stored = await write.get(SERIES, (id for _, id, _ in moves))
    origins = await write.get(GROUPS, filter(None, (run.series_group for run, *_ in moves)))
    updated = dict(stored)
    async for run, id, count in time_share.over(moves):
        series = updated.get(id) or begun_by(run, id, origins.get(run.series_group or ""))
        updated[id] = replace(
            series,
            operation=series.operation or run.operation,
            later_groups=series.later_groups_with(run.group),
            run_count=series.run_count + count,
            version=write.version,
            stale=_with_run(series.stale, run, write.at),
        )
    for id, series in updated.items():
        (write.put if id in stored else write.add)(SERIES, series)


def _places(run: Run | None) -> set[tuple[str, str | None, str | None]]:
    """A run that changes in none of this leaves its series as they are."""
    return {(id, run.position, run.operation) for id in run.series} if run else set()


def _with_run(stale: Stale | None, run: Run, at: datetime) -> Stale:
    assert run.commit and run.position
    stale = stale or Stale(run.position, at, at)
    news = filter(None, [stale.news_from, None if run.commit.quiet else run.position])
    return Stale(min(stale.position, run.position), stale.since, at, min(news, default=None))
