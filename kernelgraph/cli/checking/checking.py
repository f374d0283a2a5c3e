"""Reads the files, finds each case's baseline, and judges it."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.finding.computations import Computation
from kernelgraph.catalog.hardware.roofline import Roofline
from kernelgraph.catalog.publishing.batch import Item, Refusal
from kernelgraph.catalog.ranking import warnings
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.cli.checking import baselines, cases
from kernelgraph.cli.checking.baselines import Baseline, Baselines
from kernelgraph.cli.checking.by_branch import Base, ByBranch
from kernelgraph.cli.checking.by_name import ByName, merged_groups
from kernelgraph.cli.checking.cases import Case, Judge
from kernelgraph.cli.checking.near_misses import NearMisses
from kernelgraph.cli.checking.tolerances import Tolerances
from kernelgraph.cli.common import elsewhere
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.common.output import warn
from kernelgraph.cli.publishing.holding import held_project, stored_slug
from kernelgraph.cli.publishing.inputs import Inputs, warn_of_notes
from kernelgraph.cli.publishing.reading import read_files
from kernelgraph.sources.reading import Found, Hints, Note, Skipped


@dataclass(frozen=True)
class Against:
    name: str
    is_branch: bool
    base: Base | None

    def __str__(self) -> str:
        upto = f" up to {self.base.sha[:12]}" if self.base else ""
        return f"the branch {self.name}{upto}" if self.is_branch else self.name


@dataclass(frozen=True)
class Checked:
    cases: list[Case]
    not_measured: list[Case]


async def check_files(
    api: Api,
    inputs: Inputs,
    hints: Hints,
    against: Against,
    tolerances: Tolerances,
    *,
    remote: bool,
) -> Checked:
    held = await held_project(api, hints) if remote else None
    hints = replace(hints, project=held or hints.project)
    project = held or (await stored_slug(api, hints.project) if hints.project else None)
    if against.is_branch and project is None:
        raise Invalid("--against-branch needs --project, to say whose branch it is.")
    found = await asyncio.to_thread(list, await read_files(api, inputs.files, hints, to_keep=True))
    inputs.refusals += [each for each in found if isinstance(each, Refusal)]
    notes = (each.text for each in found if isinstance(each, Note) and not each.about_storing)
    warn_of_notes(list(dict.fromkeys(notes)))
    crashes = _report_skipped(found)
    given = (each.document for each in found if isinstance(each, Item))
    documents: dict[str, Any] = {getattr(document, "id", ""): document for document in given}
    runs = [document for document in documents.values() if isinstance(document, Run)]
    judge = Judge(documents, tolerances, merged_groups(runs))
    # Of a file with several implementations, `--implementation` picks one.
    wanted = (hints.implementation or "").casefold()
    picked = [run for run in runs if judge.implementation_of(run).casefold() == wanted] or runs

    source: Baselines = ByName(api, against.name, project)
    if project and against.is_branch:
        source = by_branch = ByBranch(api, project, against.name, against.base, documents)
        picked = _best_of_files(found, picked, by_branch.series_of)
    pairs = list(zip(picked, await source.of(picked), strict=True))
    unmatched = [run for run, stored in pairs if run.has_result and stored is None]
    near = await source.near(unmatched)
    reasons = await NearMisses(api, documents).explain(unmatched, near)
    _warn_of_the_impossible(picked, documents, judge)
    matched = [run for run, stored in pairs if run.has_result and stored is not None]
    best = await elsewhere.of_unstored(api, unmatched + matched, documents, project)
    missing = _without_failures(await source.beside(runs), runs)
    if against.is_branch and wanted:
        own = {judge.implementation_of(run).casefold() for run in picked}
        missing = [each for each in missing if each.implementation.casefold() in own]
    names = await baselines.case_names(api, (each.group for each in missing))

    def case(run: Run, stored: Baseline | None) -> Case:
        judged = replace(judge.case(run, stored), elsewhere=best.get(run.id))
        if run.id not in near:
            return judged
        judged = replace(judged, why=reasons.get(run.id))
        if not against.is_branch:
            return judged
        if not near[run.id]:
            return replace(judged, new=True, why=f"it is new to {against.name}")
        why = filter(None, [f"{against.name} measures it, so this fails", judged.why])
        return replace(judged, new=False, why=": ".join(why))

    return Checked(
        crashes + [case(run, stored) for run, stored in pairs],
        [cases.not_measured(names.get(each.group, each.group), each) for each in missing],
    )


def _warn_of_the_impossible(
    runs: Sequence[Run], documents: Mapping[str, Any], judge: Judge
) -> None:
    """A broken timer would otherwise pass for a gain. Like any warning, it changes no verdict."""
    for run in runs:
        workload, environment = documents.get(run.workload), documents.get(run.environment)
        operation = workload and documents.get(workload.operation)
        if not (workload and operation and environment):
            continue
        computation = Computation.of(operation, workload)
        if roofline := computation and Roofline.of(computation, environment):
            for warning in warnings.against_hardware(roofline.efficiency(run)):
                warn(f"Warning: {judge.case(run).case}: {warning.message}")


def _best_of_files(
    found: Iterable[Found], runs: Sequence[Run], case_of: Callable[[Run], str]
) -> list[Run]:
    """A spike only ever makes a result worse. A wrong answer is no spike, so a failure stands."""
    wanted = {run.id for run in runs}
    by_case = defaultdict[str, dict[str, dict[str, Run]]](lambda: defaultdict(dict))
    for each in found:
        if isinstance(each, Item) and isinstance(run := each.document, Run) and run.id in wanted:
            by_case[case_of(run)][each.place.file][run.id] = run
    return [
        min((_as_one(list(in_file.values())) for in_file in files.values()), key=_failed_then_best)
        for files in by_case.values()
    ]


def _failed_then_best(run: Run) -> tuple[bool, float]:
    value = run.primary.direction.score(run.primary.finest) if run.primary else 0
    return run.has_result, value


def _as_one(runs: list[Run]) -> Run:
    """A file may have a case twice, as from two like GPUs. Its series would get their median."""
    first = min(runs, key=_failed_then_best)
    if len(runs) == 1 or not (first.has_result and first.primary):
        return first
    value = median(run.primary.finest for run in runs if run.primary)
    unrounded = value if first.primary.unrounded else None
    return replace(first, primary=replace(first.primary, value=value, unrounded=unrounded))


def _without_failures(missing: Iterable[Baseline], runs: Sequence[Run]) -> list[Baseline]:
    """A case that failed has a row already, though with no result it is in another group."""
    failed = {run.workload for run in runs if not run.has_result}
    return [each for each in missing if each.workload not in failed]


def _report_skipped(found: list[Found]) -> list[Case]:
    """Warns of what was skipped. A crash leaves no run to judge, so it becomes a failed case."""
    skipped = Counter(each for each in found if isinstance(each, Skipped))
    for each, count in skipped.items():
        warn(f"Skipped {count:,}: {each.why}.")
    return [Case(f"{n:,} {s.why}", "", None, "failed") for s, n in skipped.items() if s.crashed]
