"""The pages of commits, branches and comparisons, and what history does to the other pages."""

import html
import re
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

from bench.factories import REPOSITORY, at_commit, entry, id_of, operation, sha_of, time_of
from bench.processes import wait_for
from tests.support.pages import MARKUP, ask, assert_accessible, board_of, publish, words

ACME, BRANCH, COMMITS = "/projects/acme", "fix/<b>&slow", 60
# Each benchmark's time at a commit. CUDA is upgraded at the commit 30.
TIMES = {
    "softmax": lambda n: 3000 if n >= 45 else 1000,
    "gemm": lambda n: 1200 if n >= 30 else 1000,
    "scan": lambda n: 1000 + 8 * min(max(n - 10, 0), 40),
    "reduce": lambda n: 1500 if 10 <= n < 20 else 1000,
}


def measured(name, number, value, *branches, **more):
    more = {"name": "acme", "cuda": "12.8" if number < 30 else "13.0", **more}
    made = at_commit(number, value, *branches, of=operation(name), at=time_of(number), **more)
    made["runs"][0]["commit"]["tags"] = {5: ["v1.2"], 50: ["v1.3"]}.get(number, [])
    return made


def at(name, number):
    return measured(name, number, TIMES[name](number) + number % 3)


ON_BRANCH = measured("softmax", COMMITS, 1000, BRANCH)


def wait_for_open(server, slug, count):
    query = f'{{ project(slug: "{slug}") {{ changes(open: true) {{ totalCount }} }} }}'
    wait_for(lambda: ask(server, query)["changes"]["totalCount"] == count, "the changes")


@pytest.fixture(scope="module")
def site(server):
    publish(
        server,
        *(at(name, n) for name in TIMES for n in range(COMMITS)),
        *(measured("sort", n, 500, harness=version) for n in (38, 39) for version in ("1", "2")),
        *(
            measured("topk", n, 1000 + 20 * size * (n - 58), size=size)
            for n in (58, 59)
            for size in range(1, 31)
        ),
        ON_BRANCH,
    )
    wait_for_open(server, "acme", 3)
    with httpx2.Client(base_url=server.url, follow_redirects=True) as client:
        yield client


def rows(reply, label):
    table = reply.text.partition(f'aria-label="{label}"')[2].partition("</table>")[0]
    found = re.findall(r"<tr>.*?</tr>", table.partition("<tbody>")[2], re.DOTALL)
    return [" ".join(html.unescape(re.sub(r"<[^>]*>", "", row)).split()) for row in found]


def link(reply, text):
    return html.unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(text)}', reply.text)[1])


def series_of(server, made):
    found = ask(server, f'{{ run(id: "{id_of(made)}") {{ series {{ url }} }} }}')
    return urlsplit(found["series"][0]["url"]).path


def test_two_tags_are_compared_worst_first_with_links_to_series_and_code(site, server):
    reply = site.get(f"{ACME}/compare", params={"base": "v1.2", "head": "v1.3"})
    assert reply.url.path == f"{ACME}/compare/v1.2...v1.3"
    assert re.search(r"1\.47\d× worse The geomean.* 3 worse ?0 better ?1 unchanged", words(reply))
    cases = rows(reply, "Cases")
    assert [case.split()[0] for case in cases] == ["softmax", "scan", "gemm", "reduce"]
    assert "CUDA 12.8 → 13.0" in cases[2]
    assert link(reply, "softmax") == series_of(server, at("softmax", 50))
    assert link(reply, "the diff in") == f"{REPOSITORY}/compare/{sha_of(5)}...{sha_of(50)}"
    old, new = id_of(at("softmax", 5)), id_of(at("softmax", 50))
    assert link(reply, "diff") == f"/compare?run={old}&run={new}"
    assert re.search(r"0 worse ?3 better", words(site.get(link(reply, "Swap the sides"))))


def test_a_commit_shows_its_cases_a_screenful_at_a_time_and_by_verdict(site):
    path = f"{ACME}/commits/{sha_of(59)}"
    reply = site.get(path, params={"verdict": "regression"})
    first, rest = rows(reply, "Cases"), rows(site.get(path + link(reply, "Next page")), "Cases")
    assert (len(first), len(rest)) == (25, 3)
    assert "batch_size = 30" in first[0]
    assert "60% worse" in first[0]
    assert len(rows(site.get(path, params={"verdict": "ok"}), "Cases")) == 6
    assert link(reply, "See it in its repository") == f"{REPOSITORY}/commit/{sha_of(59)}"


def test_a_commit_lists_the_steps_that_began_there_and_is_blamed_for_no_drift(site, server):
    [step] = rows(site.get(f"{ACME}/commits/{sha_of(30)[:7]}"), "Lasting changes")
    assert re.match(r"gemm.* 20% worse .*\(CUDA 12\.8 → 13\.0\)", step)
    query = '{ project(slug: "acme") { changes { nodes { gradual run { commit { sha } } } } } }'
    [drift] = (each for each in ask(server, query)["changes"]["nodes"] if each["gradual"])
    reply = site.get(f"{ACME}/commits/{drift['run']['commit']['sha']}")
    assert rows(reply, "Cases")
    assert not [row for row in rows(reply, "Lasting changes") if row.startswith("scan")]


@pytest.mark.parametrize("path", [sha_of(0), "v1.2?show=runs"])
def test_a_first_commit_shows_its_runs_and_so_does_any_other_on_request(site, path):
    runs = rows(site.get(f"{ACME}/commits/{path}"), "Its runs")
    assert ["an older commit" in run for run in runs] == [True] * 4


def test_a_branch_with_a_slash_is_set_against_the_main_branch(site):
    listed = site.get(f"{ACME}/commits", params={"branch": BRANCH})
    assert len(rows(listed, "Commits")) == 1
    assert "Its main branch is main" in words(listed)
    for path in (link(listed, "This branch against"), f"{ACME}/compare/main...{BRANCH}"):
        reply = site.get(path, params={"verdict": "better"})
        assert BRANCH in words(reply)
        assert "<b>" not in reply.text
        assert [case.split()[0] for case in rows(reply, "Cases")] == ["softmax"]
    assert site.get(f"{ACME}/branches/main").url.query == b"branch=main"
    assert f"Commit {sha_of(COMMITS)[:12]}" in site.get(f"{ACME}/commits/{BRANCH}").text


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        (f"{ACME}/compare/v1.2...v9", 404, "was measured at 'v9'"),
        (f"{ACME}/compare/v1.2", 404, "Give this side too"),
        (f"{ACME}/compare", 200, "Each side is a tag"),
        (f"{ACME}/compare/v1.2...v1.2", 200, "Both sides are the commit"),
        (f"{ACME}/compare/v1.2...v1.3?verdict=bad", 400, "must be one of regression"),
        (f"{ACME}/commits/abcdef0", 404, "was measured at 'abcdef0'"),
        (f"{ACME}/commits?branch=nothing", 200, "No commit fits"),
        (f"{ACME}/branches/v1.2", 404, "the branch 'v1.2'"),
        ("/projects/nobody/commits", 404, "No project has the slug"),
        ("/projects/nobody/compare/a...b", 404, "No project has the slug"),
    ],
)
def test_what_is_not_there_says_so(site, path, status, said):
    reply = site.get(path)
    assert (reply.status_code, said in words(reply)) == (status, True)


def test_a_hash_is_searched_for_and_so_is_a_runs_id(site, server):
    def found(text):
        return site.get("/search", params={"q": text})

    for digits in (7, 12, 40):
        assert found(sha_of(7)[:digits].upper()).url.path == f"{ACME}/commits/{sha_of(7)}"
    assert found(id_of(ON_BRANCH)[7:19]).url.path.startswith("/runs/")
    assert found("1048576").url.path == "/search"
    publish(server, at_commit(8, 1000, name="fork"))
    assert re.findall(r" in (\w+)", words(found(sha_of(8)))) in (["acme", "fork"], ["fork", "acme"])


def test_the_worst_open_regression_is_named_wherever_the_project_is(site):
    for path in ("/", "/projects?show=history", ACME, f"{ACME}/history"):
        assert re.search(r"3(\.00)?× worse", words(site.get(path))), path
    worst = rows(site.get(f"{ACME}/history?show=regressions"), "Open regressions")
    assert [row.split()[0] for row in worst] == ["softmax", "scan", "gemm"]
    assert worst == rows(site.get(ACME), "The worst open regressions")


def test_the_history_is_filtered_by_name_and_tells_series_apart(site):
    every = rows(site.get(f"{ACME}/history"), "Series")
    assert len(every) == 25
    assert {row.split()[0] for row in every[:3]} == {"softmax", "scan", "gemm"}
    reply = site.get(f"{ACME}/history?name=SORT")
    told = sorted(re.search(r"version = (\d)", row)[1] for row in rows(reply, "Series"))
    assert told == ["1", "2"]
    said = words(site.get(link(reply, "sort")))
    assert "It was last measured 20 commits ago" in said
    assert "level is now" not in said


def test_a_drift_is_drawn_as_a_slope_and_an_upgrade_as_a_mark(site, server):
    reply = site.get(series_of(server, at("scan", 0)))
    [change] = rows(reply, "Changes")
    assert re.search(r"a drift from \w{12} of \S+ to \w{12}", change)
    levels = re.search(r'class="level" d="([^"]*)"', reply.text)[1]
    ends = re.findall(r"M\S+ (\S+)L\S+ ([\d.]+)", levels)
    assert [first != last for first, last in ends] == [False, True, False]
    assert re.search(r"<text[^>]*>CUDA 12\.8 → 13\.0</text>", reply.text)
    assert f"CUDA 12.8 → 13.0, at {sha_of(30)[:12]}" in words(reply)


@pytest.mark.parametrize(
    ("made", "why"), [(at("softmax", 40), "an older commit"), (ON_BRANCH, "not on the main branch")]
)
def test_a_run_that_is_history_leads_to_the_one_that_stands(site, made, why):
    reply = site.get(f"/runs/{id_of(made)}")
    assert f"Not ranked: {why}" in words(reply)
    assert "Add attestation" in words(reply)
    assert link(reply, "The run that stands") == f"/runs/{id_of(at('softmax', 59))}"
    assert why in site.get(f"/badges/runs/{id_of(made)}.svg").text

    compared, sha = site.get(link(reply, "Compare the two")), made["runs"][0]["commit"]["sha"]
    assert f"acme at {sha[:12]} of 2025-01-0" in words(compared)
    assert link(compared, "See the diff") == f"{REPOSITORY}/compare/{sha}...{sha_of(59)}"
    assert "wins nothing" not in words(compared)


def test_a_leaderboard_of_history_alone_leads_to_its_series(site, server):
    reply = site.get(board_of(server, id_of(at("gemm", 0))), params={"value": "1 us"})
    assert "No run here has a rank" in words(reply)
    assert link(reply, "its series on main") == series_of(server, at("gemm", 59))


def test_a_record_may_be_worse_than_the_last_and_may_have_lost_its_rank(site, server):
    of = operation("conv")
    first, *_ = publish(
        server,
        entry(1000, "rival", of=of, at=time_of(100)),
        at_commit(101, 500, name="lib", of=of, at=time_of(101)),
        at_commit(102, 2000, name="lib", of=of, at=time_of(102)),
        entry(800, "third", of=of, at=time_of(103)),
    )
    newest, lost, _ = rows(site.get("/records?operation=conv"), "Records")
    assert "1.250× on the run that led" in newest
    assert "A newer commit has since taken its place" in lost
    assert site.get("/records.atom?operation=conv").text.count("has since taken its place") == 1
    board = site.get(board_of(server, first))
    line = re.search(r'class="line" d="([^"]*)"', board.text)[1]
    assert ["H" in part for part in line.split("M")[1:]] == [True, False, True]


def slowed(server, slug):
    """A project whose two benchmarks both got slower at the commit 210."""
    made = [
        at_commit(200 + n, 1000 + 500 * (n >= 10) + n % 3, name=slug, size=size)
        for size in (1, 2)
        for n in range(20)
    ]
    publish(server, *made, at_commit(220, 900, "next", name=slug))
    wait_for_open(server, slug, 2)
    return series_of(server, made[0]), server.token(f"owner of {slug}", "publish", projects=[slug])


@pytest.mark.browser
def test_an_owner_accepts_a_regression_though_the_sign_in_has_ended(browser, server):
    series, token = slowed(server, "mine")
    with browser.new_context(base_url=server.url, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(series)
        page.get_by_role("link", name="sign in to accept").click()
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in with the token").click()
        page.get_by_text("Accept this level").click()
        page.get_by_label("Reason").fill(MARKUP)
        context.clear_cookies()
        page.get_by_role("button", name="Accept the level").click()
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in and send the form").click()
        expect(page.get_by_role("status")).to_contain_text("The level is accepted")

        wait_for_open(server, "mine", 1)
        page.reload()
        expect(page.locator("tbody")).to_contain_text("Accepted by owner of mine")
        expect(page.locator("tbody")).to_contain_text(MARKUP)
        expect(page.locator("main .worse, main img, main form")).to_have_count(0)


def bearing(token):
    return {"authorization": f"Bearer {token}"}


def test_only_the_owner_accepts_a_commit_and_a_refusal_keeps_the_reason(site, server):
    _, token = slowed(server, "ours")
    path = f"/projects/ours/commits/{sha_of(210)}"

    def accept(token, reason):
        return site.post(f"{path}/accept", data={"reason": reason}, headers=bearing(token))

    stranger = server.token("stranger", "publish", projects=["acme"])
    offered = [
        "Accept the level" in site.get(path, headers=bearing(t)).text for t in (token, stranger)
    ]
    assert offered == [True, False]
    refused = accept(stranger, "It is safer")
    assert (refused.status_code, "You wrote: It is safer" in words(refused)) == (403, True)
    empty = accept(token, " ")
    assert (empty.status_code, "Reason cannot be empty" in words(empty)) == (422, True)
    for _ in ("click", "double click"):
        assert "The level is accepted" in words(accept(token, "It is safer"))
    wait_for_open(server, "ours", 0)
    steps = rows(site.get(path), "Lasting changes")
    assert [bool(re.search("by owner of ours.*It is safer", row)) for row in steps] == [True] * 2


def test_an_owner_changes_the_main_branch(site, server):
    path, owner = "/projects/moved/commits", bearing(slowed(server, "moved")[1])
    assert "Make it the main branch" not in words(site.get(path))
    assert "Make it the main branch" in words(site.get(path, headers=owner))
    assert site.post(path, data={"branch": "next"}).status_code == 401
    refused = site.post(path, data={"branch": "gone"}, headers=owner)
    assert (refused.status_code, "has no series on 'gone'" in words(refused)) == (422, True)
    done = site.post(path, data={"branch": "next"}, headers=owner)
    assert "The main branch is now next" in words(done)


@pytest.mark.browser
@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_the_pages_are_accessible(browser, site, server, node_folder, scheme, width):
    own = ("commits", f"commits/{sha_of(45)}", f"branches/{BRANCH}", "compare/v1.2...v9", "history")
    paths = [*(f"{ACME}/{each}" for each in own), series_of(server, at("scan", 0))]
    with browser.new_context(base_url=server.url) as context:
        context.request.post("/sign-in", form={"token": server.admin})
        assert_accessible(context.new_page(), paths, node_folder, scheme, width)
