"""Finds the baselines of `--against` where the rival is in the very files that are checked."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from kernelgraph.catalog.history.check.baselines import Baseline, workload_uuid
from kernelgraph.catalog.history.check.branches import failed_then_best
from kernelgraph.catalog.history.check.verdicts import Judge
from kernelgraph.catalog.runs.runs import Run


class InFiles:
    """It has the methods of `ByBranch`."""

    def __init__(self, judge: Judge, name: str, picked: Sequence[Run]) -> None:
        self._judge = judge
        rivals = {run.id: run for run in judge.named(name)}
        self._best = {
            _case_of(run): run for run in self._best_of(rivals.values()) if run.has_result
        }
        # The runs to judge. There are none if the files have no rival, or nothing else.
        self.picked = self._best_of(run for run in picked if rivals and run.id not in rivals)
        self.is_rival_picked = any(run.id in rivals for run in picked)
        self.warnings: list[str] = []

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        found = (self._best.get(_case_of(run)) for run in runs)
        return [self._baseline(rival) if rival else None for rival in found]

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        by_workload = defaultdict[str, list[Baseline]](list)
        for rival in self._best.values():
            by_workload[rival.workload].append(self._baseline(rival))
        return {run.id: by_workload[run.workload] for run in unmatched}

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        measured = set(map(_case_of, self.picked))
        return [self._baseline(run) for case, run in self._best.items() if case not in measured]

    def _best_of(self, runs: Iterable[Run]) -> list[Run]:
        """Of several measurements both sides keep their best, so luck favours neither."""
        repeats = defaultdict[object, list[Run]](list)
        for run in runs:
            repeats[_case_of(run), self._judge.name_of(run)].append(run)
        return [min(each, key=failed_then_best) for each in repeats.values()]

    def _baseline(self, run: Run) -> Baseline:
        return Baseline.of(run, self._judge.name_of(run), None)


def _case_of(run: Run) -> tuple[str, str | None]:
    return run.group, workload_uuid(run)
