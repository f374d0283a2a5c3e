"""Reads the files, fetches each case's baseline, and hands both to the judge."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.history.check import verdicts
from kernelgraph.catalog.history.check.branches import Branch
from kernelgraph.catalog.history.check.near_misses import CONDITIONS
from kernelgraph.catalog.history.check.tolerances import Tolerances
from kernelgraph.catalog.history.check.verdicts import Case, Judge, Outcome
from kernelgraph.catalog.publishing.batch import Item, Refusal
from kernelgraph.cli.checking import baselines
from kernelgraph.cli.checking.baselines import Baselines
from kernelgraph.cli.checking.by_branch import Base, ByBranch
from kernelgraph.cli.checking.by_name import ByName
from kernelgraph.cli.common import elsewhere
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.common.elsewhere import Elsewhere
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
    outcome: Outcome
    elsewhere: list[Elsewhere | None]  # for each of the outcome's cases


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
    items = [each for each in found if isinstance(each, Item)]
    documents = {getattr(each.document, "id", ""): each.document for each in items}
    judge = Judge(documents, tolerances, against.name if against.is_branch else None)
    picked = judge.picked(hints.implementation)

    source: Baselines = ByName(api, against.name, project)
    if project and against.is_branch:
        branch = Branch(project, against.name, documents)
        source, picked = ByBranch(api, branch, against.base), branch.best_of_files(items, picked)
    pairs = list(zip(picked, await source.of(picked), strict=True))
    unmatched = [run for run, stored in pairs if run.has_result and stored is None]
    matched = [run for run, stored in pairs if run.has_result and stored is not None]
    near = await source.near(unmatched)
    compared = chain((run for run in unmatched if near[run.id]), *near.values())
    conditions = await _with_conditions(api, documents, compared)
    missed = judge.missed(await source.beside(judge.runs), hints.implementation)
    names = await baselines.case_names(api, (each.group for each in missed))
    best = await elsewhere.of_unstored(api, unmatched + matched, documents, project)

    for run in picked:
        for warning in judge.warnings_of(run):
            warn(f"Warning: {warning}")
    cases = [
        judge.unmatched(run, near[run.id], conditions)
        if run.id in near
        else judge.case(run, stored)
        for run, stored in pairs
    ]
    missing = [verdicts.not_measured(names.get(each.group, each.group), each) for each in missed]
    return Checked(
        Outcome(crashes + cases, missing, all_was_read=not inputs.refusals),
        [*(None for _ in crashes), *(best.get(run.id) for run in picked)],
    )


async def _with_conditions(
    api: Api, documents: Mapping[str, Any], compared: Iterable[object]
) -> dict[str, Any]:
    """Adds the stored workloads, environments and protocols that these runs or baselines name."""
    found = dict(documents)
    for each in compared:
        for name, kind in CONDITIONS.items():
            if (id := getattr(each, name)) and id not in found:
                query = f"query($id: ID!) {{ {name}(id: $id) {{ manifest }} }}"
                stored = (await api.data(query, id=id))[name]
                found[id] = stored and kind.parse(stored["manifest"], limited=False)
    return found


def _report_skipped(found: list[Found]) -> list[Case]:
    """Warns of what was skipped, and gives a case for each kind of crash."""
    skipped = Counter(each for each in found if isinstance(each, Skipped))
    for each, count in skipped.items():
        warn(f"Skipped {count:,}: {each.why}.")
    return [verdicts.crashed(f"{n:,} {each.why}") for each, n in skipped.items() if each.crashed]
