"""What the pages say of the hardware's limit, and of the best result elsewhere."""

import re

from tests.support.kernels import gemm, measured, rmsnorm
from tests.support.pages import MARKUP, board_of, publish, words

CUBE = dict.fromkeys("mnk", 4096)


def test_the_limit_is_on_the_run_the_leaderboard_and_in_search(server, get):
    of = gemm("square-gemm")
    cheat, honest = publish(server, measured(of, CUBE, 6108, "cheat"), measured(of, CUBE, 122_168))
    assert "50% of the compute limit The limit is 61.1 µs." in words(get(f"/runs/{honest}"))
    assert "Faster than hardware. It is 10.0 times" in words(get(f"/runs/{cheat}"))
    rows = words(get(board_of(server, cheat))).partition("Of limit")[2]
    assert re.search(r"cheat .*faster than hardware .*1,000% .*kernel .*50%", rows)
    assert "1,000% of the compute limit" in words(get("/search?q=square+gemm"))


def test_an_operations_points_lie_under_its_roofline(server, get):
    of = gemm("plotted-gemm")
    publish(server, *(measured(of, CUBE | {"m": m}, 122_168) for m in (1, 4096)))
    plot = get("/operations/plotted-gemm").text.partition("Roofline on NVIDIA B200")[2]
    assert "The line is 8,000 GB/s and 2,250 TFLOPS." in plot
    _, (ridge, top), (_, level) = re.findall(
        r"[ML]([\d.]+) ([\d.]+)", re.search(r'"roof" d="(.*?)"', plot)[1]
    )
    thin, cube = sorted((float(x), float(y)) for x, y in re.findall(r'cx="(.*?)" cy="(.*?)"', plot))
    assert top == level
    assert thin[0] < float(ridge) < cube[0] and thin[1] > cube[1] > float(top)


def test_a_lone_runs_page_has_the_best_result_elsewhere(server, get):
    of, shape = rmsnorm(), {"batch_size": 16}
    own, best = publish(
        server, measured(of, shape, 9000), measured(of, shape, 6000, MARKUP, harness=MARKUP)
    )
    page = get(f"/runs/{own}")
    assert "This run is 1.500× behind it. That is only indicative" in words(page)
    assert f"harness version 1.0 {MARKUP}" in words(page)
    assert MARKUP not in page.text and f"/runs/{best}" in page.text
    assert "The line is 8,000 GB/s." in words(get("/operations/rmsnorm-h4096"))
