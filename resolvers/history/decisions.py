"""Accepting a level, renaming a benchmark, and choosing a project's main branch.

Each stores only the decision, and `upkeep` does the rest. So an export's rows have the same effect.
Each gives the number of series that it concerns.
"""

from collections.abc import Sequence

from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.digests import digest_of_text
from kernelgraph.catalog.common.errors import Conflict, Invalid, NotFound, quoted
from kernelgraph.catalog.common.limits import LONGEST_LABEL
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history.check.patterns import fits
from kernelgraph.catalog.history.decisions import (
    MOST_RENAMES,
    Acceptance,
    MainBranch,
    Rename,
    Renames,
)
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.series import PREFIX, name_key
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import decisions as db_decisions
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history import series as db_series
from kernelgraph.db.history.decisions import ACCEPTANCES, MAIN_BRANCHES, RENAMES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.resolvers.common import inputs
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import Noun, PlainRows, Public
from kernelgraph.resolvers.history import commits, conditions, series

MAIN_BRANCH_NOUN = Noun(
    table=MAIN_BRANCHES, cache_share=0.002, node_prefix=None, privacy=Public(), export=PlainRows()
)
RENAME_NOUN = Noun(
    table=RENAMES, cache_share=0, node_prefix=None, privacy=Public(), export=PlainRows()
)
ACCEPTANCE_NOUN = Noun(
    table=ACCEPTANCES, cache_share=0.0005, node_prefix=None, privacy=Public(), export=PlainRows()
)
_NAMES_SHOWN = 10


async def accept(
    context: Context, project: str, revision: str, cases: str | None, reason: str
) -> int:
    viewer = context.require(Act.MANAGE_HISTORY, OfProject("The history", project), "project")
    reason = inputs.text(reason, "reason")
    pattern = None if cases is None else inputs.text(cases, "cases", LONGEST_LABEL)
    commit = await commits.existing(context, project, revision, "commit")
    ids = {id for run in await commits.runs_at(context, commit) for id in run.legs}
    legs = await context.cache[LEGS].require_many(sorted(ids))
    if pattern is not None:
        legs = await _fitting(context, legs, pattern)
    if not legs:
        which = "" if pattern is None else f" that fits {quoted(pattern)}"
        cause = f"The commit {commit.sha[:12]} is in no series{which}"
        raise NotFound(cause, field=["cases" if which else "commit"])
    acceptance = Acceptance(
        # A request that is sent twice has one id.
        id=digest_of_text(
            "\0".join([commit.id, viewer.public_name or "", reason, *(leg.id for leg in legs)])
        ),
        project=project,
        sha=commit.sha,
        legs=tuple(leg.id for leg in legs),
        reason=reason,
        at=now(),
        by=viewer.public_name,
    )

    async def work(write: Write) -> None:
        if await write.one(ACCEPTANCES, acceptance.id) is None:
            write.add(ACCEPTANCES, acceptance)

    await context.write(work, large=True)
    return len({leg.series for leg in legs})


async def _fitting(context: Context, legs: Sequence[Leg], pattern: str) -> list[Leg]:
    if pattern.startswith(PREFIX) and (found := await series.named(context, pattern)):
        return [leg for leg in legs if leg.series == found.id]
    named = await conditions.benchmarks(context, legs)
    return [
        leg
        async for leg in time_share.over(legs)
        if leg.id in named and fits(pattern, named[leg.id].case_name)
    ]


async def rename(context: Context, project: str, old: str, new: str) -> int:
    context.require(Act.MANAGE_HISTORY, OfProject("The history", project), "project")
    wanted = Rename.of(
        project, inputs.text(old, "from", LONGEST_LABEL), inputs.text(new, "to", LONGEST_LABEL)
    )

    async def work(write: Write) -> int:
        stored = {each.id: each for each in await db_decisions.renames_of(write, project)}
        if len(stored) >= MOST_RENAMES and wanted.id not in stored:
            raise Conflict(f"A project can have {MOST_RENAMES:,} renames", field=["from"])
        legs = await db_legs.going_by(write, project, [wanted.old, wanted.new])
        olds = {leg.id for leg in legs if _goes_by(leg, wanted.old)}
        if not olds:
            cause = f"No series of {project} has an operation or an implementation called"
            raise NotFound(f"{cause} {quoted(wanted.old)}", field=["from"])
        if wanted.old != wanted.new:
            await _check_joins(write, wanted, legs, olds)
        elif wanted.id not in stored or stored[wanted.id] == wanted:
            raise Invalid(
                "The two names are the same, and there is no rename to take back", field=["to"]
            )
        write.save(RENAMES, wanted, stored)
        return len({leg.series for leg in legs if leg.id in olds})

    return await context.write(work, large=True)


def _goes_by(leg: Leg, name: str) -> bool:
    return name in leg.names or name_key(leg.project, leg.name) == name_key(leg.project, name)


async def _check_joins(write: Write, rename: Rename, legs: list[Leg], olds: set[str]) -> None:
    """Refuses a rename that would do nothing, though a branch has both names."""
    branches = {leg.branch for leg in legs if leg.id in olds}
    branches &= {leg.branch for leg in legs if leg.id not in olds}
    for branch in branches:
        own = await db_legs.joined(
            write, [e for e in legs if e.branch == branch], Renames([rename])
        )
        if {e.series for e in own if e.id in olds} & {e.series for e in own if e.id not in olds}:
            return
    if branches:
        raise Conflict(
            f"No series of {quoted(rename.new)} can follow one of {quoted(rename.old)}. They are "
            "measured side by side, or differ in shape, GPU, harness or unit",
            field=["to"],
        )


async def set_main_branch(context: Context, project: str, branch: str) -> int:
    context.require(Act.MANAGE_HISTORY, OfProject("The history", project), "slug")
    name = branch.strip().removeprefix("refs/heads/")

    async def work(write: Write) -> int:
        if found := await db_series.on_branches(write, project, [name]):
            write.put(MAIN_BRANCHES, MainBranch(id=project, name=name, chosen=True))
        return len(found)

    if count := await context.write(work, large=True):
        return count
    known = (await series.branches(context, project))[:_NAMES_SHOWN]
    others = f". It has {', '.join(known)}" if known else ""
    raise NotFound(f"{quoted(project)} has no series on {quoted(name)}{others}", field=["branch"])
