"""Says where runs stand, for the reply to an import or to a check."""

import asyncio
from collections.abc import Sequence

from kernelgraph.catalog.common.digests import short
from kernelgraph.catalog.common.times import format_instant, now
from kernelgraph.catalog.publishing import replies
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.implementations import IMPLEMENTATIONS
from kernelgraph.db.runs.runs import RUNS
from kernelgraph.resolvers.access import contests
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.finding import elsewhere
from kernelgraph.resolvers.hardware import efficiency
from kernelgraph.resolvers.ranking import groups, ranks
from kernelgraph.resolvers.runs import runs


async def of_runs(context: Context, ids: Sequence[str]) -> list[replies.Placed]:
    found = await context.cache[RUNS].require_many(ids)
    return await asyncio.gather(*(_placed(context, run) for run in found))


async def contest_notes(context: Context, ids: Sequence[str]) -> list[str]:
    """A run in another group is no entry, and its code is public, so a dry run must say which."""
    found = await context.cache[RUNS].require_many(ids)
    return [
        f"This enters the contest {each.slug}, which hides its entries' code until "
        f"{format_instant(each.closes_at)}."
        for run in found
        for each in await contests.entered_by(context, run)
        if each.closes_at > now()
    ]


async def _placed(context: Context, run: Run) -> replies.Placed:
    group = await context.cache[GROUPS].require(run.group)
    share = await efficiency.of_run(context, run)
    return {
        "id": run.id,
        "url": runs.url(context, run),
        "implementation": await _name_of(context, run) or short(run.implementation),
        "value": run.primary.display if run.primary else None,
        "group": await groups.title(context, group),
        "rank": await ranks.rank_of(context, run),
        "ineligibleReasons": [each.name for each in await ranks.why_none(context, run)],
        "of": group.ranked_count,
        "efficiency": share.fraction if share else None,
        "warnings": [
            {"code": each.code, "message": each.message}
            for each in await ranks.warnings(context, run)
        ],
        "elsewhere": await as_reply(context, await elsewhere.of_run(context, run)),
    }


async def as_reply(context: Context, best: elsewhere.Elsewhere | None) -> replies.Elsewhere | None:
    if best is None:
        return None
    run = best.run
    assert run.primary, "Only a ranked run is the best."
    return {
        "run": run.id,
        "url": runs.url(context, run),
        "implementation": await _name_of(context, run) or run.heading.name,
        "result": run.primary.display,
        "timesBehind": best.times_behind,
        "differences": [{"path": each.path, "values": each.values} for each in best.differences],
        "warnings": [each.code for each in await ranks.warnings(context, run)],
    }


async def _name_of(context: Context, run: Run) -> str | None:
    code = await context.cache[IMPLEMENTATIONS].load(run.implementation)
    return names.implementation_name(code) if code else None
