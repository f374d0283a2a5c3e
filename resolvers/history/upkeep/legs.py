"""Counts each leg's runs, and notes its oldest and newest commits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.runs.runs import Run
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import legs as db_legs
from kernelgraph.db.history.legs import LEGS
from kernelgraph.resolvers.history.upkeep.edits import Edit


class Move(NamedTuple):
    """A run joins a leg, or leaves it."""

    run: Run
    leg: str
    position: str
    joins: bool


async def follow(write: Write, edits: Sequence[Edit]) -> list[Move]:
    moves: list[Move] = []
    async for old, run in time_share.over(edits):
        was, now = _places(old), _places(run)
        moves += (Move(old, id, at, False) for id, at, _ in was - now if old)
        moves += (Move(run, id, at, True) for id, at, _ in now - was)
    # A leg that is empty for a moment would begin anew.
    moves.sort(key=lambda move: not move.joins)
    stored = await write.get(LEGS, (move.leg for move in moves))
    legs, lost_first, lost_last = dict(stored), set[str](), set[str]()
    async for run, id, position, joins in time_share.over(moves):
        leg = legs.get(id) or Leg.begun_by(run, id)
        legs[id] = leg.with_run_at(position) if joins else replace(leg, run_count=leg.run_count - 1)
        for end, lost in ((leg.first, lost_first), (leg.last, lost_last)):
            lost.update([id] if not joins and position == end else [])
    for id, [position] in (await db_legs.outermost(write, lost_first, 1, newest=False)).items():
        legs[id] = replace(legs[id], first=position)
    for id, [position] in (await db_legs.outermost(write, lost_last, 1, newest=True)).items():
        legs[id] = replace(legs[id], last=position)
    found = await db_legs.benchmarks(write.get, [leg for leg in legs.values() if not leg.names])
    async for id, leg in time_share.over(legs.items()):
        write.save(LEGS, leg.measuring(found[id]) if id in found else leg, stored)
    return moves


def _places(run: Run | None) -> set[tuple[str, str, str | None]]:
    """A run that changes in none of this leaves its legs as they are."""
    return {(id, run.position or "", run.operation) for id in run.legs} if run else set()
