import pytest

from kernelgraph.catalog.common.errors import Invalid
from kernelgraph.catalog.hardware import gpus
from kernelgraph.catalog.runs import licenses, units


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [("14.9 us", 14.9, "us"), ("14,9 µs", 14.9, "us"), ("2e3TFLOP/s", 2000, "tflops")],
)
def test_a_quantity_is_read_as_people_write_it(text, value, unit):
    assert units.Quantity.parse(text) == units.Quantity(value, unit)


@pytest.mark.parametrize("text", ["14.9", "us", "0 us", "-1 us", "1,024 us", "nan us", "1e999 s"])
def test_a_doubtful_quantity_is_refused(text):
    with pytest.raises(Invalid):
        units.Quantity.parse(text)


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (0.000014154815661120938, "s", "14.2 µs"),
        (121026, "ns", "121.0 µs"),
        (999_990, "ns", "1.00 ms"),
        (640, "ns", "640 ns"),
        (110.376, "tflops", "110.4 TFLOPS"),
    ],
)
def test_display(value, unit, shown):
    assert units.display(value, unit) == shown


def test_half_a_nanosecond_rounds_up_in_decimal():
    assert units.whole_nanoseconds(0.0000025, "ms") == 3
    assert units.whole_nanoseconds(1.0005, "us") == 1001


def test_a_gpu_is_matched_by_whole_words():
    assert gpus.matches("b200", "NVIDIA B200")
    assert gpus.matches("rtx4090", "NVIDIA GeForce RTX 4090")
    assert not gpus.matches("b200", "NVIDIA GB200")
    assert not gpus.matches(".*", "NVIDIA B200")


@pytest.mark.parametrize(
    ("expression", "wanted", "allowed"),
    [
        ("Apache-2.0", "apache-2.0", True),
        ("Apache-2.0 WITH LLVM-exception", "permissive", True),
        ("GPL-3.0-only OR MIT", "permissive", True),
        ("MIT AND (GPL-3.0-only OR ISC)", "permissive", True),
        ("MIT AND GPL-3.0-only", "permissive", False),
        ("MIT", "Apache-2.0", False),
        ("mit or gpl-3.0-only and gpl-2.0+", " MIT ", True),
        ("LicenseRef-Ours OR GPL-2.0+", "licenseref-ours", True),
        ("LicenseRef-Ours", "permissive", False),
        ("GPL-2.0-only WITH MIT", "permissive", False),
        ("GPL-3.0-only OR MIT", "GPL-3.0-only OR MIT", True),
        ("MIT\n", "permissive", True),
    ],
)
def test_a_licence_expression_is_read_as_spdx_has_it(expression, wanted, allowed):
    assert licenses.allows(expression, wanted) is allowed


@pytest.mark.parametrize(
    ("text", "wanted", "allowed"),
    [
        ("Apache License, Version 2.0", "apache license, version 2.0", True),
        ("Apache License, Version 2.0 or MIT", "permissive", False),
        ("(GPL (>= 2) OR MIT) AND ISC", "permissive", False),
        ("MIT OR (GPL-2.0-only", "permissive", False),
        ("MIT (not for commercial use)", "permissive", False),
        ("GPL-2.0-only AND (A OR MIT OR B) OR ", "permissive", False),
        ("MIT/GPL", "permissive", False),
        ("MIT OR", "permissive", False),
        ("()", "permissive", False),
        ("", "permissive", False),
    ],
)
def test_a_licence_that_is_no_spdx_expression_allows_only_itself(text, wanted, allowed):
    assert licenses.allows(text, wanted) is allowed


@pytest.mark.parametrize(
    "unit",
    [
        *("tops", "pflops", "gbps", "img_s", "ops_per_second", "tokens_ms", "fps", "gflop_sec"),
        *("tokens_s_gpu", "tflops_gpu", "req_min", "elem_us", "gteps"),
    ],
)
def test_any_rate_is_better_when_higher(unit):
    assert units.direction_of(unit) is units.Direction.HIGHER_IS_BETTER
    assert units.tells_direction(unit)


@pytest.mark.parametrize(
    "unit",
    [
        *("ms", "mib", "ns_op", "latency_ms", "gpu_time_s", "ns_per_flops", "cycles", "steps"),
        *("avg_ms", "total_s", "kernel_us", "fused_ms", "p99_s", "fwd_s"),
        *("time_s_gpu", "latency_s_per_user"),
    ],
)
def test_a_time_a_size_or_an_unknown_unit_is_better_when_lower(unit):
    assert units.direction_of(unit) is units.Direction.LOWER_IS_BETTER
