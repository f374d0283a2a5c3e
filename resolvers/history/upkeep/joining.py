"""Joins and parts legs, where a write may have changed which follow each other."""

from collections import defaultdict

from kernelgraph.catalog.history.decisions import Rename, Renames
from kernelgraph.catalog.history.legs import Leg, joined
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import decisions
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history.decisions import RENAMES
from kernelgraph.db.history.legs import LEGS

_Unsettled = dict[tuple[str, str], list[tuple[Leg, str]]]  # by project and branch


async def follow(write: Write) -> list[Leg]:
    """Gives each leg that it looked at. A commit that only extends its legs has it read nothing."""
    looked_at: list[Leg] = []
    for (project, branch), unsettled in (await _unsettled(write)).items():
        renames = Renames(await decisions.renames_of(write, project))
        names = renames.with_others(name for leg, _ in unsettled for name in leg.names)
        since = min(position for _, position in unsettled)
        legs = await db_legs.named(write, project, branch, names, since)
        looked_at += await _joined(write, legs, renames, since)
    return looked_at


async def _unsettled(write: Write) -> _Unsettled:
    written: dict[str, Leg] = write.documents[LEGS]
    before = await write.before(LEGS, written.keys() - write.created[LEGS])
    found: _Unsettled = defaultdict(list)
    async for leg in time_share.over(written.values()):
        if position := leg.unsettled_from(before.get(leg.id)):
            found[leg.project, leg.branch].append((leg, position))
    # A rename that is changed or taken back parts the legs that it had joined.
    renames: list[Rename] = [*write.documents[RENAMES].values()]
    renames += (await write.before(RENAMES, (each.id for each in renames))).values()
    for rename in renames:
        for leg in await db_legs.going_by(write, rename.project, [rename.old, rename.new]):
            found[leg.project, leg.branch].append((leg, ""))
    return found


async def _joined(write: Write, legs: list[Leg], renames: Renames, since: str) -> list[Leg]:
    result = joined(legs, await db_legs.benchmarks(write.get, legs), renames, since)
    before = {leg.id: leg for leg in legs}
    async for leg in time_share.over(result):
        if leg != before[leg.id]:
            write.put(LEGS, leg)
    return result
