"""Why a rank may mislead. A warning never changes one."""

from collections.abc import Iterator
from dataclasses import dataclass

from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.hardware.roofline import Bound, Efficiency
from kernelgraph.catalog.ranking.ranks import Ladder
from kernelgraph.catalog.runs import units
from kernelgraph.catalog.runs.measurements import Measurement, standard_deviation, times_behind
from kernelgraph.catalog.runs.runs import Run

OUTLIER_GROUP_SIZE = 5
OUTLIER_RATIO = 2
FASTER_THAN_HARDWARE = "FASTER_THAN_HARDWARE"


@dataclass(frozen=True)
class RankWarning:
    code: str
    message: str


def against_hardware(efficiency: Efficiency | None) -> Iterator[RankWarning]:
    if efficiency and efficiency.is_impossible:
        limit = efficiency.limit
        needs = "its arithmetic" if limit.bound is Bound.COMPUTE else "moving its data"
        yield RankWarning(
            FASTER_THAN_HARDWARE,
            f"It is {efficiency.fraction:,.1f} times as fast as its GPU allows, since {needs} "
            f"takes {units.display(limit.nanoseconds, 'ns')}. A warm cache cannot explain that, "
            "so check that it does the work and that the timer waits for it.",
        )


def warnings_of(
    run: Run, ladder: Ladder, *, contested: bool, among_sources: bool
) -> Iterator[RankWarning]:
    rank = ladder.rank(run.score)
    if not run.eligible or run.primary is None or rank == 0:
        return
    if not contested:
        company = (
            "It is the only ranked run in its group"
            if ladder.size == 1
            else f"All {ladder.size:,} ranked runs in its group come from one project"
        )
        yield RankWarning("UNCONTESTED", f"{company}, so this rank beats no other project.")
    if among_sources and run.source is None:
        yield RankWarning(
            "SELF_REPORTED",
            "It comes from no source, and ranks among runs that a source has published.",
        )
    if run.gpu and gpus.names_no_model(run.gpu):
        yield RankWarning(
            "UNNAMED_GPU",
            "Its environment names no model of GPU, so its group may hold runs of different GPUs.",
        )
    if rank == 1 and ladder.ranks > 1 and ladder.size >= OUTLIER_GROUP_SIZE:
        yield from _outlier(run.primary, ladder)
    yield from _within_noise(run, run.primary, ladder, rank)
    if doubters := run.tally.could_not_reproduce:
        yield RankWarning(
            "DISPUTED",
            f"{doubters} author{'' if doubters == 1 else 's'} could not reproduce it, "
            f"and {run.tally.reproduced} could.",
        )


def _outlier(primary: Measurement, ladder: Ladder) -> Iterator[RankWarning]:
    runner_up = abs(ladder.best(2))
    lead = times_behind(runner_up, primary.value, primary.direction)
    if lead and lead >= OUTLIER_RATIO:
        yield RankWarning(
            "OUTLIER",
            f"It is {lead:.1f} times ahead of #2 ({primary.display} against "
            f"{units.display(runner_up, primary.unit)}) in a group of {ladder.size:,}, "
            "so check that it does the same work.",
        )


def _within_noise(
    run: Run, primary: Measurement, ladder: Ladder, rank: int
) -> Iterator[RankWarning]:
    def shown(value: float) -> str:
        return units.display(value, primary.unit)

    spreads = []
    if deviation := standard_deviation(run.shown.spec, primary):
        ends = (primary.value - deviation, primary.value + deviation)
        spreads.append((ends, f"standard deviation of {shown(deviation)}"))
    if interval := primary.confidence95:
        spreads.append((interval, f"95% interval of {shown(interval[0])} to {shown(interval[1])}"))
    neighbours = [(rank - 1, ladder.worst(rank - 1))] if rank > 1 else []
    neighbours += [(rank + 1, ladder.best(rank + 1))] if rank < ladder.ranks else []
    for other, score in sorted(neighbours, key=lambda each: abs(each[1] - run.score)):
        value = abs(score)
        for (low, high), spread in spreads:
            if low <= value <= high:
                yield RankWarning(
                    "WITHIN_NOISE",
                    f"#{other} ({shown(value)}) lies within this run's {spread} around "
                    f"{primary.display}, so their order may be chance.",
                )
                return
