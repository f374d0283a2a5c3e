"""The pages say nothing false, lead somewhere, and keep our own words to themselves."""

import html
import re

import feedparser
import httpx2
import pytest

from bench.factories import entry, operation
from bench.processes import Server
from kernelgraph.server.pages.common import wording
from kernelgraph.server.pages.plots import scales
from tests.pages.test_operation_pages import shaped, with_axes
from tests.support.kernels import gemm, measured, rmsnorm
from tests.support.pages import MARKUP, ask, board_of, publish, words


def rows_of(reply):
    return re.findall(r"<tr>\s*<td.*?</tr>", reply.text, re.DOTALL)


def test_a_switch_is_off_when_its_address_says_so_and_a_misspelt_filter_is_refused(server, get):
    of = operation("switched")
    id, _ = publish(server, entry(10, "a", of=of, project="p"), entry(20, "b", of=of, project="p"))
    board = board_of(server, id)
    for value, count in (("false", 2), ("0", 2), ("true", 1), ("on", 1)):
        assert len(rows_of(get(f"{board}?bestPerProject={value}"))) == count, value
    assert "'maybe' is neither true nor false" in words(get(f"{board}?sourceAvailable=maybe"))
    standings = f"/standings?group={board.rpartition('/')[2]}"
    for path, meant in (
        (f"{board}?publishedbefore=2020-01-01T00:00Z", "Did you mean publishedBefore?"),
        (f"{standings}&as_of=2020-01-01", "Did you mean asOf?"),
        ("/records.atom?projects=p", "Did you mean project?"),
        ("/operations?measured=true", "measured must be one of yes, no"),
    ):
        refused = get(path)
        assert (refused.status_code, meant in words(refused)) == (400, True), path
    assert "no filter named deadline" in words(get(f"{board}?deadline=1&utm_source=chat"))
    assert "measured by 2030-01-01 " in words(get(f"{standings}&asOf=2030-01-01"))


def test_a_row_has_one_link_the_lead_the_limit_and_a_suites_sizes(server, get):
    of, cube = gemm("rowed-gemm"), dict.fromkeys("mnk", 4096)
    suite = [cube, cube | {"m": 8192}]
    publish(server, measured(of, cube, 122_168, "a"), measured(of, cube, 183_252, "b"))
    publish(server, measured(of, suite, 500_000, "c"))
    for path in ("/search?q=rowed+gemm", "/operations/rowed-gemm"):
        page = get(path)
        assert [row.count("<a ") for row in rows_of(page)] == [1, 1], path
        assert "122.2 µs 1.500× ahead of b 50% of the compute limit" in words(page), path
        assert "m = 4,096 to 8,192" in words(page), path
    first = rows_of(get("/operations/rowed-gemm?order=limit"))[0]
    assert "50%" in first and "suite" in rows_of(get("/operations/rowed-gemm"))[0]


def test_an_operation_without_a_plot_has_a_bar_for_each_project_and_says_why(server, get):
    of, suite = rmsnorm(name="barred"), [{"batch_size": 1}, {"batch_size": 2}]
    publish(
        server, measured(of, suite, 400, MARKUP, project="one"), measured(of, suite, 800, "two")
    )
    page = get("/operations/barred")
    [card] = re.findall(r'<figure class="card contest">.*?</figure>', page.text, re.DOTALL)
    assert re.findall(r'<rect width="([\d.]+)"', card)[:2] == ["100.0", "50.0"]
    assert "its results are scores of whole suites" in words(page) and MARKUP not in page.text


def test_each_line_of_a_plot_has_its_own_name_and_no_scalar_is_an_axis(server, get):
    of = with_axes("lined", "m", "n")
    publish(server, *(shaped(m * n, of, alpha=n, m=m, n=n) for m in (1, 2, 3) for n in (8, 16)))
    page = get("/operations/lined")
    assert re.findall(r'<li class="series-(\d)"><span>(.*?)<', page.text) == [
        ("1", "NVIDIA B200, alpha = 8, n = 8"),
        ("2", "NVIDIA B200, alpha = 16, n = 16"),
    ]
    assert "Plot against m n The best" in words(page)


def test_a_project_shows_its_kernels_and_where_it_is_behind(server, get):
    of = operation("contested")
    publish(
        server,
        entry(10, "first-try", of=of, size=1, project="team"),
        entry(30, "second-try", of=of, size=2, project="team"),
        entry(20, "other", of=of, size=2),
        entry(40, "second-try", of=of, size=2, project="team", gpu="NVIDIA L4"),
    )
    counts = {"": 2, "show=leads": 2, "show=behind": 1, "gpu=NVIDIA L4": 1, "show=runs": 3}
    assert {query: len(rows_of(get(f"/projects/team?{query}"))) for query in counts} == counts
    assert "30 ns #2 of 2 1.500× behind other" in words(get("/projects/team?show=behind"))
    assert "GPU all NVIDIA B200 NVIDIA L4 Measured" in words(get("/projects/team"))
    publish(server, entry(50, "trailing", of=of, size=2))
    assert "Where it is behind" in words(get("/projects/trailing"))
    kernels = rows_of(get("/projects/team?show=kernels"))
    assert [re.search(r"\w+-try", row)[0] for row in kernels] == ["first-try", "second-try"]


def test_a_kernel_is_not_behind_itself_and_is_found_by_its_name_and_its_short_id(server, get):
    of = operation("repeated")
    id, _ = publish(server, entry(10, "again_7f", of=of), entry(20, "again_7f", of=of))
    run = ask(
        server, f'{{ run(id: "{id}") {{ implementation {{ id }} comparisonGroup {{ id }} }} }}'
    )
    kernel, group = (each["id"][7:19] for each in run.values())
    page = get(f"/search?q={kernel}")
    assert page.url.path == f"/implementations/{kernel}"
    assert "another run of this kernel leads" in words(page) and "behind" not in words(page)
    assert get(f"/search?q={group}").url.path == f"/groups/{group}"
    assert "2 ranked runs" in words(get(f"/groups/{group}"))
    found = get("/search?q=again_7f")
    assert kernel in found.text and "exact match" not in words(found)


def test_a_run_that_cannot_be_set_against_the_first_says_why_it_has_no_bar(server, get):
    ids = publish(
        server, entry(10, of=operation("timed")), entry(5, of=operation("rated"), unit="gb_s")
    )
    page = get("/compare", params={"run": ids})
    assert "It has no bar, since its result cannot be set against the first." in words(page)


@pytest.mark.parametrize(
    ("path", "value", "said"),
    [
        ("environment.hardware.formFactor", "runner:B200", "runner pool B200"),
        ("workload.scalars.sm_scale.value", "0.08838834764831843", "sm_scale ≈ 0.08839"),
        ("protocol.measurement.primaryStatistic", "mean", "primary statistic = mean"),
        ("protocol.harness.version", "1.0", "harness version = 1.0"),
    ],
)
def test_a_field_is_named_as_a_reader_would(path, value, said):
    assert wording.setting(path, value) == said


def test_an_axis_has_no_thousands_of_thousands():
    scale = scales.measured([500, 3e6], "latency", "ns")
    assert (scale.label, scale.ticks[-1][1]) == ("latency (µs), log scale", "1000")
    assert [text for _, text in scales.numeric([1e4, 1e7], "n").ticks][-3:] == ["1M", "3M", "10M"]


@pytest.fixture(scope="module")
def site(catalog_url, tmp_path_factory):
    with (
        Server(tmp_path_factory.mktemp("site"), mongo_url=catalog_url) as served,
        httpx2.Client(base_url=served.url, follow_redirects=True, timeout=60) as client,
    ):
        yield client


def data(site, query, **variables):
    return site.post("/graphql", json={"query": query, "variables": variables}).json()["data"]


def test_each_row_of_each_model_is_a_result_of_that_models_own_operation(site):
    query = """query($slug: String!) { model(slug: $slug) { operations(first: 50, measured: true) {
      nodes { comparisonGroups(first: 100) {
        nodes { id leader { primaryMeasurement { display } } } } }
    } } }"""
    models = data(site, "{ models { slug } }")["models"]
    assert len(models) == 123
    for each in models:
        own = data(site, query, **each)["model"]["operations"]["nodes"]
        rows = rows_of(site.get(f"/models/{each['slug']}"))
        assert len(rows) == len(own), each
        for row, its in zip(rows, own, strict=True):
            results = {g["id"]: g["leader"] for g in its["comparisonGroups"]["nodes"]}
            leader = results[re.search(r"/groups/([^\"]+)", row)[1]]
            assert f">{leader['primaryMeasurement']['display']}<" in row, each
    ernie = words(site.get("/models/ernie-4-5-300b-a47b-pt"))
    assert "5.83 ms" in ernie and "234.9 µs" not in ernie
    assert "another harness" not in words(site.get("/models/deepseek-v3?gpu=NVIDIA+H100"))


def test_every_measured_operation_has_a_picture(site):
    query = """query($after: String) { operations(measured: true, first: 100, after: $after) {
      pageInfo { endCursor } nodes { url } } }"""
    urls, page = [], {"pageInfo": {"endCursor": None}}
    while (page := data(site, query, after=page["pageInfo"]["endCursor"])["operations"])["nodes"]:
        urls += [httpx2.URL(each["url"]).path for each in page["nodes"]]
    assert len(urls) == 342
    for path in urls:
        assert re.search(r"(?s)<figure.*<(rect|circle) .*</figure>", site.get(path).text), path


def test_a_feed_parser_reads_the_feed_which_opens_as_its_page_does(site):
    feed = feedparser.parse(site.get("/records.atom?gpu=b200").content)
    assert (feed.bozo, feed.version, feed.feed.title) == (
        False,
        "atom10",
        "Records on b200 · kernelgraph",
    )
    on_page = re.findall(r'href="(/runs/[^"]+)"', site.get("/records?gpu=b200").text)
    assert [httpx2.URL(each.link).path for each in feed.entries[:50]] == on_page
    assert all(
        each.published_parsed and each.updated_parsed and each.summary for each in feed.entries
    )


def test_the_catalogs_pages(site):
    def said(path):
        return words(site.get(path).raise_for_status())

    assert "All 1,828 leaderboards" in said("/search") and "exact" not in said("/search")
    assert "Records by ac4k" in said("/records?project=ac4k")
    assert "Others have that name too: 025-rmsnorm-h4096" in said(
        "/records?operation=RMSNorm+h4096"
    )
    assert "16.7 µs 1.179×" in said("/compare?run=2ae5c96bc233&run=025d20136a6b")
    assert re.search(r"007-gemm-n4096-k4096 NVIDIA B200 44 ", said("/operations?family=gemm"))
    assert re.search(r"MI300X.*MI355X", said("/gpus/amd")) and "8,000 GB/s" in said("/gpus/b200")
    assert "587 projects" in said("/projects") and "FlashInfer-Bench" in said("/sources")
    by_count = rows_of(site.get("/models?order=operations&name=deepseek"))
    assert ">deepseek-v3<" in by_count[0] and len(by_count) == 5
    listed = html.unescape(site.get("/operations?gpu=NVIDIA+H100").text)
    assert 'href="/operations?family=gemm&gpu=NVIDIA+H100"' in listed
    kernel = re.search(r'/implementations/[^"]+', site.get("/search?q=submission+30688").text)[0]
    assert re.search(
        r"52\.1 µs #16 of 98 1\.147× behind \S+ \d+ within noise of #1[57]", said(kernel)
    )


@pytest.mark.browser
def test_on_a_phone_links_can_be_tapped_and_a_series_keeps_its_axis(new_url, tmp_path, browser):
    with Server(tmp_path, "--demo", mongo_url=new_url) as demo, browser.new_context() as context:
        page = context.new_page()
        page.set_viewport_size({"width": 360, "height": 800})
        page.goto(f"{demo.url}/projects/made-up-kernels/history")
        assert min(link.bounding_box()["height"] for link in page.locator("header a").all()) >= 43
        page.locator("td a.main").first.click()
        pinned, plot = (
            page.locator(f".history {it}").bounding_box() for it in (".pinned", ".scroll svg")
        )
        assert plot["x"] < 0 <= pinned["x"]
        assert (pinned["y"], pinned["height"]) == pytest.approx((plot["y"], plot["height"]), abs=1)


def test_a_lead_is_over_another_project_or_else_another_kernel(server):
    def lead(*entries):
        id, *_ = publish(server, *entries)
        query = f'{{ run(id: "{id}") {{ comparisonGroup {{ lead {{ times }} }} }} }}'
        return ask(server, query)["comparisonGroup"]["lead"]

    of = operation("led")
    best = entry(10, "a", of=of, project="p")
    assert lead(best, entry(11, "a", of=of, project="p")) is None
    assert lead(best, entry(20, "b", of=of, project="p")) == {"times": 2}
    assert lead(best, entry(30, "c", of=of, project="q")) == {"times": 3}


def test_a_plot_says_which_kernel_is_best_at_each_size_of_a_sweep(server, get):
    of = gemm("swept-gemm")
    sweep = ((8, "small"), (16, "large"), (32, "large"))
    publish(server, *(measured(of, dict.fromkeys("mnk", n), 10**4 * n, name) for n, name in sweep))
    page = get("/operations/swept-gemm")
    plot = page.text.partition("Roofline")[0]
    assert re.findall(r'<li class="series-\d"><span>(.*?)<', plot) == ["small", "large"]
    assert re.search(r'class="line" d="([^"]*)"', plot)[1].count("L") == 2
    assert "a rival" not in words(page)


def test_an_operations_headline_counts_real_wins_and_possible_results(server, get):
    of = gemm("headline-gemm")
    times = {1024: (4000, 8000), 2048: (32_000, 32_000), 4096: (200_000, 122_168), 8192: (9, 10**7)}
    for size, pair in times.items():
        for project, time in zip(("pa", "pb"), pair, strict=True):
            made = measured(of, dict.fromkeys("mnk", size), time, project)
            made["implementations"][0]["manifest"]["metadata"]["title"] = "main"
            publish(server, made)
    said = words(get("/operations/headline-gemm"))
    assert "main (pa) leads 2 of the 4" in said and "main (pb) leads 1 of the 4" in said
    assert "50% of the limit at best" in said
