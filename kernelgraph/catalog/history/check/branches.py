"""Pairs new runs with the series of a branch, and tells a new case from one that lost its own."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

from kernelgraph.catalog.common.slugs import slugify
from kernelgraph.catalog.history.benchmarks import Benchmark
from kernelgraph.catalog.history.check.baselines import Baseline, Level
from kernelgraph.catalog.history.series import leg_id
from kernelgraph.catalog.publishing.batch import Item
from kernelgraph.catalog.runs import names
from kernelgraph.catalog.runs.implementations import Implementation
from kernelgraph.catalog.runs.operations import Operation
from kernelgraph.catalog.runs.runs import Run


class Measured(NamedTuple):
    """What a run or a series measures, whatever the GPU, the harness and the software."""

    operation: str  # its slug
    parameters: frozenset[tuple[str, str]]
    implementation: str
    metric: str | None

    def may_be(self, other: "Measured") -> bool:
        """A case stays the same if it only gains or loses parameters."""
        return self.parameters <= other.parameters or other.parameters <= self.parameters


class Listed(NamedTuple):
    """One of the branch's series, without its values."""

    id: str
    workload: str
    names: set[str]  # each slug that its operation goes by
    measured: Measured


class Branch:
    def __init__(self, project: str, name: str, documents: Mapping[str, Any]) -> None:
        """`documents` are those that the files gave, by their ids."""
        self.project, self.name, self._documents = project, name, documents
        self.given = [each for each in documents.values() if isinstance(each, Run)]
        self._series: dict[str, Baseline] = {}  # under the id of each of its legs
        # For each unmatched run, the series that may be its own.
        self._near: dict[str, dict[str, Measured]] = {}
        # For some runs, what differs from their baseline, or which name they may have replaced.
        self.remarks: dict[str, str] = {}

    def add(self, baseline: Baseline, legs: Iterable[str]) -> None:
        self._series |= dict.fromkeys(legs, baseline)

    def go_on_with(self, series: str, leg: str) -> None:
        """For a leg that is not stored yet. A series has no baseline if it began after the base."""
        if series in self._series:
            self._series[leg] = self._series[series]

    def benchmarks(self, runs: Iterable[Run]) -> dict[str, Benchmark]:
        """By the id of the leg that each would join. The files may lack what a run names."""
        return {
            self.leg_of(run): Benchmark(
                project=self.project,
                implementation=self._name_of(run),
                operation=operation,
                workload=self._documents[run.workload],
                environment=environment,
                protocol=run.protocol,
                metric_key=run.primary.key,
            )
            for run in runs
            if run.primary
            and (operation := self._operation_of(run))
            and (environment := self._documents.get(run.environment))
        }

    def baseline_of(self, run: Run) -> Baseline | None:
        return self._series.get(self.leg_of(run))

    def best_of_files(self, items: Iterable[Item], runs: Sequence[Run]) -> list[Run]:
        """One run for each case, where several files measure it.

        A spike only ever makes a result worse. A wrong answer is no spike, so a failure stands.
        """
        wanted = {run.id for run in runs}
        by_case = defaultdict[str, dict[str, dict[str, Run]]](lambda: defaultdict(dict))
        for each in items:
            if isinstance(run := each.document, Run) and run.id in wanted:
                by_case[self.leg_of(run)][each.place.file][run.id] = run
        return [
            min((as_one(list(own.values())) for own in files.values()), key=failed_then_best)
            for files in by_case.values()
        ]

    def look_further(self, unmatched: Sequence[Run], every_series: Iterable[Listed]) -> set[str]:
        """Gives the workloads whose series may be these runs'. The caller must `add` those."""
        in_files = set(map(self._measured_by, self.given))
        by_name, workloads = defaultdict[str, list[Listed]](list), set()
        for series in every_series:
            for name in series.names:
                by_name[name].append(series)
        for run in unmatched:
            own = self._measured_by(run)
            # A series that another run of the files stands for is not this run's. So a new shape,
            # rival or metric is new, beside those that the files still have.
            near = [
                series
                for name in self._names_of(run)
                for series in by_name[name]
                if series.measured == own or series.measured not in in_files
                if series.measured.may_be(own)
            ]
            self._near[run.id] = {series.id: series.measured for series in near}
            workloads |= {series.workload for series in near}
        return workloads

    def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        """For each run's id, the baselines that it has lost. A case that is new has none."""
        matched = defaultdict[str, list[tuple[Measured, str]]](list)
        for run in self.given if unmatched else ():
            if (found := self.baseline_of(run)) and found.level:
                measured = self._measured_by(run)
                matched[measured.operation].append((measured, found.level.position))

        def is_given_up(own: Measured, old: Measured, level: Level) -> bool:
            """Whether the branch has gone on with another form of it, which the files have."""
            later = (new for new, position in matched[own.operation] if position > level.position)
            return old != own and any(map(old.may_be, later))

        return {
            run.id: [
                found
                for id, other in self._near[run.id].items()
                if (found := self._series.get(id)) and found.level
                if not is_given_up(self._measured_by(run), other, found.level)
            ]
            for run in unmatched
        }

    def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        """A benchmark that the branch itself no longer measures is not missed."""
        measured = {self.baseline_of(run) for run in runs}
        newest = {(each.environment, each.protocol): "" for each in (*runs, *measured) if each}
        for each in self._series.values():
            if each.level and (conditions := (each.environment, each.protocol)) in newest:
                newest[conditions] = max(newest[conditions], each.level.position)
        return [
            each
            for each in dict.fromkeys(self._series.values())
            if each not in measured
            and each.level
            and each.level.position == newest.get((each.environment, each.protocol))
        ]

    def leg_of(self, run: Run) -> str:
        return leg_id(self.project, self._name_of(run), self.name, run.group)

    def _name_of(self, run: Run) -> str:
        code: Implementation | None = self._documents.get(run.implementation)
        return run.name_in_series(code) if code else run.implementation

    def _operation_of(self, run: Run) -> Operation | None:
        workload = self._documents.get(run.workload)
        return self._documents.get(workload.operation) if workload else None

    def _names_of(self, run: Run) -> set[str]:
        operation = self._operation_of(run)
        if operation is None:
            return {run.workload}
        return {operation.slug, *map(slugify, operation.aliases)}

    def _measured_by(self, run: Run) -> Measured:
        workload, operation = self._documents.get(run.workload), self._operation_of(run)
        return Measured(
            operation.slug if operation else run.workload,
            frozenset(names.parameters(workload).items() if workload else ()),
            self._name_of(run).casefold(),
            run.primary.metric if run.primary else None,
        )


def failed_then_best(run: Run) -> tuple[bool, float]:
    value = run.primary.direction.score(run.primary.finest) if run.primary else 0
    return run.has_result, value


def as_one(runs: list[Run]) -> Run:
    """A file may have a case twice, as from two like GPUs. Its series would get their median."""
    first = min(runs, key=failed_then_best)
    if len(runs) == 1 or not (first.has_result and first.primary):
        return first
    value = median(run.primary.finest for run in runs if run.primary)
    unrounded = value if first.primary.unrounded else None
    return replace(first, primary=replace(first.primary, value=value, unrounded=unrounded))
