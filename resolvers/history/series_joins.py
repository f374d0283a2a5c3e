"""Lets a run go on with its benchmark's series, where that began in another group."""

from collections import Counter
from dataclasses import replace

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history.series import Series
from kernelgraph.catalog.history.series_joins import Origins, names_of
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.series import SERIES
from kernelgraph.db.runs import references
from kernelgraph.db.runs.references import OPERATIONS
from kernelgraph.db.runs.runs import RUNS


async def join(write: Write) -> None:
    """Only a run that would begin a series is looked at, so most writes read nothing more."""
    runs = [run for run in write.documents[RUNS].values() if run.series and not run.series_group]
    stored = await write.get(SERIES, (id for run in runs for id in run.series))
    begun = {id for id, series in stored.items() if series.run_count}
    runs = [run for run in runs if run.operation and begun.isdisjoint(run.series)]
    if not runs:
        return
    related, origins = await _related(write, runs), Origins()
    groups = {run.group for run in runs} | {series.group for series in related}
    found = await db_series.benchmarks(write.get, groups)
    async for series in time_share.over(sorted(related, key=lambda each: each.id)):
        if series.group in found:
            origins.of(series.project, series.name, found[series.group])
    async for run in time_share.over(sorted(runs, key=lambda each: each.position or "")):
        if run.group in found and run.project and run.series_name:
            origin = origins.of(run.project, run.series_name, found[run.group])
            if origin != run.group:
                write.put(RUNS, replace(run, series_group=origin))


async def _related(write: Write, runs: list[Run]) -> list[Series]:
    """The branches' series on these workloads, or on an operation that shares its name."""
    operations = await write.get(OPERATIONS, (run.operation for run in runs))
    names = {name async for each in time_share.over(operations.values()) for name in names_of(each)}
    namesakes = await references.operations_going_by(write, names | set(map(slugify, names)))
    names_by_id = {each.id: names_of(each) async for each in time_share.over(namesakes)}
    uses = Counter(name for its_names in names_by_id.values() for name in its_names)
    sharing = {id for id, its_names in names_by_id.items() if any(uses[n] > 1 for n in its_names)}
    return await db_series.beside(write, runs, sharing)
