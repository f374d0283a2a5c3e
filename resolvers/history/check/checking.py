"""A check, from its files and flags to its reply. A command and a server both run this."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.common.times import parse_instant
from kernelgraph.catalog.history import commits
from kernelgraph.catalog.history.check import verdicts
from kernelgraph.catalog.history.check.baselines import Baseline
from kernelgraph.catalog.history.check.branches import Branch
from kernelgraph.catalog.history.check.ignoring import Ignored
from kernelgraph.catalog.history.check.replying import Against, Checked, as_reply
from kernelgraph.catalog.history.check.tolerances import Tolerances
from kernelgraph.catalog.history.check.verdicts import Case, Judge, Outcome
from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.publishing.batch import Item, Note, Skipped
from kernelgraph.catalog.publishing.flags import BaselineFlags, ImportFlags, flags_of
from kernelgraph.catalog.publishing.summaries import SHOWN, Summary
from kernelgraph.catalog.publishing.uploads import Upload, bad_flag
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine.table import Table
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.references import ENVIRONMENTS, PROTOCOLS, WORKLOADS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.finding import elsewhere
from kernelgraph.resolvers.history.check.by_branch import Base, ByBranch
from kernelgraph.resolvers.history.check.by_name import LEADER, ByName
from kernelgraph.resolvers.history.check.in_files import InFiles
from kernelgraph.resolvers.jobs.job import Job
from kernelgraph.resolvers.publishing.imports import holding, placing
from kernelgraph.resolvers.publishing.imports.reading import Opened, open_files
from kernelgraph.resolvers.ranking import groups
from kernelgraph.sources import hints

# An import's flags are taken too, so that one input serves for both. They change no verdict.
_FLAGS = (*flags_of(ImportFlags), *flags_of(BaselineFlags), "ask", "name")
_CONDITIONS: dict[str, Table[Any]] = {
    "workload": WORKLOADS,
    "environment": ENVIRONMENTS,
    "protocol": PROTOCOLS,
}


async def check_files(upload: Upload, job: Job, *, figures: bool = False) -> Checked:
    upload.refuse_flags_but(_FLAGS)
    against, base = _baseline_of(upload)
    files = open_files(upload, hints.of_results(upload), job)
    summary, outcome = files.unread, Outcome([], [], all_was_read=False)
    best: list[replies.Elsewhere | None] = []
    if summary is None:
        async with job.opened() as context:
            summary = Summary()
            outcome, best, against = await _judge(context, files, against, base, summary)
    reply = as_reply(outcome, best, against, summary)
    every = (*outcome.cases, *outcome.not_measured) if figures else ()
    return Checked(reply, [each.figures for each in every])


def _baseline_of(upload: Upload) -> tuple[Against, Base | None]:
    branch, name = upload.one("against_branch", commits.branch_name), upload.one("against", str)
    sha, time = upload.one("base", str.strip), upload.one("base_committed_at", parse_instant)
    if sha is not None and not branch:
        raise bad_flag("base", "it needs --against-branch")
    if (branch is None) == (name is None):
        raise bad_flag("against", "give either --against-branch BRANCH or --against NAME")
    tolerances, require_all = upload.all_of("tolerance", Tolerances), upload.is_on("require_all")
    ignored = upload.all_of("ignore", Ignored)
    against = Against(branch or name or "", bool(branch), sha, tolerances, require_all, ignored)
    return against, None if sha is None else Base(sha, time)


async def _judge(
    context: Context, files: Opened, against: Against, base: Base | None, summary: Summary
) -> tuple[Outcome, list[replies.Elsewhere | None], Against]:
    """Also gives each case's best result elsewhere, and what the cases were held against."""
    named, project = files.hints.project, holding.held_project(context.viewer, files.hints)
    files = files.with_hints(project=project or named)
    project = project or (await holding.stored_slug(context, named) if named else None)
    if against.is_branch and project is None:
        raise Invalid("--against-branch needs --project, to say whose branch it is.")
    found = list(await files.read(context, to_keep=True))
    items = [each for each in found if isinstance(each, Item)]
    documents = {getattr(each.document, "id", ""): each.document for each in items}
    judge = Judge(documents, against.tolerances, against.name if against.is_branch else None)
    picked = judge.picked(files.hints.implementation)

    source: ByName | ByBranch | InFiles = ByName(context, against.name, project)
    remarks: Mapping[str, str] = {}
    if project and against.is_branch:
        branch = Branch(project, against.name, documents)
        source, picked = ByBranch(context, branch, base), branch.best_of_files(items, picked)
        remarks = branch.remarks
    elif rival := await _rival_in_files(context, judge, picked, against.name, project, summary):
        source, picked, against = rival, rival.picked, replace(against, is_in_files=True)
    pairs = list(zip(picked, await source.of(picked), strict=True))
    unmatched = [run for run, stored in pairs if run.has_result and stored is None]
    matched = [run for run, stored in pairs if run.has_result and stored is not None]
    near = await source.near(unmatched)
    compared = list(chain((run for run in unmatched if near[run.id]), *near.values()))
    conditions = await _conditions_of(context, compared) | documents
    cases = [
        judge.unmatched(run, near[run.id], conditions)
        if run.id in near
        else judge.case(run, stored)
        for run, stored in pairs
    ]
    cases = [case.remarking(remarks.get(run.id)) for case, run in zip(cases, picked, strict=True)]
    missed = judge.missed(await source.beside(judge.runs), files.hints.implementation)
    names = await asyncio.gather(*(_case_name(context, judge, documents, each) for each in missed))
    best = await _elsewhere(context, (unmatched + matched)[:SHOWN], documents, project)

    summary.note(*source.warnings, *(text for run in picked for text in judge.warnings_of(run)))
    for each in found:
        if not isinstance(each, Item) and not (isinstance(each, Note) and each.about_storing):
            summary.take(each)
    crashes = _crashes(found)
    cases = list(map(against.ignored.applied_to, cases))
    missing = list(map(against.ignored.applied_to, map(verdicts.not_measured, names, missed)))
    summary.note(*against.tolerances.warnings(), *against.ignored.warnings())
    outcome = Outcome(crashes + cases, missing, all_was_read=not summary.refusal_count)
    return outcome, [*(None for _ in crashes), *(best.get(run.id) for run in picked)], against


async def _rival_in_files(
    context: Context,
    judge: Judge,
    picked: Sequence[Run],
    name: str,
    project: str | None,
    summary: Summary,
) -> InFiles | None:
    """Unless `--implementation` sets it aside, the name may mean its own stored results."""
    if name == LEADER or not (rival := InFiles(judge, name, picked)).picked:
        return None
    if rival.is_rival_picked and any(await ByName(context, name, project).of(picked)):
        summary.note(
            f"The baselines are stored runs of {name}. To judge by its results in the files, "
            "name your own code with --implementation."
        )
        return None
    return rival


async def _case_name(
    context: Context, judge: Judge, documents: Mapping[str, Any], baseline: Baseline
) -> str:
    if run := documents.get(baseline.run):
        return judge.case_name(run)
    group = await context.cache[GROUPS].require(baseline.group)
    return await groups.case_name(context, group, brief=False)


async def _conditions_of(context: Context, compared: Sequence[object]) -> dict[str, Any]:
    """The stored workloads, environments and protocols that these runs or baselines name."""
    found: dict[str, Any] = {}
    for name, table in _CONDITIONS.items():
        found |= await context.cache[table].load_many({getattr(each, name) for each in compared})
    return found


async def _elsewhere(
    context: Context, runs: Sequence[Run], documents: Mapping[str, Any], project: str | None
) -> dict[str, replies.Elsewhere | None]:
    async def best_for(run: Run) -> replies.Elsewhere | None:
        owner = project or getattr(documents.get(run.implementation), "project", None)
        try:
            found = await elsewhere.of_unstored(context, run, documents, owner)
        except Invalid:
            return None  # This is only advice, so it must not change a verdict.
        return await placing.as_reply(context, found)

    found = await asyncio.gather(*map(best_for, runs))
    return {run.id: best for run, best in zip(runs, found, strict=True)}


def _crashes(found: Iterable[object]) -> list[Case]:
    """A case for each kind of crash."""
    kinds = Counter(each.why for each in found if isinstance(each, Skipped) and each.crashed)
    return [verdicts.crashed(f"{count:,} {why}") for why, count in kinds.items()]
