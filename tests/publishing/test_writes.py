import pytest

from bench.factories import bundle, entry, id_of
from kernelgraph.catalog.access.viewers import Scope
from tests.support.api import ERRORS, faults

REPORT = f"""mutation($run: ID!) {{
  reportCreate(input: {{run: $run, reason: OTHER, detail: "Odd", contact: "secret"}}) {{
    report {{ id state }} {ERRORS} }} }}"""
HIDE = f'mutation($id: ID!) {{ attestationHide(id: $id, reason: "Spam") {{ {ERRORS} }} }}'
TALLY = "attestations { totalCount } attestationSummary { reproduced couldNotReproduce }"


async def test_publishing_again_changes_nothing(api, database):
    assert await api.send(entry()) == {"created": 1, "unchanged": 0, "userErrors": []}
    events = database.events.count_documents({})
    assert await api.send(entry()) == {"created": 0, "unchanged": 1, "userErrors": []}
    assert database.events.count_documents({}) == events


async def test_one_bad_document_refuses_the_whole_bundle(api, database):
    payload = await api.send(bundle(entry(1), entry(2, status="fine")))
    assert faults(payload) == [("INVALID", ["bundle", "runs", "1", "run", "spec", "status"])]
    assert database.runs.count_documents({}) == database.workloads.count_documents({}) == 0


async def test_a_run_whose_protocol_is_unknown_is_refused_by_digest(api, database):
    made = entry()
    run = made["runs"][0]["run"]
    payload = await api.send({**made, "runs": [run]})
    assert run["spec"]["protocolDigest"] in payload["userErrors"][0]["message"]
    assert database.workloads.count_documents({}) == 0


async def test_a_dry_run_gives_the_ranks_and_stores_nothing(api):
    [stored] = await api.publish(entry(20))
    fields = "runs { rank implementation { name } comparisonGroup { rankedCount } }"
    payload = await api.send(bundle(entry(10, "a"), entry(30, "b"), entry(5, size=2)), fields, True)
    assert [(r["rank"], r["comparisonGroup"]["rankedCount"]) for r in payload["runs"]] == [
        (1, 3),
        (3, 3),
        (1, 1),
    ]
    assert payload["runs"][0]["implementation"] == {"name": "a"}
    assert await api.board(stored) == [(1, stored)]


async def test_retracting_the_leader_promotes_the_runner_up_for_good(api, database):
    cheat = entry(1, "cheat")
    leader, second = await api.publish(cheat, entry(10))
    assert await api.ranks([leader, second]) == [1, 2]
    assert await api.retract(leader) == []
    await api.publish(cheat)
    assert await api.ranks([leader, second]) == [None, 1]
    assert await api.run(leader, "retraction { reason } ineligibleReasons") == {
        "retraction": {"reason": "It cheated"},
        "ineligibleReasons": ["RETRACTED"],
    }
    assert database.events.find_one({"type": "run_retracted"})["actor"] == "token:admin"
    assert faults(await api.retract(leader)) == [("CONFLICT", ["id"])]
    assert faults(await api.retract("0" * 12)) == [("NOT_FOUND", ["id"])]


async def test_a_run_cannot_supersede_itself_directly_or_in_a_cycle(api):
    a, b, c = await api.publish(entry(1), entry(2), entry(3))
    assert faults(await api.supersede(a, a[7:21])) == [("INVALID", ["by"])]
    assert await api.supersede(a, b) == await api.supersede(b, c) == []
    assert faults(await api.supersede(c, a)) == [("CONFLICT", ["by"])]
    assert await api.ranks([a, b, c]) == [None, None, 1]
    [d] = await api.publish(entry(4))
    await api.retract(d)
    assert faults(await api.supersede(c, d)) == [("CONFLICT", ["by"])]
    assert await api.run(a, "supersession { by { id } }") == {"supersession": {"by": {"id": b}}}


async def test_reruns_raise_the_evidence_and_retracting_one_lowers_it(api):
    [id] = await api.publish(entry(1000))

    async def level_after(made, holder):
        return (await api.rerun(id, made, holder))["run"]["evidenceLevel"]

    assert await level_after(entry(1101), "lab") == "REPORTED"
    assert await level_after(entry(1000, "another kernel"), "lab") == "REPORTED"
    assert await level_after(entry(1100), "lab") == "VERIFIED"
    assert await level_after(entry(1050), "lab") == "VERIFIED"
    assert faults(await api.rerun(id, entry(1050), "other lab")) == [("CONFLICT", ["bundle"])]
    assert await level_after(entry(990), "other lab") == "REPLICATED"
    await api.retract(id_of(entry(990)))
    found = await api.run(id, "evidenceLevel reruns { id }")
    assert (found["evidenceLevel"], len(found["reruns"])) == ("VERIFIED", 5)
    assert faults(await api.rerun(id, entry(1000))) == [("INVALID", ["bundle"])]


async def test_an_attestation_has_its_holder_as_author_and_changes_no_evidence(api):
    [id] = await api.publish(entry(10_000))
    made = (await api.attest(id, observed="14,9 µs", author="ada-lab"))["attestation"]
    assert (made["author"], made["observed"]) == ("ada-lab", {"display": "14.9 µs"})
    assert made["deviation"] == pytest.approx(0.49)
    assert await api.run(id, "rank evidenceLevel") == {"rank": 1, "evidenceLevel": "REPORTED"}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("body", "  "),
        ("body", "x" * 4001),
        ("evidenceUrl", "http://example.com"),
        ("evidenceUrl", "javascript:alert(1)"),
        ("observed", "14.9"),
        ("observed", "3 TFLOPS"),
    ],
)
async def test_a_bad_attestation_names_its_field(api, database, name, value):
    [id] = await api.publish(entry())
    assert faults(await api.attest(id, **{name: value})) == [("INVALID", ["input", name])]
    assert database.attestations.count_documents({}) == 0


async def test_an_idempotency_key_gives_its_authors_first_attestation_back(api):
    [id] = await api.publish(entry())
    first = await api.attest(id, idempotencyKey="k")
    assert await api.attest(id, idempotencyKey="k", body="Changed") == first
    assert await api.attest(id, idempotencyKey="k", author="another") != first


async def test_the_summary_counts_authors_by_their_latest_visible_verdict(api, database):
    [id] = await api.publish(entry())
    await api.attest(id)
    await api.attest(id)
    latest = (await api.attest(id, "COULD_NOT_REPRODUCE"))["attestation"]["id"]
    assert (await api.run(id, TALLY))["attestationSummary"] == {
        "reproduced": 0,
        "couldNotReproduce": 1,
    }
    stranger = await api.token("stranger", [Scope.ATTEST])
    assert faults(await api(HIDE, stranger, id=latest)) == [("FORBIDDEN", None)]
    assert faults(await api(HIDE, await api.token("reader"), id=latest)) == []
    assert await api.run(id, TALLY) == {
        "attestations": {"totalCount": 2},
        "attestationSummary": {"reproduced": 1, "couldNotReproduce": 0},
    }
    assert await api("query($id: ID!) { node(id: $id) { id } }", id=latest) is None
    assert database.events.count_documents({"subject": latest}) == 2


async def test_anyone_files_a_report_and_only_moderators_read_it(api):
    [run] = await api.publish(entry())
    id = (await api(REPORT, run=run))["report"]["id"]
    node = "query($id: ID!) { node(id: $id) { ... on Report { contact } } }"
    for token in (None, await api.token("reader", [Scope.ATTEST, Scope.PUBLISH])):
        assert await api(node, token, id=id) is None
        assert (await api.answer("{ reports { totalCount } }", token))["data"] == {"reports": None}
    moderator = await api.token()
    assert await api(node, moderator, id=id) == {"contact": "secret"}
    close = f"""mutation($id: ID!, $state: ReportState!) {{
      reportClose(id: $id, state: $state, note: "Fine") {{ report {{ note }} {ERRORS} }} }}"""
    assert faults(await api(close, moderator, id=id, state="OPEN")) == [("INVALID", ["state"])]
    assert (await api(close, moderator, id=id, state="DISMISSED"))["report"] == {"note": "Fine"}
    assert faults(await api(close, moderator, id=id, state="RESOLVED")) == [("CONFLICT", ["id"])]
    assert await api("{ reports(state: OPEN) { totalCount } }", moderator) == {"totalCount": 0}


async def test_anonymous_reports_are_capped(api):
    [run] = await api.publish(entry())
    codes = [faults(await api(REPORT, run=run)) for _ in range(21)]
    assert codes == [[]] * 20 + [[("RATE_LIMITED", None)]]
    assert faults(await api(REPORT, await api.token(), run=run)) == []
