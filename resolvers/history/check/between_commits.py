"""Compares two measured commits. Its reply is a check's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.history.benchmarks import Benchmark
from kernelgraph.catalog.history.check import between_commits, renaming, verdicts
from kernelgraph.catalog.history.check.baselines import Level
from kernelgraph.catalog.history.check.ignoring import Ignored
from kernelgraph.catalog.history.check.replying import Against, Checked, as_reply
from kernelgraph.catalog.history.check.tolerances import Tolerances
from kernelgraph.catalog.history.check.verdicts import Case, Figures, Outcome, Verdict
from kernelgraph.catalog.history.legs import described
from kernelgraph.catalog.history.measured_commits import MeasuredCommit
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.history import commits, conditions, series
from kernelgraph.resolvers.history.check.by_branch import as_level

T = TypeVar("T")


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
    against = Against(
        old.sha[:12] if old.sha.startswith(base.strip().lower()) else base.strip(),
        is_branch=False,
        base=None,
        tolerances=_read("tolerances", Tolerances, tolerances),
        require_all=False,
        ignored=_read("ignore", Ignored, ignore),
        is_commit=True,
    )
    cases, missing = await _cases(context, old, new, against.tolerances)
    cases, missing = (list(map(against.ignored.applied_to, each)) for each in (cases, missing))
    summary = Summary()
    summary.note(*against.tolerances.warnings(), *against.ignored.warnings())
    reply = as_reply(Outcome(cases, missing, True), [None] * len(cases), against, summary)
    return Checked(reply, [each.figures for each in (*cases, *missing)])


def _read(argument: str, parse: Callable[[Sequence[str]], T], given: Sequence[str]) -> T:
    try:
        return parse(given)
    except Invalid as error:
        raise Invalid(f"{argument}: {error}", field=[argument]) from None


async def _cases(
    context: Context, base: MeasuredCommit, head: MeasuredCommit, tolerances: Tolerances
) -> tuple[list[Case], list[Case]]:
    """Those of `head`, and those that only `base` has."""
    olds = between_commits.one_for_each_case(await commits.runs_at(context, base))
    news = between_commits.one_for_each_case(await commits.runs_at(context, head))
    every = [described(run) async for run in time_share.over((*olds, *news))]
    named = await conditions.benchmarks(context, every)
    pairs = between_commits.pairs(
        olds, news, named, await conditions.renames(context, head.project)
    )
    taken, failed = {r.id for r in pairs.values()}, {r.workload for r in news if not r.has_result}
    lost = [r for r in olds if r.has_result and r.id not in taken and r.workload not in failed]
    through = max(base.latest_position, head.latest_position)
    levels = await _levels(
        context, [*((pairs.get(r.id), r) for r in news), *((None, r) for r in lost)], through
    )
    renamed = renaming.suggestions(
        (named[run.id] for run in lost if run.id in named),
        {run.id: named[run.id] for run in news if run.id in named and run.id not in pairs},
        [named[id] for id in pairs if id in named and lost],
    )

    cases = []
    async for run in time_share.over(news):
        case, level = _case(run, named), levels.get(run.id)
        if old := pairs.get(run.id):
            tolerance = tolerances.of(case.case, run.primary.unit if run.primary else None)
            case = between_commits.judged(case, between_commits.baseline_of(old, level), tolerance)
            case = replace(case, diff_url=context.url(paths.runs_compared(old.id, run.id)))
            if (old.group, old.series_name) != (run.group, run.series_name) and {
                old.id,
                run.id,
            } <= named.keys():
                case = case.remarking(named[run.id].transition_from(named[old.id]))
        elif run.has_result:
            figures = replace(case.figures, series=level.series if level else None)
            case = replace(case, verdict=Verdict.NO_MATCH, new=True, figures=figures)
            case = replace(case, series_url=level.url if level else None)
            case = case.remarking(renamed.get(run.id) or "the base commit does not measure it")
        cases.append(case)
    missing = [
        verdicts.not_measured(
            _case(run, named).case, between_commits.baseline_of(run, levels.get(run.id))
        )
        async for run in time_share.over(lost)
    ]
    return cases, missing


def _case(run: Run, named: Mapping[str, Benchmark]) -> Case:
    name = named[run.id].case_name if run.id in named else str(run.heading)
    shown = run.primary.display if run.primary else None
    return Case(name, run.series_name or "", shown, Verdict.FAILED, figures=Figures(run.primary))


async def _levels(
    context: Context, pairs: Sequence[tuple[Run | None, Run]], through: str
) -> dict[str, Level]:
    """By the id of each pair's second run. The main branch's series knows the noise best."""
    main = await commits.main_branch(context, pairs[0][1].project) if pairs else None
    legs: dict[str, str] = {}
    async for old, run in time_share.over(pairs):
        if both := run.legs | (old.legs if old else {}):
            legs[run.id] = max(both, key=lambda id: both[id] == main)
    found = await series.of_legs(context, list(legs.values()))
    read = await series.levels(context, found, through)
    return {
        id: as_level(context, each, level)
        async for id, each, level in time_share.over(zip(legs, found, read, strict=True))
        if level
    }
