"""What the pages say, read as a client without JavaScript would."""

import html
import re
from xml.etree import ElementTree

import httpx
import pytest

from bench.clients import PUBLISH
from bench.factories import bundle, digest, entry, id_of, operation
from bench.processes import Server
from tests.graph.test_browsing import detailed
from tests.server.pages import MARKUP, ask

ATOM = {"": "http://www.w3.org/2005/Atom"}
HOSTILE = f"{MARKUP}]]>\x08"


@pytest.fixture
def get(server):
    with httpx.Client(base_url=server.url, follow_redirects=True) as client:
        yield client.get


def words(reply):
    main = reply.text.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", main)).split())


def publish(server, *entries):
    assert ask(server, PUBLISH, bundle=bundle(*entries))["userErrors"] == []
    return [id_of(each) for each in entries]


def board_of(server, run):
    found = ask(server, f'{{ run(id: "{run}") {{ comparisonGroup {{ id }} }} }}')
    return f"/groups/{found['comparisonGroup']['id']}"


def retract(server, id):
    ask(server, f'mutation {{ runRetract(id: "{id}", reason: "It cheated") {{ run {{ id }} }} }}')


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


def test_a_retracted_run_is_never_shown_as_a_fair_winner(server, get):
    of = operation("cheated")
    cheat, honest = publish(server, entry(14_151, "same", of=of), entry(14_159, "same", of=of))
    address = f"/compare?run={cheat}&run={honest}"
    before = get(address)
    assert "notice good" in before.text
    assert f"{cheat[7:19]} 14.15 µs" in words(before) and f"{honest[7:19]} 14.16 µs" in words(
        before
    )
    retract(server, cheat)
    after = get(address)
    assert "notice good" not in after.text and 'class="void"' in after.text
    assert "Retracted: same" in words(after) and "It cheated" in words(after)
    assert "Warningsretracted" in words(after)
    run = get(f"/runs/{cheat}")
    assert 'og:title" content="Retracted: ' in run.text
    assert re.search(r"A run of same\. Retracted on \d{4}-\d\d-\d\d\. kernelgraph", words(run))
    assert "retracted" in get(f"/badges/runs/{cheat}.svg").text
    board = get(f"{board_of(server, cheat)}?around={cheat}")
    assert board.status_code == 200 and "aria-current" not in board.text


def test_compare_takes_addresses_and_marks_a_bad_id_at_its_field(server, get):
    first, second = publish(server, *(entry(n, of=operation("compared")) for n in (1, 2)))
    page = get("/compare", params={"run": [f"{server.url}/runs/{first}?a=b#c", second[7:19]]})
    assert "2 ns 2×" in words(page)
    [swap] = re.findall(r'href="([^"]*)" rel="nofollow">Make it the baseline', page.text)
    assert "0.500×" in words(get(html.unescape(swap)))
    page = get("/compare", params={"run": [first, "zzz", "0" * 12]})
    assert re.findall(r'id="run-(\d)-error"', page.text) == ["1", "2"]
    page = get("/compare", params={"run": [first, second] * 4 + [first]})
    assert (page.status_code, re.findall(r'id="run-(\d)-error"', page.text)) == (400, ["8"])


def test_a_rerun_says_whether_it_confirms_and_links_to_its_original(server, get):
    of = operation("rerun")
    [original], again = publish(server, entry(1000, of=of)), entry(1010, of=of)
    query = """mutation($id: ID!, $bundle: JSON!) {
      rerunRecord(id: $id, bundle: $bundle) { run { id } } }"""
    ask(server, query, id=original, bundle=again)
    assert "it confirms this run" in words(get(f"/runs/{original}"))
    page = get(f"/runs/{id_of(again)}")
    assert f'rerun of <a href="/runs/{original}"' in page.text and "which it confirms" in words(
        page
    )
    retract(server, original)
    assert "That run has no rank: retracted" in words(get(f"/runs/{id_of(again)}"))
    retract(server, id_of(again))
    assert "retracted, so it does not confirm this run" in words(get(f"/runs/{original}"))


def test_a_runs_page_shows_its_setup_and_explains_a_tie(server, get):
    made, rival = detailed(), detailed()
    rival["runs"][0]["run"]["spec"]["timing"]["latencyNs"]["median"] = 1001
    id, _ = publish(server, made, rival)
    shown = words(get(f"/runs/{id}"))
    for fact in (
        "GPU count8",
        "clocks lockedyes",
        "warm-up calls25",
        "warm-up time5.00 s",
        "95% interval990 ns to 1.010 µs",
    ):
        assert fact in shown
    assert "whose 95% intervals overlap its own" in shown


def test_a_sources_score_is_in_plain_words_and_units(server, get):
    native = {
        "source": "gpumode-kernelbot",
        "metrics": {"leaderboard_score_s": 1.4154815661120938e-05, "tokens_s": 3},
    }
    figure = {"metric": "score", "statistic": "unspecified", "unit": "s", "value": 1.4e-05}
    [id] = publish(
        server, entry(None, of=operation("scored"), sourceNative=native, measurements=[figure])
    )
    page = get(f"/runs/{id}")
    shown = words(page).partition("Manifest")[0]
    assert "leaderboard score 14.2 µs" in shown and "tokens s 3" in shown
    assert "unspecified" not in shown and "1 of 1" not in page.text


def test_a_form_names_every_bad_field_by_its_label_and_its_address_leads_back(server, get):
    [id] = publish(server, entry(of=operation("forms")))
    sent = {
        "type": "REPRODUCED",
        "body": "",
        "observed": "1",
        "evidenceUrl": "x",
        "token": server.admin,
    }
    reply = httpx.post(f"{server.url}/runs/{id}/attest", data=sent)
    errors = re.findall(r'class="error"[^>]*>(.{15})', html.unescape(reply.text))
    assert errors == ["Details must ha", "'1' is not a nu", "Link to your lo"]
    assert get(f"/runs/{id}/attest").url.path == f"/runs/{id}"


@pytest.mark.parametrize(
    ("form", "sent", "notice"),
    [
        ("attest", {"type": "REPRODUCED", "body": "Same"}, "Your attestation was added"),
        ("report", {"reason": "OTHER", "detail": "Same"}, "went to the moderators"),
    ],
)
def test_a_form_sent_twice_is_stored_once_and_only_its_sender_is_told(
    server, get, form, sent, notice
):
    [id] = publish(server, entry(of=operation(f"twice-{form}")))

    def send(client, page):
        shown_at = re.search(r'name="shownAt" value="([^"]*)"', page.text)[1]
        return client.post(
            f"/runs/{id}/{form}", data={**sent, "shownAt": shown_at, "token": server.admin}
        )

    def stored():
        found = ask(server, f'{{ run(id: "{id}") {{ attestations {{ totalCount }} }} }}')
        return (
            found["attestations"]["totalCount"]
            if form == "attest"
            else ask(server, "{ reports { totalCount } }")["totalCount"]
        )

    with httpx.Client(base_url=server.url, follow_redirects=True) as sender:
        page = sender.get(f"/runs/{id}")
        send(sender, page)
        done = send(sender, page)
        assert notice in done.text
        assert stored() == 1
        assert notice not in get(done.url).text + get(f"/runs/{id}?{form}=1").text
        send(sender, done)
        assert stored() == 2


def test_a_leaderboard_follows_its_filter_and_names_a_bad_one_at_its_field(server, get):
    of = operation("filtered")
    first, *_ = publish(
        server, entry(10, "closed", of=of), entry(20, "open", of=of, license="Apache-2.0")
    )
    path = board_of(server, first)
    page = get(f"{path}?license=permissive&value=15+nanosecond")
    assert "closed" not in words(page) and "It would be rank 1 under this filter" in words(page)
    assert page.text.count("<circle") == page.text.count("<rect") == 1
    assert '<input type="hidden" name="license" value="permissive">' in page.text
    assert "The licences here: permissive Apache-2.0" in words(get(f"{path}?license=Apache"))
    page = get(f"{path}?asOf=20266-01-01")
    assert 'id="asOf-error"' in page.text and "2 ranked runs" in words(page)


def test_a_leaderboard_pages_both_ways_with_digits_that_differ(server, get):
    ids = publish(server, *(entry(14_150 + n, f"k{n}", of=operation("long")) for n in range(60)))
    page = get(f"{board_of(server, ids[0])}?around={ids[30][7:19]}")
    assert len(set(re.findall(r"<strong>(14\.\d+ µs)", page.text))) == 25
    assert re.search(r'aria-current="true"[^>]*>\s*<td class="figure">31<', page.text)
    placed = get(f"{board_of(server, ids[0])}?value=14.2+us")
    assert re.search(r"The next to beat is k49.* at 14\.199 µs", words(placed))
    [back] = re.findall(r'rel="prev" href="([^"]*)"', page.text)
    ranks = re.findall(
        r'<tr>\s*<td class="figure">(\d+)<', get(page.url.join(html.unescape(back))).text
    )
    assert ranks == [str(n) for n in range(1, 19)]


def test_a_group_without_a_ranked_run_says_why_each_has_none(server, get):
    failed = {"status": "timeout", "sourceNative": {"source": "sol-execbench"}}
    [id] = publish(server, entry(5, "broken", of=operation("unranked"), **failed))
    page = get(board_of(server, id))
    assert "not passed timeout" in words(page)
    assert 'href="/sources/sol-execbench"' in page.text


def test_an_implementation_is_shown_against_each_groups_leader(server, get):
    of = operation("versus")
    id, *_ = publish(
        server,
        entry(30, "mine", of=of, size=128),
        entry(5, "mine", of=of, size=64),
        entry(20, "rival", of=of, size=128),
    )
    url = ask(server, f'{{ run(id: "{id}") {{ implementation {{ url }} }} }}')["implementation"][
        "url"
    ]
    assert re.search(
        r"= 64.*5 ns the only run.*this run.*= 128.*30 ns 2 of 2 1\.500× rival.*20 ns",
        words(get(url)),
    )


def test_a_link_to_one_gpu_shows_no_other_whose_name_holds_its_own(server, get):
    of, gpus = operation("exact"), ("NVIDIA Y7", "NVIDIA Y7 PCIe")
    publish(server, *(entry(of=of, gpu=gpu) for gpu in gpus))
    for path in ("/records", "/operations/exact"):
        for asked, shown in (("NVIDIA Y7", 1), ("y7", 2)):
            assert words(get(path, params={"gpu": asked})).count("1.00 µs") == shown, path


def test_a_record_that_is_published_late_leads_the_feed_with_its_warnings(server, get):
    publish(server, entry(of=operation("recent"), at="2026-06-01T00:00:00Z"))
    [late] = publish(server, entry(of=operation("late"), at="2020-01-01T00:00:00Z"))
    newest = ElementTree.fromstring(get("/records.atom").content).find("entry", ATOM)
    assert newest.findtext("id", None, ATOM).endswith(late)
    assert "beats no other project" in newest.findtext("summary", None, ATOM)
    assert "uncontested" in words(get("/records?operation=late"))


def test_users_text_stays_text_in_the_feed_and_the_badges(server, get):
    of, gpu = operation("feed"), f"GPU/{MARKUP}"
    _, new = publish(
        server,
        entry(20, "old", of=of, gpu=gpu),
        entry(10, HOSTILE, of=of, gpu=gpu, project="hostile", at="2026-02-01T00:00:00Z"),
    )
    rename = """mutation($name: String!) {
      projectRename(slug: "hostile", name: $name) { project { id } } }"""
    ask(server, rename, name=MARKUP)
    feed = ElementTree.fromstring(get("/records.atom?operation=feed").content)
    newest, _ = feed.findall("entry", ATOM)
    assert newest.findtext("summary", None, ATOM).startswith(f"{MARKUP}]]>\\x08 is 2× as good")
    assert newest.findtext("author/name", None, ATOM) == MARKUP
    assert (
        len(ElementTree.fromstring(get("/records.atom?project=old").content).findall("entry", ATOM))
        == 1
    )
    group = board_of(server, new).removeprefix("/groups/")
    for path, text in (
        ("projects/hostile.svg", "#1 in 1 group, 1 contested"),
        (f"projects/old.svg?group={group}", "#2 of 2 runs"),
        (f"runs/{new}.svg", "#1 of 2 runs"),
    ):
        badge = ElementTree.fromstring(get(f"/badges/{path}").content)
        assert badge.findall(".//{*}text")[1].text == text
        assert badge.findall(".//{*}img") == []
    [link] = set(re.findall(r'href="(/gpus/[^"]+)"', get(f"/runs/{new}").text))
    for page in (get(link), get("/projects/hostile"), get("/records"), get("/projects")):
        assert page.status_code == 200 and "<img src=x" not in page.text


@pytest.mark.parametrize(
    "path",
    [
        "/projects/x",
        "/gpus/none",
        "/models/x",
        "/sources/x",
        "/implementations/x",
        "/records?gpu=none",
        "/records.atom?project=x",
        "/badges/runs/x.svg",
        "/badges/projects/x.svg",
    ],
)
def test_an_unknown_name_is_a_404(get, path):
    assert get(path).status_code == 404


@pytest.mark.parametrize("path", ["/gpus", "/models", "/projects"])
def test_a_list_may_end_in_a_slash(get, path):
    assert get(f"{path}/").url.path == path


def test_an_empty_server_says_how_to_load_data_and_its_rate_limit_is_a_page(new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url, rate_limit="2/hour") as limited:
        for path in ("/search?q=rmsnorm", "/search"):
            assert "kernelgraph import kernelindex" in httpx.get(limited.url + path).text
        reply = httpx.get(limited.url, headers={"accept": "text/html"})
        assert (reply.status_code, "retry-after" in reply.headers) == (429, True)
        assert "Too many requests" in words(reply)
        assert httpx.get(limited.url).json()["errors"]
