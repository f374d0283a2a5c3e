"""Fetches the baselines of `--against`: the best stored run that goes by a name, or the leader."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from typing import Any

from kernelgraph.catalog.history.check.baselines import (
    Baseline,
    NamedBaseline,
    merged_groups,
    paired,
    workload_uuid,
)
from kernelgraph.catalog.runs.measurements import Measurement, is_coarse
from kernelgraph.catalog.runs.runs import INPUT_FILES, WORKLOAD_UUID, Run
from kernelgraph.catalog.runs.units import Direction
from kernelgraph.cli.checking.baselines import GROUP, PAGE, chunks, facts_of
from kernelgraph.cli.common.api import Api
from kernelgraph.cli.common.output import warn

LEADER = "leader"
_WHOLE_BOARDS_AT_ONCE = 20
_MOST_NEAR = 500
_RUN = """
fragment Run on Run {
  id implementationDigest implementation { name project { slug } }
  primaryMeasurement { metric statistic unit value unrounded }
  labels { key value }
}"""
_BOARDS = f"""
query(
  $filter: GroupFilter, $groups: Int!, $after: String,
  $leader: Boolean!, $name: String, $project: String, $runs: Int!, $afterRun: String
) {{
  comparisonGroups(filter: $filter, first: $groups, after: $after) {{
    pageInfo {{ hasNextPage endCursor }}
    nodes {{
      ...Group
      leader @include(if: $leader) {{ ...Run }}
      runsBy(name: $name, project: $project, first: $runs, after: $afterRun) @skip(if: $leader) {{
        pageInfo {{ hasNextPage endCursor }}
        nodes {{ ...Run }}
      }}
    }}
  }}
}}{_RUN}{GROUP}"""
_ZEROS = f"""
query($ids: [ID!]!, $name: String, $project: String) {{
  comparisonGroups(filter: {{ids: $ids, minimumRanked: 0}}, first: 100) {{
    nodes {{
      ...Group
      runsBy(name: $name, project: $project, zeros: true, first: 1) {{ nodes {{ ...Run }} }}
    }}
  }}
}}{_RUN}{GROUP}"""
_GROUPS = """
query($filter: GroupFilter, $after: String) {
  comparisonGroups(filter: $filter, first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id protocol { id } environment { id } }
  }
}"""


class ByName:
    def __init__(self, api: Api, against: str, project: str | None) -> None:
        self._api, self._project = api, project
        self._name = None if against == LEADER else against
        self._boards = defaultdict[str, list[NamedBaseline]](list)

    async def of(self, runs: Sequence[Run]) -> list[Baseline | None]:
        traced = {run.group for run in runs if workload_uuid(run)}
        plain = (run.group for run in runs if run.group not in traced)
        for most, groups in ((None, traced), (1, plain)):
            for ids in chunks(groups):
                async for each in self._read({"ids": ids}, runs=most):
                    self._boards[each.group].append(each)
        await self._break_ties(self._boards.keys() - traced)
        await self._add_zeros(runs)
        found, merged = paired(runs, self._boards), merged_groups(runs)
        if any(each and each.group in merged and not each.uuid for each in found):
            warn(
                "Warning: some baselines were stored without their workload's uuid, so workloads "
                "of one shape were paired with them in order of speed."
            )
        self._warn_of_namesakes([each for each in found if each])
        return list(found)

    async def _break_ties(self, groups: set[str]) -> None:
        """Short times that differ may have one rounded value. The newest 100 are compared."""
        best = (self._boards[group][0] for group in sorted(groups))
        for ids in chunks(
            b.group for b in best if is_coarse(b.measurement.value, b.measurement.unit)
        ):
            async for each in self._read({"ids": ids}, runs=PAGE):
                if each.measurement.finest < self._boards[each.group][0].measurement.finest:
                    self._boards[each.group] = [each]

    async def _add_zeros(self, runs: Sequence[Run]) -> None:
        """A result of 0 is on no board, though it may well be the best."""
        for ids in chunks(run.group for run in runs):
            found = await self._api.data(_ZEROS, ids=ids, name=self._name, project=self._project)
            for group in found["comparisonGroups"]["nodes"]:
                for run in group["runsBy"]["nodes"]:
                    zero, board = _stored(group, run), self._boards[group["id"]]
                    is_best = zero.measurement.direction is Direction.LOWER_IS_BETTER
                    board.insert(0 if is_best else len(board), zero)

    def _warn_of_namesakes(self, found: Sequence[Baseline]) -> None:
        name = (self._name or "").casefold()
        owners = {each.project for each in found if each.implementation.casefold() == name}
        if self._project and (others := sorted(filter(None, owners - {self._project, name}))):
            warn(
                f"Warning: {self._project} has no implementation named {self._name}, so the "
                f"baselines are those of {', '.join(others)}."
            )

    async def beside(self, runs: Sequence[Run]) -> list[Baseline]:
        if self._name is None:
            return []
        measured = {(run.group, workload_uuid(run)) for run in runs}
        missing: dict[object, Baseline] = {}
        for each in (each for board in self._boards.values() for each in board):
            if each.reads_files and each.uuid and (each.group, each.uuid) not in measured:
                missing.setdefault((each.group, each.uuid), each)
        for ids in chunks([id async for id in self._other_groups(runs)]):
            missing |= {each.group: each async for each in self._read({"ids": ids})}
        return list(missing.values())

    async def _other_groups(self, runs: Sequence[Run]) -> AsyncIterator[str]:
        """Only the projects of the baselines that were found are looked at."""
        projects = {each.project for board in self._boards.values() for each in board}
        conditions = {(run.environment, run.protocol) for run in runs}
        for project in sorted(filter(None, projects)):
            for environments in chunks(run.environment for run in runs):
                wanted = {"project": project, "environments": environments}
                async for group in self._api.nodes(_GROUPS, "comparisonGroups", filter=wanted):
                    is_alike = (group["environment"]["id"], group["protocol"]["id"]) in conditions
                    if is_alike and group["id"] not in self._boards:
                        yield group["id"]

    async def near(self, unmatched: Sequence[Run]) -> dict[str, list[Baseline]]:
        """Only the first 100 workloads are looked at, since the rest mostly have the same cause."""
        by_workload, seen = defaultdict[str | None, list[Baseline]](list), 0
        if workloads := next(chunks(run.workload for run in unmatched), None):
            async for each in self._read({"workloads": workloads}):
                by_workload[each.workload].append(each)
                if (seen := seen + 1) == _MOST_NEAR:
                    break
        return {run.id: by_workload[run.workload] for run in unmatched}

    async def _read(
        self, wanted: dict[str, Any], runs: int | None = 1
    ) -> AsyncIterator[NamedBaseline]:
        """So many of each group's runs that have the name, best first. None is all of them."""
        asked = {
            "leader": self._name is None and runs == 1,
            "name": self._name,
            "project": self._project,
            "groups": PAGE if runs == 1 else _WHOLE_BOARDS_AT_ONCE,
            "runs": runs or PAGE,
        }
        async for group in self._api.nodes(_BOARDS, "comparisonGroups", filter=wanted, **asked):
            page = group.get("runsBy") or {"nodes": [group["leader"]]}
            found = page["nodes"]
            while runs is None and page["pageInfo"]["hasNextPage"]:
                more = {"filter": {"ids": [group["id"]]}, "afterRun": page["pageInfo"]["endCursor"]}
                answer = await self._api.data(_BOARDS, **asked, **more)
                page = answer["comparisonGroups"]["nodes"][0]["runsBy"]
                found += page["nodes"]
            for run in filter(None, found):
                yield _stored(group, run)


def _stored(group: dict[str, Any], run: dict[str, Any]) -> NamedBaseline:
    labels = {label["key"]: label["value"] for label in run["labels"]}
    code = run["implementation"] or {"name": "", "project": None}
    return NamedBaseline(
        **facts_of(group),
        run=run["id"],
        implementation=code["name"],
        measurement=Measurement(**run["primaryMeasurement"]),
        digest=run["implementationDigest"],
        project=(code["project"] or {}).get("slug"),
        uuid=labels.get(WORKLOAD_UUID),
        reads_files=INPUT_FILES in labels,
    )
