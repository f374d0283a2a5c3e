"""Joins and parts legs, where a write may have changed which follow each other."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from kernelgraph.catalog.history.decisions import Rename, Renames
from kernelgraph.catalog.history.joining import affected_since
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.series import Series
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import decisions
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history.decisions import RENAMES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.history.upkeep.legs import Move

_Unsettled = dict[tuple[str, str], list[tuple[Leg, str]]]  # by project and branch


async def follow(write: Write, moves: Sequence[Move]) -> list[Leg]:
    """Gives each leg that it looked at. A commit that only extends its legs has it read nothing."""
    looked_at: list[Leg] = []
    for (project, branch), unsettled in (await _unsettled(write, moves)).items():
        renames = Renames(await decisions.renames_of(write, project))
        names = renames.with_others(name for leg, _ in unsettled for name in leg.names)
        since = affected_since(min(position for _, position in unsettled))
        legs = {leg.id: leg for leg in await db_legs.named(write, project, branch, names, since)}
        async for leg in time_share.over(
            await db_legs.joined(write, legs.values(), renames, since)
        ):
            looked_at.append(leg)
            if leg != legs[leg.id]:
                write.put(LEGS, leg)
    return looked_at


async def _unsettled(write: Write, moves: Sequence[Move]) -> _Unsettled:
    written: dict[str, Leg] = write.documents[LEGS]
    before = await write.before(LEGS, written.keys() - write.created[LEGS])
    # Two legs of a series that gain runs together may be about to share a commit.
    unsure = Counter(leg.series for leg in before.values() if leg.is_unsure)
    series = await write.get(SERIES, (id for id, count in unsure.items() if count == 1))
    ids = {
        move.leg
        async for move in time_share.over(moves)
        if not _only_extends(move, before.get(move.leg), series)
    }
    found: _Unsettled = defaultdict(list)
    for leg in map(written.__getitem__, sorted(ids)):
        found[leg.project, leg.branch].append((leg, min(leg.first, before.get(leg.id, leg).first)))
    # A rename that is changed or taken back parts the legs that it had joined.
    renames: list[Rename] = [*write.documents[RENAMES].values()]
    renames += (await write.before(RENAMES, (each.id for each in renames))).values()
    for rename in renames:
        for leg in await db_legs.going_by(write, rename.project, [rename.old, rename.new]):
            found[leg.project, leg.branch].append((leg, ""))
    return found


def _only_extends(move: Move, leg: Leg | None, series: Mapping[str, Series]) -> bool:
    """`leg` is as it was before, and `series` has those in which just one unsure leg changes."""
    if not (move.joins and leg and leg.run_count and leg.names):
        return False
    if leg.is_unsure:
        whole = series.get(leg.series)
        return bool(whole and len(whole.legs) > 1 and whole.last < move.position < leg.until)
    return leg.first <= move.position < leg.until
