"""Ratios and changes read as a person would work them out."""

import math

import pytest

from kernelgraph.catalog.common.words import ratio_in_figures, times_worse_in_words


@pytest.mark.parametrize(
    ("times_worse", "before", "after", "said"),
    [
        (500 / 400, 500, 400, "20% worse"),
        (400 / 500, 400, 500, "25% better"),
        (6.67 / 8.66, 8.66, 6.67, "23% better"),
        (8.66 / 6.67, 6.67, 8.66, "30% worse"),
        (1.034, 100, 103.4, "3.4% worse"),
        (1.999, 1000, 1999, "2× worse"),
        (0.25, 8, 2, "4× better"),
        (1500, 2, 3000, "1,500× worse"),
        (math.exp(700), 0, 16, "∞× worse"),
        (math.exp(-700), 16, 0, "∞× better"),
    ],
)
def test_a_change_is_a_share_of_the_old_value_or_else_a_ratio(times_worse, before, after, said):
    assert times_worse_in_words(times_worse, before, after) == said


@pytest.mark.parametrize(
    ("ratio", "said"),
    [
        (1, "1×"),
        (1.0002, "1.0002×"),
        (0.99996, "0.99996×"),
        (1.5, "1.500×"),
        (0.5, "0.500×"),
        (1.9999, "2×"),
        (2.345, "2.35×"),
        (99.97, "100×"),
        (999.7, "1,000×"),
        (1500, "1,500×"),
        (0.0123, "0.0123×"),
        (0.00001, "0.00001×"),
        (0, "0×"),
        (1e40, "over 1,000,000,000×"),
        (1e-40, "under 0.000000001×"),
        (math.inf, "∞×"),
    ],
)
def test_a_ratio_has_no_exponent_and_reads_1_only_for_equal_values(ratio, said):
    assert ratio_in_figures(ratio) == said
