"""Drifts, on made-up values and on CUDA.jl's."""

import math
import random
from itertools import accumulate, pairwise
from operator import mul

import pytest
from pytest import approx

from bench import scores
from kernelgraph.catalog.history.drifts import find_changes
from kernelgraph.catalog.history.steps import find_steps


def history(*stretches, spread=0.005, seed=1):
    """It starts at 100. Each stretch is a factor, and how many commits in a row apply it."""
    factors = (factor for factor, commits in stretches for _ in range(commits))
    chance = random.Random(seed)
    return [level * chance.gauss(1, spread) for level in accumulate(factors, mul, initial=100)]


def spans(values):
    return [(change.since, change.at) for change in find_changes(values)]


@pytest.mark.parametrize(
    ("factor", "commits"), [(1.01, 40), (0.99, 40), (1.03, 8), (1.0015, 80), (1.002, 300)]
)
@pytest.mark.parametrize("spread", [0, 0.005])
def test_a_drift_is_one_change_from_its_old_level_to_its_new(factor, commits, spread):
    [drift] = find_changes(history((1, 30), (factor, commits), (1, 30), spread=spread))
    assert drift.gradual
    assert (drift.since, drift.at) == approx((30, 30 + commits), abs=commits / 8)
    assert (drift.before, drift.after) == approx((100, 100 * factor**commits), rel=0.015)


def test_a_drift_that_is_still_going_on_ends_at_the_newest_value():
    [drift] = find_changes(history((1.01, 39)))
    assert (drift.since, drift.at) == (0, 39)
    assert drift.after / drift.before == approx(1.01**39, rel=0.01)


def test_a_drift_that_rests_briefly_is_one_and_after_a_long_rest_is_two():
    brief, long = (history((1, 20), (1.02, 15), (1, n), (1.02, 15), (1, 20)) for n in (8, 30))
    assert spans(brief) == [approx((20, 58), abs=1)]
    assert spans(long) == [approx((20, 35), abs=1), approx((65, 80), abs=1)]


def test_a_drift_that_turns_back_is_two():
    up, down = find_changes(history((1, 20), (1.01, 25), (0.99, 25), (1, 20)))
    assert up.gradual and down.gradual and up.rise > 0 > down.rise
    assert up.at <= down.since == approx(45, abs=2)


@pytest.mark.parametrize("factor", [1.1, 0.9])
@pytest.mark.parametrize(("earlier", "later"), [(20, 20), (0, 30), (30, 0)])
def test_a_step_in_or_beside_a_drift_keeps_its_commit_and_its_size(factor, earlier, later):
    found = find_changes(history((1, 20), (1.01, earlier), (factor, 1), (1.01, later), (1, 20)))
    [step] = (each for each in found if not each.gradual)
    assert (step.at, step.after / step.before) == (21 + earlier, approx(factor, rel=0.015))
    drifted = [each.after / each.before for each in found if each.gradual]
    assert drifted == approx([1.01**commits for commits in (earlier, later) if commits], rel=0.02)


@pytest.mark.parametrize(("factor", "apart"), [(1.1, 3), (1.06, 5), (1.05, 8), (0.9, 6)])
@pytest.mark.parametrize("count", [2, 3])
def test_steps_a_few_commits_apart_are_no_drift(factor, apart, count):
    values = history((1, 20), *[(factor, 1), (1, apart - 1)] * count, (1, 20))
    assert find_changes(values) == find_steps(values) != []


@pytest.mark.parametrize("times", [0, 0.5, 1.3, 50])
def test_spikes_and_zeros_neither_make_a_drift_nor_break_one(times):
    def spoiled(values):
        spikes = {9, 31, 40, 41, 55, 70, 76, 79, 80}
        return [value * (times if at in spikes else 1) for at, value in enumerate(values)]

    assert spans(spoiled(history((1, 80)))) == []
    assert spans(spoiled(history((1, 20), (1.01, 40), (1, 20)))) == [approx((20, 60), abs=3)]


def test_a_fall_to_zero_after_a_drift_is_a_step():
    drift, step = find_changes([*history((1, 20), (0.98, 30)), *[0] * 10])
    assert drift.gradual and (step.since, step.at, step.after) == (50, 51, 0)


@pytest.mark.parametrize(("factor", "commits"), [(1.01, 40), (0.97, 8), (1.0015, 80)])
@pytest.mark.parametrize("seed", range(3))
def test_a_drift_that_arrives_a_commit_at_a_time_stays_one_drift(factor, commits, seed):
    values = history((1, 30), (factor, commits), (1, 20), seed=seed)
    searches = [find_changes(values[:count]) for count in range(len(values))]
    first = next(count for count, found in enumerate(searches) if found)
    assert 30 < first <= 30 + commits
    for [drift] in searches[first:]:
        assert drift.gradual and drift.since < first - 1 <= drift.at + 2


def test_a_small_step_that_is_still_rising_waits_for_ten_values():
    values = [100] * 20 + [105, 105, 106, 107, 107] + [106] * 5
    assert [spans(values[:count]) for count in (25, 29, 30)] == [[], [], [(19, 20)]]
    assert spans([100] * 20 + [106] * 5) == [(19, 20)]


def test_a_search_of_the_values_near_a_drift_finds_what_a_search_of_all_does():
    values = history((1, 900), (1.01, 20), (1, 60), (1.01, 40), (1, 200))
    *_, whole = find_changes(values)
    [part] = find_changes(values[960:1060])
    assert (part.since + 960, part.at + 960) == approx((whole.since, whole.at), abs=1)
    assert (part.before, part.after) == approx((whole.before, whole.after), rel=0.002)


def test_changes_never_overlap_whatever_the_values(fuzz_rounds):
    gradual = 0
    for seed in range(fuzz_rounds):
        chance = random.Random(seed)
        stretches = [
            (chance.choice([1, 1, 1.01, 0.97, 1.5, 0.5]), chance.choice([1, 3, 8, 25]))
            for _ in range(8)
        ]
        values = history(*stretches, spread=chance.choice([0, 0.01, 0.1]), seed=seed)
        zeros = chance.choice([0, 0, 0.1, 0.5])
        found = find_changes([0 if chance.random() < zeros else each for each in values])
        assert all(old.at <= new.since for old, new in pairwise(found)), seed
        assert all(0 <= each.since < each.at < len(values) for each in found), seed
        assert all(math.isfinite(each.rise) for each in found if each.gradual), seed
        gradual += sum(each.gradual for each in found)
    assert gradual


@pytest.mark.bulk
def test_the_scores_for_drifts_on_cuda_jl_reach_their_goals(shared):
    score = scores.drift_score(scores.read_history(shared / "samples/history/data.js.gz"))
    for (what, (goal, at_most)), ours in zip(scores.DRIFT_GOALS.items(), score, strict=True):
        assert ours <= goal if at_most else ours >= goal, what
