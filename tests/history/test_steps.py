"""Steps and noise, on made-up values and on CUDA.jl's."""

import random

import pytest

from bench import scores
from kernelgraph.catalog.history import commits, noise
from kernelgraph.catalog.history.drifts import find_changes
from kernelgraph.catalog.history.steps import Step, find_steps


def noisy(levels, spread=0.01, seed=1):
    chance = random.Random(seed)
    return [level * chance.gauss(1, spread) for level in levels]


def places(values):
    return [step.at for step in find_steps(values)]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([100] * 60, []),
        ([100] * 20 + [112] * 4, []),
        ([100] * 20 + [112] * 5, [20]),
        ([100] * 5 + [80] * 5, [5]),
        ([100] * 20 + [102] * 20, []),
        ([100] * 20 + [106] * 20, [20]),
        ([100] * 20 + [130] * 6 + [100] * 20, [20, 26]),
        ([100] * 20 + [115] * 6 + [132] * 20, [20, 26]),
        ([100] * 12 + [900] + [100] * 7 + [110] * 3 + [900] + [110] * 6, [20]),
        *(([100] * 20 + [300] * length + [100] * 20, []) for length in (1, 2, 3)),
        ([100] * 20 + [130, 130, 130, 100, 108], []),
        ([100] * 20 + [300, 100, 300, 100, 300], []),
    ],
)
@pytest.mark.parametrize("spread", [0, 0.01])
def test_a_step_is_found_at_its_first_value_and_a_spike_is_none(levels, expected, spread):
    values = noisy(levels, spread)
    assert places(values) == expected
    assert find_changes(values) == find_steps(values)


def test_a_step_has_the_medians_of_its_two_sides():
    assert find_steps([100] * 10 + [120, 121, 500, 119, 120]) == [Step(10, 100, 120, since=9)]


@pytest.mark.parametrize("values", [[], [1], [1e-300] * 6 + [1e300] * 6])
def test_extreme_values_raise_nothing(values):
    assert places(values) == ([6] if values[1:] else [])
    assert find_changes(values) == find_steps(values)


def test_the_noise_is_the_deviation_despite_a_step_and_a_spike():
    levels = [100] * 7 + [200] + [100] * 4 + [150] * 8
    found = sorted(noise.noise_of(noisy(levels, 0.03, seed)) for seed in range(101))
    clean = sorted(noise.noise_of(noisy([100] * 20, 0.03, seed)) for seed in range(101))
    assert clean[50] == pytest.approx(0.03, rel=0.1)
    assert 0.03 < found[50] < 0.05
    assert noise.noise_of([100] * 7) is None


def test_a_noisy_runner_causes_few_changes():
    assert scores.step_score(scores.noisy_history(), scores.our_steps)[0] < 0.02


@pytest.mark.bulk
def test_the_scores_on_cuda_jl_reach_their_goals(shared):
    history = scores.read_history(shared / "samples/history/data.js.gz")
    assert (len(history), sum(map(len, history))) == (56, 18_592)
    gate = scores.gate_score(history, scores.our_gate)
    assert gate.cases_failed <= 0.02 and gate.caught >= 0.83
    assert gate.doublings_caught >= 0.96
    assert gate.commits_failed_twice <= 0.1 and gate.caught_twice >= 0.79
    alarms, exact = scores.step_score(history, scores.our_steps)
    assert alarms <= 0.027 and exact >= 0.935


@pytest.mark.parametrize(
    ("remote", "page"),
    [
        ("https://x-access-token:s3cret@example.com/acme/k.git", "https://example.com/acme/k"),
        ("git@example.com:acme/k.git", "https://example.com/acme/k"),
        ("ssh://git@example.com:2222/acme/k.git/", "https://example.com/acme/k"),
        ("http://example.com:3000/acme/k?token=s3cret", "http://example.com:3000/acme/k"),
        ("/srv/git/k.git", None),
        (r"C:\git\k", None),
        ("file:///srv/git/k.git", None),
        ("javascript://example.com/%0aalert(1)", None),
    ],
)
def test_a_remote_becomes_a_web_address_without_secrets(remote, page):
    assert commits.web_address(remote) == page
