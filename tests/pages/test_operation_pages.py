"""What the pages of operations say, to a client without JavaScript."""

import re

from bench.factories import digest, entry, operation
from tests.support.pages import publish, words


def shaped(value, of, gpu="NVIDIA B200", alpha=1, **axes):
    made = entry(value, of=of, gpu=gpu)
    spec = made["workloads"][0]["spec"]
    spec |= {
        "axes": {"batch_size": 1, **axes},
        "scalars": {"alpha": {"dtype": "fp32", "value": alpha}},
    }
    made["runs"][0]["run"]["spec"]["workloadDigest"] = digest(made["workloads"][0])
    return made


def with_axes(name, *axes):
    made = operation(name)
    made["spec"]["axes"] |= {axis: {"role": "variable", "type": "integer"} for axis in axes}
    return made


def test_a_line_joins_only_points_that_agree_on_every_other_axis(server, get):
    of = with_axes("moe", "seqlen", "experts")
    shapes = [(2048, 1), (4096, 2), (8192, 1)]
    publish(server, *(shaped(n * k**9, of, seqlen=n, experts=k) for n, k in shapes))
    page = get("/operations/moe").text
    [line] = re.findall(r'class="line" d="([^"]*)"', page)
    assert (line.count("M"), line.count("L"), page.count("<circle")) == (1, 1, 3)


def test_a_plot_is_against_a_size_before_a_scalar(server, get):
    of = with_axes("scaled", "m")
    publish(server, *(shaped(m, of, alpha=m / 10**6, m=m) for m in (128, 256)))
    assert "The best latency against m" in words(get("/operations/scaled"))


def test_a_large_operation_is_sorted_and_its_plots_have_every_group(server, get):
    of, gpus = operation("large"), [f"NVIDIA X{n}" for n in range(8)]
    publish(server, *(entry(n, of=of, size=n, gpu=gpu) for gpu in gpus for n in range(1, 15)))
    page = get("/operations/large")
    assert page.text.count("<circle") == 112
    assert re.findall(r"batch_size = (\d+) · bf16</a>", page.text)[:15] == [
        *map(str, range(1, 15)),
        "1",
    ]
    assert "uncontested" in words(page)
    elsewhere = get("/operations/large?gpu=L4")
    assert "None on L4. Other GPUs have some." in words(elsewhere)
    assert "GPU all NVIDIA X0" in words(elsewhere)


def test_an_operations_page_links_to_its_namesake_and_shows_its_results(server, get):
    publish(server, entry(7, of=operation("twin")), entry(8, of=operation("025-twin")))
    page = get("/operations/twin")
    assert 'href="/operations/025-twin"' in page.text
    assert "7 ns" in words(page) and "8 ns" in words(page)
