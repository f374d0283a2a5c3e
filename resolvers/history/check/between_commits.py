"""Compares two measured commits. Its reply is a check's."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from kernelgraph.catalog.history.check.baselines import Level
from kernelgraph.catalog.history.check.between_commits import Extent, Pairs, one_for_each_case
from kernelgraph.catalog.history.check.ignoring import Ignored
from kernelgraph.catalog.history.check.replying import Against, Checked, as_reply
from kernelgraph.catalog.history.check.tolerances import Tolerances
from kernelgraph.catalog.history.legs import described
from kernelgraph.catalog.history.measured_commits import MeasuredCommit
from kernelgraph.catalog.history.series import leg_id
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.db.engine import time_share
from kernelgraph.db.history.legs import LEGS
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.history import commits, conditions, series
from kernelgraph.resolvers.history.check.by_branch import as_level


async def compare(
    context: Context,
    project: str,
    base: str,
    head: str,
    tolerances: Sequence[str],
    ignore: Sequence[str],
) -> Checked:
    old = await commits.existing(context, project, base, "base")
    new = await commits.existing(context, project, head, "head")
    with inputs.blaming("tolerances"):
        tolerated = Tolerances(tolerances)
    with inputs.blaming("ignore"):
        ignored = Ignored(ignore)
    against = Against(
        old.sha[:12] if old.sha.startswith(base.strip().lower()) else base.strip(),
        is_branch=False,
        base=None,
        tolerances=tolerated,
        require_all=False,
        ignored=ignored,
        is_commit=True,
    )
    pairs = await _pairs(context, old, new)
    legs = await asyncio.to_thread(pairs.legs, await commits.main_branch(context, project))
    levels = await _levels(context, legs, max(old.latest_position, new.latest_position))
    return await asyncio.to_thread(_checked, pairs, levels, against, context.url)


async def _pairs(context: Context, base: MeasuredCommit, head: MeasuredCommit) -> Pairs:
    read = await asyncio.gather(*(commits.runs_at(context, each) for each in (base, head)))
    olds, news = await asyncio.to_thread(list, map(one_for_each_case, read))
    every = [described(run) async for run in time_share.over((*olds, *news))]
    benchmarks = await conditions.benchmarks(context, every)
    renames = await conditions.renames(context, head.project)
    main = await commits.main_branch(context, head.project) or ""
    ids = {e.id: leg_id(e.project, e.name, main, e.group) async for e in time_share.over(every)}
    legs = await context.cache[LEGS].load_many(ids.values())
    extents = await _extents(context, list(legs))
    on_main = {run: extents[leg] for run, leg in ids.items() if leg in extents}
    return await asyncio.to_thread(Pairs, olds, news, benchmarks, renames, on_main)


async def _extents(context: Context, legs: Sequence[str]) -> dict[str, Extent]:
    found = zip(legs, await series.of_legs(context, legs), strict=True)
    wholes = {leg: whole for leg, whole in found if whole.legs}
    oldest = await context.cache[LEGS].load_many(whole.legs[0] for whole in wholes.values())
    return {leg: Extent(e.id, oldest[e.legs[0]].first, e.last) for leg, e in wholes.items()}


async def _levels(context: Context, legs: Mapping[str, str], through: str) -> dict[str, Level]:
    found = await series.of_legs(context, list(legs.values()))
    read = await series.levels(context, found, through)
    return {
        id: as_level(context, each, level)
        async for id, each, level in time_share.over(zip(legs, found, read, strict=True))
        if level
    }


def _checked(
    pairs: Pairs, levels: Mapping[str, Level], against: Against, url: Callable[[str], str]
) -> Checked:
    outcome, summary = pairs.outcome(levels, against.tolerances, url), Summary()
    cases, missing = (
        list(map(against.ignored.applied_to, each))
        for each in (outcome.cases, outcome.not_measured)
    )
    summary.note(*against.tolerances.warnings(), *against.ignored.warnings())
    outcome = replace(outcome, cases=cases, not_measured=missing)
    reply = as_reply(outcome, [None] * len(cases), against, summary)
    return Checked(reply, [each.figures for each in (*cases, *missing)])
