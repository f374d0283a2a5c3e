"""What a new run is held against, and which run of a board that is."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from kernelgraph.catalog.runs.measurements import Measurement
from kernelgraph.catalog.runs.runs import INPUT_FILES, WORKLOAD_UUID, Run


@dataclass(frozen=True)
class Level:
    """The recent past of a series."""

    series: str
    branch: str
    values: tuple[float, ...]  # of its recent commits, oldest first
    since: int  # the index of the one that was accepted as its level, or 0
    coarse: bool
    position: str  # of its newest commit
    newest_run: str
    url: str


@dataclass(frozen=True, kw_only=True)
class Baseline:
    run: str
    implementation: str  # its name
    project: str | None
    measurement: Measurement
    group: str
    workload: str | None
    environment: str
    protocol: str
    level: Level | None = None

    @classmethod
    def of(cls, run: Run, implementation: str, project: str | None, **more: Any) -> Self:
        assert run.primary, "Only a result is a baseline."
        return cls(
            run=run.id,
            implementation=implementation,
            project=project,
            measurement=run.primary,
            group=run.group,
            workload=run.workload,
            environment=run.environment,
            protocol=run.protocol,
            **more,
        )


@dataclass(frozen=True, kw_only=True)
class NamedBaseline(Baseline):
    """A stored run that goes by the name that was asked for."""

    digest: str  # its implementation's
    uuid: str | None
    reads_files: bool


def workload_uuid(run: Run) -> str | None:
    """Tells apart the workloads of a trace that differ only in their input files."""
    return _labels(run).get(WORKLOAD_UUID)


def _labels(run: Run) -> dict[str, str]:
    return run.manifest.metadata.labels or {}


def merged_groups(runs: Sequence[Run]) -> set[str]:
    """The groups in which these runs have more than one workload's uuid."""
    pairs = {(run.group, uuid) for run in runs if (uuid := workload_uuid(run))}
    return {group for group, count in Counter(group for group, _ in pairs).items() if count > 1}


def paired(
    runs: Sequence[Run], boards: Mapping[str, list[NamedBaseline]]
) -> list[NamedBaseline | None]:
    """The baseline of each run, from its group's board, which has the best first."""
    places = _places(runs)
    return [_paired(run, boards[run.group], places[run.group, run.implementation]) for run in runs]


def _places(runs: Sequence[Run]) -> dict[tuple[str, str], dict[str | None, int]]:
    """For each group and implementation, it numbers the workloads from the fastest, which is 0."""
    places = defaultdict[tuple[str, str], dict[str | None, int]](dict)
    for run in sorted(runs, key=lambda each: each.score if each.primary else 0):
        numbered = places[run.group, run.implementation]
        numbered.setdefault(workload_uuid(run), len(numbered))
    return places


def _paired(
    run: Run, board: list[NamedBaseline], places: dict[str | None, int]
) -> NamedBaseline | None:
    """The best stored run of the same workload."""
    uuid = workload_uuid(run)
    if uuid is None:
        return next(iter(board), None)
    likely = _by_place(board, places[uuid], len(places))
    same = (each for each in board if each.uuid == uuid or each is likely or each.run == run.id)
    # Generated inputs are alike whatever their uuid, so any run of the group will do for them.
    return next(same, None) or (None if INPUT_FILES in _labels(run) else next(iter(board), None))


def _by_place(board: list[NamedBaseline], place: int, workloads: int) -> NamedBaseline | None:
    """Pairs runs that were stored without a uuid by speed: the fastest with the fastest, and so on.

    Each workload may have been stored several times, so each gets an equal share of the runs.
    """
    unnamed = [each for each in board if each.uuid is None]
    best = [each for each in unnamed if each.digest == unnamed[0].digest]
    return best[place * len(best) // workloads] if best else None
