"""Holds ranks, records and series against their definitions, written out naively."""

import random
from dataclasses import dataclass, field
from itertools import groupby

import pytest

from bench.factories import at_commit, entry, id_of, sha_of
from kernelgraph.resolvers.history import detection
from tests.support.api import unverified

BRANCHES = ["main", "master", "fix", "next"]
RUN = """id rank ineligibleReasons standsInstead { commit { sha } } series { id branch }
  comparisonGroup { records(first: 11) { nodes { run { id } previous { id } } } }"""


@dataclass
class Known:
    id: str
    project: str
    value: int
    day: int
    cuda: str
    commit: int | None
    branches: list[str] = field(default_factory=list)
    withdrawn: bool = False


class Oracle:
    def __init__(self):
        self.runs, self.recorded, self.chosen = {}, {}, {}

    def main(self, project):
        seen = self.recorded[project]
        usual = [branch for branch in ("main", "master") if branch in seen]
        return self.chosen.get(project) or (usual or seen)[0]

    def record(self, run):
        if not run.withdrawn and run.branches:
            self.recorded.setdefault(run.project, []).extend(run.branches)

    def series_of(self, run, branch):
        """Two toolkits are one series unless they are measured side by side."""
        own = [
            each
            for each in self.runs.values()
            if each.project == run.project and branch in each.branches and not each.withdrawn
        ]
        same = {each.commit for each in own if each.cuda == run.cuda}
        other = {each.commit for each in own if each.cuda != run.cuda}
        shared = same & other
        if other and min(same) != min(other) and len(shared) < 3 and shared not in (same, other):
            return own
        return [each for each in own if each.cuda == run.cuda]

    def reasons(self, run):
        if run.withdrawn:
            return ["RETRACTED"]
        if not run.branches:
            return []
        if (main := self.main(run.project)) not in run.branches:
            return ["OTHER_BRANCH"]
        newest = max(each.commit for each in self.series_of(run, main))
        return [] if run.commit == newest else ["OLDER_COMMIT"]

    def rank(self, run):
        board = [each for each in self.runs.values() if each.cuda == run.cuda]
        values = sorted({each.value for each in board if not self.reasons(each)})
        return None if self.reasons(run) else values.index(run.value) + 1

    def leader_on(self, day, cuda):
        came = [
            run
            for run in self.runs.values()
            if run.cuda == cuda and run.day <= day and not run.withdrawn
            if not run.branches or self.main(run.project) in run.branches
        ]
        stood = [
            run
            for run in came
            if not run.branches
            or not any(
                e.project == run.project and e.branches and e.commit > run.commit for e in came
            )
        ]
        return min(stood, key=lambda run: (run.value, run.day, run.id), default=None)

    def records(self, cuda):
        for day in range(10, 21):
            old, new = self.leader_on(day - 1, cuda), self.leader_on(day, cuda)
            if new is None or (old and new.value >= old.value):
                continue
            if not new.branches or (old and old.project != new.project):
                yield {"run": {"id": new.id}, "previous": old and {"id": old.id}}


def random_run(chance, oracle, seed):
    value, day = chance.randint(20, 40), chance.randint(10, 20)
    project, number = chance.choice(["acme", "rival"]), chance.randrange(12)
    # Mostly the toolkit is upgraded at one commit, and now and then both are measured.
    cuda = "13.0" if seed % 2 and (number > 6) != (chance.random() < 0.3 * (seed > 2)) else "12.8"
    given = {"name": project, "at": f"2026-01-{day}T00:00:00Z", "cuda": cuda}
    if chance.random() < 0.15:
        made, number, branches = entry(value, **given), None, []
    else:
        branches = chance.sample(BRANCHES[seed % 3 :], chance.choice([1, 1, 2]))
        made = at_commit(number, value, *branches, **given)
    run = oracle.runs.setdefault(id_of(made), Known(id_of(made), project, value, day, cuda, number))
    run.branches += [branch for branch in branches if branch not in run.branches]
    return made, run


async def act(api, chance, oracle, seed):
    runs, throw = list(oracle.runs.values()), chance.random()
    live, gone = ([run for run in runs if run.withdrawn is each] for each in (False, True))
    if live and throw < 0.3:
        run = max(chance.sample(live, min(2, len(live))), key=lambda run: run.commit or 0)
        assert await api.retract(run.id) == []
        run.withdrawn = True
    elif gone and throw < 0.4:
        run = chance.choice(gone)
        assert await api.reinstate(run.id) == []
        run.withdrawn = False
        oracle.record(run)
    elif throw < 0.48 and (run := next((each for each in live[::-1] if each.branches), None)):
        oracle.chosen[run.project] = branch = chance.choice(run.branches)
        call = f'projectSetMainBranch(slug: "{run.project}", branch: "{branch}")'
        assert await api.mutate(call) == []
    else:
        batch = [random_run(chance, oracle, seed) for _ in range(chance.randint(1, 4))]
        await api.publish(*(made for made, _ in batch))
        for _, run in batch:
            # A value that a moderator retracted at this commit stays out under another date.
            run.withdrawn = bool((await api.run(run.id, "retraction { at }"))["retraction"])
            oracle.record(run)


@pytest.mark.parametrize("seed", range(6))
async def test_commits_in_any_order_leave_the_ranks_of_the_definition(api, seed, fuzz_rounds):
    chance, oracle = random.Random(seed), Oracle()
    for _ in range(fuzz_rounds // 7):
        await act(api, chance, oracle, seed)
        found = (await api(f"{{ runs(first: 100) {{ nodes {{ {RUN} }} }} }}"))["nodes"]
        members = sorted((each["id"], run["id"]) for run in found for each in run["series"])
        members = {id: {run for _, run in pairs} for id, pairs in groupby(members, lambda p: p[0])}
        for shown in found:
            run = oracle.runs[shown["id"]]
            assert (shown["rank"], shown["ineligibleReasons"]) == (
                oracle.rank(run),
                oracle.reasons(run),
            )
            assert shown["comparisonGroup"]["records"]["nodes"] == list(oracle.records(run.cuda))
            for series in shown["series"] if len(found) == len(oracle.runs) else ():
                assert members[series["id"]] == {
                    e.id for e in oracle.series_of(run, series["branch"])
                }
            if oracle.reasons(run) == ["OLDER_COMMIT"]:
                newest = max(e.commit for e in oracle.series_of(run, oracle.main(run.project)))
                assert shown["standsInstead"]["commit"]["sha"] == sha_of(newest)
        assert await unverified(api.service.store) == []
    await detection.catch_up(api.service.store)
    assert await unverified(api.service.store) == []
