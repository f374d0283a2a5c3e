"""Sums each series up from its legs, and notes from where it must be searched again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter

from kernelgraph.catalog.common.copying import replace
from kernelgraph.catalog.history.decisions import Acceptance
from kernelgraph.catalog.history.legs import Leg
from kernelgraph.catalog.history.measured_commits import commit_id
from kernelgraph.catalog.history.series import Accepted, Series
from kernelgraph.db.engine import time_share
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import changes
from kernelgraph.db.history.changes import CHANGES
from kernelgraph.db.history.commits import COMMITS
from kernelgraph.db.history.decisions import ACCEPTANCES
from kernelgraph.db.history.legs import LEGS
from kernelgraph.db.history.series import SERIES
from kernelgraph.resolvers.history.upkeep.legs import Move

_ByLeg = Mapping[str, Leg]


async def follow(write: Write, moves: Sequence[Move], looked_at: Sequence[Leg]) -> None:
    """`looked_at` has the last legs of each series that may have gained or lost one."""
    legs: dict[str, Leg] = {leg.id: leg for leg in looked_at} | write.documents[LEGS]
    before = await write.before(LEGS, legs.keys() - write.created[LEGS])
    were, are = _by_series(before), _by_series(legs)
    stored = await write.get(SERIES, ids := were.keys() | are.keys())
    ends = {id: _untouched_ends(each, were[id]) for id, each in stored.items()}
    others = await write.get(LEGS, (leg for each in ends.values() for leg in each))
    in_order, changed = {leg.id for leg in looked_at}, dict[str, Series]()
    async for id in time_share.over(ids):
        series = stored.get(id) or Series.empty(id, next(iter(are[id].values())))
        series = _with_legs(series, were[id], are[id], in_order)
        series = series.ending_in([*are[id].values(), *(others[leg] for leg in ends.get(id, ()))])
        for leg in (were[id] | are[id]).values():
            if (leg.id in were[id]) != (leg.id in are[id]):
                series = series.stale_from(leg.first, write.at)
            if (old := before.get(leg.id)) and old.series != id and old.series in stored:
                series = series.accepting(stored[old.series].accepted)
        if series != stored.get(id):
            changed[id] = series
    async for move in time_share.over(moves):
        if moved := changed.get(id := legs[move.leg].series) or stored.get(id):
            is_news = bool(move.run.commit and not move.run.commit.quiet)
            changed[id] = moved.stale_from(move.position, write.at, news=is_news)
    for series in changed.values():
        write.save(SERIES, replace(series, version=write.version), stored)
    for acceptance in write.documents[ACCEPTANCES].values():
        await _accept(write, acceptance)


def _by_series(legs: _ByLeg) -> dict[str, dict[str, Leg]]:
    found = defaultdict[str, dict[str, Leg]](dict)
    for leg in (each for each in legs.values() if each.run_count):
        found[leg.series][leg.id] = leg
    return found


def _untouched_ends(series: Series, touched: _ByLeg) -> set[str]:
    """Those of its other legs that may have its newest commit."""
    last = [leg for leg in series.legs if leg not in touched][-1:]
    return {*series.newest_legs, *last} - touched.keys()


def _with_legs(series: Series, were: _ByLeg, are: _ByLeg, in_order: set[str]) -> Series:
    """`were` and `are` have only some of its legs. Those `in_order` come after all the others."""
    kept = [id for id in series.legs if id not in were or (id in are and id not in in_order)]
    later = sorted((are[id] for id in are.keys() - kept), key=attrgetter("order"))
    gained = sum(leg.run_count for leg in are.values()) - sum(
        leg.run_count for leg in were.values()
    )
    return replace(
        series, legs=(*kept, *(leg.id for leg in later)), run_count=series.run_count + gained
    )


async def _accept(write: Write, acceptance: Acceptance) -> None:
    legs = await write.get(LEGS, acceptance.legs)
    commit = await write.one(COMMITS, commit_id(acceptance.project, acceptance.sha))
    position = commit.position if commit else ""
    found = await write.get(SERIES, (leg.series for leg in legs.values()))
    async for series in time_share.over(found.values()):
        series = series.accepting([Accepted(acceptance.sha, acceptance.id)])
        series = series.stale_from(position, write.at)
        write.put(SERIES, replace(series, version=write.version))
    # The search would close these too, but only after its owner has looked.
    for change in await changes.open_through(write, acceptance.project, position):
        if change.series in found:
            write.put(CHANGES, replace(change, acceptance=acceptance.id, due=False))
