import pytest

from kernelgraph.catalog.history.check.bars import Bar
from kernelgraph.catalog.runs.units import Direction


def bar_of(values, result, higher=False):
    direction = Direction.HIGHER_IS_BETTER if higher else Direction.LOWER_IS_BETTER
    bar = Bar(baseline=0, direction=direction, tolerance=0.05).on_series(values)
    return bar.at_newest(values, result) or bar


def fails(values, result):
    """A rate is judged as the time that it stands for."""
    as_time = bar_of(values, result).fails(result)
    rates = [1 / each for each in values]
    assert bar_of(rates, 1 / result, higher=True).fails(1 / result) == as_time
    return as_time


def quiet(count, **spikes):
    values = [100 + 0.3 * (at % 3) for at in range(count)]
    for at, value in spikes.items():
        values[int(at.removeprefix("at"))] = value
    return values


@pytest.mark.parametrize("count", [10, 20, 30])
def test_two_slow_spikes_do_not_widen_the_threshold(count):
    values = quiet(count, at2=300, at6=280)
    assert fails(values, 110) and not fails(values, 104)
    assert not bar_of(values, 110).is_too_noisy


def test_common_spikes_excuse_no_more_than_has_been_seen():
    values = [150 if at % 4 == 1 else 100 for at in range(28)]
    assert not fails(values, 150) and fails(values, 200)
    assert bar_of(values, 150).is_too_noisy


@pytest.mark.parametrize("commits", [1, 2, 3, 4])
def test_a_merged_slowdown_is_not_blamed_on_the_next_change(commits):
    values = quiet(20) + [125] * commits
    assert [fails(values, each) for each in (100, 112, 125, 130, 135)] == [False] * 4 + [True]


def test_a_spike_at_the_newest_commit_of_a_spiky_runner_hides_no_slowdown():
    assert fails(quiet(30, at9=400, at29=500), 200)


def test_zero_allows_only_zero_unless_the_count_comes_and_goes():
    assert bar_of([4096] * 10 + [0] * 20, 1).fails(1)
    assert not bar_of([0] * 20, 0).fails(0)
    flaky = [int(at % 4 == 1) for at in range(28)]
    assert not bar_of(flaky, 1).fails(1) and bar_of(flaky, 9).fails(9)
    assert bar_of([7] * 9, 0, higher=True).fails(0)
