"""The order of projects over several groups."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from kernelgraph.catalog.common import digests
from kernelgraph.catalog.ranking.best_runs import BestRuns

_DIGITS = 12  # Geomeans that differ only by rounding errors are equal.
_LARGEST_LOG = 700  # A float cannot hold the exponential of much more.


@dataclass(frozen=True)
class OverallStanding:
    rank: int
    project: str
    entered: int
    wins: int
    geomean_times_behind_leader: float
    runs: list[str]  # its best in each group that it entered

    @property
    def key(self) -> list[object]:
        return [-self.entered, self.geomean_times_behind_leader, self.project]


def overall_order(boards: Iterable[tuple[BestRuns, float]]) -> list[OverallStanding]:
    """Most groups entered first, then the lowest geomean. Each board has its leader's score."""
    logs: dict[str, list[float]] = defaultdict(list)
    wins: dict[str, int] = defaultdict(int)
    runs: dict[str, list[str]] = defaultdict(list)
    for board, baseline in boards:
        for entrant, best in board.by_entrant.items():
            # An implementation without a project stands for itself, under its digest.
            if not entrant.startswith(digests.PREFIX):
                logs[entrant].append(_log_times_behind(best.score, baseline))
                wins[entrant] += board.ladder.rank(best.score) == 1
                runs[entrant].append(best.id)
    rows = sorted((-len(each), _geomean(each), project) for project, each in logs.items())
    return [
        OverallStanding(rank, project, -entered, wins[project], geomean, runs[project])
        for rank, (_, tied) in enumerate(groupby(rows, key=lambda row: row[:2]), 1)
        for entered, geomean, project in tied
    ]


def _log_times_behind(score: float, baseline: float) -> float:
    """A rate has a negative score, and is behind where it is lower."""
    return math.copysign(1, score) * (math.log(abs(score)) - math.log(abs(baseline)))


def _geomean(logs: list[float]) -> float:
    return round(math.exp(min(math.fsum(logs) / len(logs), _LARGEST_LOG)), _DIGITS)
