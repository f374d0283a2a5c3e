"""What the pages of runs and comparisons say, to a client without JavaScript."""

import html
import re

import httpx2
import pytest

from bench.factories import entry, id_of, operation
from tests.runs.test_browsing import detailed
from tests.support.pages import ask, board_of, publish, retract, words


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
    assert "notice good" not in after.text and 'class="bar void"' in after.text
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
    assert "2× ahead" in words(get(html.unescape(swap)))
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
    reply = httpx2.post(f"{server.url}/runs/{id}/attest", data=sent)
    errors = re.findall(r'class="error"[^>]*>(.{15})', html.unescape(reply.text))
    assert errors == ["Details cannot ", "'1' is not a nu", "Link to your lo"]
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

    with httpx2.Client(base_url=server.url, follow_redirects=True) as sender:
        page = sender.get(f"/runs/{id}")
        send(sender, page)
        done = send(sender, page)
        assert notice in done.text
        assert stored() == 1
        assert notice not in get(done.url).text + get(f"/runs/{id}?{form}=1").text
        send(sender, done)
        assert stored() == 2


def test_a_refusal_names_no_argument_header_or_setting_of_the_api(server, get):
    [id] = publish(server, entry(of=operation("refused")))
    run, board = f"{server.url}/runs/{id}", board_of(server, id)
    for reply, said in (
        (get(f"{board}?after=x"), "shown This link leads to no page of the list."),
        (get(f"{board}?around={'0' * 12}"), "shown '000000000000' is no run of the group"),
        (get("/standings?group=x"), "shown No comparison group has the id 'x'"),
        (httpx2.post(f"{run}/hide", data={"reason": "Mine"}), "Nothing was saved"),
        (
            httpx2.post(f"{run}/report", data={"reason": "?"}),
            "a value that this page does not take",
        ),
        (httpx2.post(f"{run}/report", data={"detail": "x" * 5_000_000}), "larger than"),
    ):
        assert said in words(reply)
        assert not re.search(r"Authorization|KERNELGRAPH_|cursor|\$", words(reply))


def test_a_refused_reason_for_hiding_stays_in_its_form(server):
    [id] = publish(server, entry(of=operation("kept")))
    headers, run = {"authorization": f"Bearer {server.admin}"}, f"{server.url}/runs/{id}"
    httpx2.post(f"{run}/attest", data={"type": "REPRODUCED", "body": "Ok"}, headers=headers)
    shown = re.search(r'name="attestation" value="(.*?)"', httpx2.get(run, headers=headers).text)
    sent = {"attestation": shown[1], "reason": "x" * 4001}
    reply = httpx2.post(f"{run}/hide", data=sent, headers=headers)
    assert "Nothing was hidden. Reason must have 1 to 4,000 characters" in words(reply)
    assert f'value="{sent["reason"]}"' in reply.text
