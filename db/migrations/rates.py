"""The step to storage format 2, in which every rate is better when higher.

It works everything out again from the runs' values, so it is safe to cut off and to repeat.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from kernelgraph.catalog.ranking.groups import LeaderChanged
from kernelgraph.catalog.ranking.ranks import LadderChange, leader_of, record_spans_of
from kernelgraph.catalog.review.evidence import evidence_level
from kernelgraph.catalog.runs.runs import RecordSpan, Run
from kernelgraph.catalog.runs.units import Direction, direction_of
from kernelgraph.db.engine.client import Connection
from kernelgraph.db.engine.reader import Reader
from kernelgraph.db.engine.table import keys
from kernelgraph.db.engine.transaction import Transaction
from kernelgraph.db.engine.write import Write
from kernelgraph.db.migrations.upgrading import ACTOR, turns_without_upkeep
from kernelgraph.db.ranking.groups import GROUPS
from kernelgraph.db.runs.runs import RUNS

# Format 1 took lower to be better for every unit but these.
_RANKED_AS_RATES = {"gb_s", "tb_s", "gflops", "tflops", "tokens_s", "items_s", "speedup"}
GROUPS_AT_ONCE = 200
RUNS_AT_ONCE = 200


@dataclass
class _Best:
    """The leader and the records among those runs of a group that have been read so far."""

    leader: Run | None = None
    records: list[Run] = field(default_factory=list)
    spans: dict[str, RecordSpan] = field(default_factory=dict)

    def take(self, runs: list[Run]) -> None:
        # A rate has no interval, so only equal values tie, as they do in a native group.
        self.leader = leader_of([*filter(None, [self.leader]), *runs], native=True)
        self.spans = record_spans_of([*self.records, *runs])
        self.records = [run for run in (*self.records, *runs) if run.id in self.spans]


async def rank_rates_again(connection: Connection) -> None:
    reader, turns = Reader(connection.majority), turns_without_upkeep(connection)
    async for groups in _backward_groups(reader):
        best = await _best_of(reader, groups)
        async for runs in _runs_of(reader, groups):
            await turns.transact(partial(_store_runs, runs, best))
        await turns.transact(partial(_store_leaders, best))


async def _backward_groups(reader: Reader) -> AsyncIterator[list[str]]:
    metrics = [key for key in await reader.distinct(GROUPS, "metric_key", {}) if _was_backward(key)]
    after = ""
    while metrics and (
        groups := await reader.find(
            GROUPS,
            {"_id": {"$gt": after}, "metric_key": {"$in": metrics}},
            sort=keys("_id"),
            limit=GROUPS_AT_ONCE,
        )
    ):
        yield [group.id for group in groups]
        after = groups[-1].id


def _was_backward(metric_key: str) -> bool:
    unit = metric_key.rpartition(":")[2]
    return unit not in _RANKED_AS_RATES and direction_of(unit) is Direction.HIGHER_IS_BETTER


async def _runs_of(reader: Reader, groups: Sequence[str]) -> AsyncIterator[list[Run]]:
    """Each has its right evidence, since a rerun confirms a run only if it is not much worse."""
    async for chunk in reader.stream_bson(RUNS, {"group": {"$in": groups}}, size=RUNS_AT_ONCE):
        runs = [RUNS.load(bson) for bson in chunk]
        reruns = await reader.by_id(RUNS, (each.run for run in runs for each in run.reruns))
        yield [replace(run, evidence=evidence_level(run, reruns)) for run in runs]


async def _best_of(reader: Reader, groups: Sequence[str]) -> dict[str, _Best]:
    best = {group: _Best() for group in groups}
    async for runs in _runs_of(reader, groups):
        by_group = defaultdict(list)
        for run in runs:
            by_group[run.group].append(replace(run, manifest_json=""))
        for group, its_runs in by_group.items():
            best[group].take(its_runs)
    return best


async def _store_runs(runs: list[Run], best: dict[str, _Best], transaction: Transaction) -> None:
    """Storing a run also stores its score and its order, as they are now worked out."""

    async def work(write: Write) -> None:
        for run in runs:
            write.put(RUNS, replace(run, record_span=best[run.group].spans.get(run.id)))

    await transaction.write(work, ACTOR)


async def _store_leaders(best: dict[str, _Best], transaction: Transaction) -> None:
    """A subscriber who resumes after the upgrade hears of each new leader."""

    async def work(write: Write) -> None:
        for group in (await write.get(GROUPS, best)).values():
            first = best[group.id].leader
            leader = first.id if first else None
            write.put(GROUPS, replace(group, leader=leader, version=write.version))
            if leader != group.leader:
                write.log(LeaderChanged(group=group.id, leader=leader, previous=group.leader))
            # No ladder has the version -1, so a cached one is dropped and not patched.
            transaction.patches.append(LadderChange(group.id, -1, write.version, group.native))

    await transaction.write(work, ACTOR)
