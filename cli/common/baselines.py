"""Finds the stored run that `kernelgraph check` holds each new run against."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from catalog import digests
from catalog.measurements import Measurement
from catalog.runs import INPUT_FILES, WORKLOAD_UUID, Run, score_of
from cli.common.api import Api

LEADER = "leader"
_BOARD = """
query($id: ID!, $first: Int!, $after: String) {
  comparisonGroup(id: $id) {
    leaderboard(first: $first, after: $after) {
      pageInfo { hasNextPage endCursor }
      edges { node {
        id implementationDigest implementation { name project { slug } }
        primaryMeasurement { metric statistic unit value }
        labels { key value }
      } }
    }
  }
}"""


@dataclass(frozen=True)
class Baseline:
    id: str
    implementation: str
    measurement: Measurement
    uuid: str | None


def workload_uuid(run: Run) -> str | None:
    """Tells apart the workloads of a trace that differ only in their input files."""
    return _labels(run).get(WORKLOAD_UUID)


def _labels(run: Run) -> dict[str, str]:
    return run.manifest.metadata.labels or {}


def merged_groups(runs: Sequence[Run]) -> set[str]:
    """The groups in which these runs have more than one workload's uuid."""
    pairs = {(run.group, uuid) for run in runs if (uuid := workload_uuid(run))}
    return {group for group, count in Counter(group for group, _ in pairs).items() if count > 1}


async def baselines_of(api: Api, runs: Sequence[Run], against: str) -> list[Baseline | None]:
    """The baseline of each run, in order."""
    groups = defaultdict[str, list[Run]](list)
    for run in runs:
        groups[run.group].append(run)
    boards = {
        group: await _board(api, group, against, whole=any(map(workload_uuid, members)))
        for group, members in groups.items()
    }
    places = _places(runs)
    return [_paired(run, boards[run.group], places[run.group, run.implementation]) for run in runs]


async def _board(api: Api, group: str, against: str, *, whole: bool) -> list[Baseline]:
    """The runs in the group that `against` names, best first: all of them, or only the best."""
    board = []
    async for node in _ranked(api, group, 1 if against == LEADER and not whole else 100):
        if against == LEADER or _is_named(node, against.casefold()):
            labels = {label["key"]: label["value"] for label in node["labels"]}
            measurement = Measurement(**node["primaryMeasurement"])
            uuid = labels.get(WORKLOAD_UUID)
            board.append(Baseline(node["id"], node["implementationDigest"], measurement, uuid))
            if not whole:
                break
    return board


async def _ranked(api: Api, group: str, first: int) -> AsyncIterator[dict[str, Any]]:
    after = None
    while found := (await api.data(_BOARD, id=group, first=first, after=after))["comparisonGroup"]:
        page = found["leaderboard"]
        for edge in page["edges"]:
            yield edge["node"]
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


def _is_named(run: dict[str, Any], name: str) -> bool:
    known = run["implementation"] or {"name": "", "project": None}
    prefix = name.removeprefix(digests.PREFIX)
    return name in (known["name"].casefold(), (known["project"] or {}).get("slug")) or (
        len(prefix) >= 12 and run["implementationDigest"].startswith(digests.PREFIX + prefix)
    )


def _places(runs: Sequence[Run]) -> dict[tuple[str, str], dict[str | None, int]]:
    """For each group and implementation, it numbers the workloads from the fastest, which is 0."""
    places = defaultdict[tuple[str, str], dict[str | None, int]](dict)
    for run in sorted(runs, key=_score):
        numbered = places[run.group, run.implementation]
        numbered.setdefault(workload_uuid(run), len(numbered))
    return places


def _score(run: Run) -> float:
    return score_of(run.primary.value, run.primary.unit) if run.primary else 0


def _paired(run: Run, board: list[Baseline], places: dict[str | None, int]) -> Baseline | None:
    """The best stored run of the same workload."""
    uuid = workload_uuid(run)
    if uuid is None:
        return next(iter(board), None)
    likely = _by_place(board, places[uuid], len(places))
    same = (each for each in board if each.uuid == uuid or each is likely or each.id == run.id)
    # Generated inputs are alike whatever their uuid, so any run of the group will do for them.
    return next(same, None) or (None if INPUT_FILES in _labels(run) else next(iter(board), None))


def _by_place(board: list[Baseline], place: int, workloads: int) -> Baseline | None:
    """Pairs runs that were stored without a uuid by speed: the fastest with the fastest, and so on.

    Each workload may have been stored several times, so each gets an equal share of the runs.
    """
    unnamed = [each for each in board if each.uuid is None]
    best = [each for each in unnamed if each.implementation == unnamed[0].implementation]
    return best[place * len(best) // workloads] if best else None
