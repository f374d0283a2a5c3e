"""Every mutation against every kind of viewer."""

import graphql
import pytest

from bench.factories import at_commit, bundle, entry, id_of, operation
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.graph.schema import print_schema
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.history import webhooks
from tests.support.api import ERRORS
from tests.support.source_code import sha256, with_text

VIEWERS = {
    "revoked": (list(Scope), []),
    "reader": ([Scope.READ], []),
    "author": ([Scope.ATTEST], []),
    "attester": ([Scope.ATTEST], []),
    "importer": ([Scope.PUBLISH], []),
    "lab": ([Scope.RERUN], []),
    "moderator": ([Scope.MODERATE], []),
    "owner": ([Scope.PUBLISH], ["team"]),
    "colleague": ([Scope.PUBLISH], ["team"]),
    "held reader": ([Scope.READ], ["team"]),
    "held lab": ([Scope.RERUN], ["team"]),
    "held moderator": ([Scope.MODERATE], ["team"]),
    "administrator": ([Scope.ADMIN, Scope.READ], []),
    "bare admin": ([Scope.ADMIN], []),
    "held admin": ([Scope.ADMIN, Scope.READ], ["team"]),
    "rival": ([Scope.PUBLISH], ["rival"]),
    "rival with every scope": (list(Scope), ["rival"]),
}
WITHOUT_A_TOKEN = {"anonymous", "revoked"}
OWNERS = {"moderator", "owner", "held moderator"}
ADMINS = {"administrator", "bare admin"}
# Each call is about the team's documents. Beside it are the viewers who may make it.
TABLE = {
    "runsPublish(bundle: $bundle)": {"importer", "owner", "colleague"},
    'rerunRecord(id: "RUN", bundle: $bundle)': {"lab", "held lab"},
    'importCreate(input: {gpu: "T4", project: "team", results: [RESULT]})': {
        "importer",
        "owner",
        "colleague",
    },
    'importRetract(id: "IMPORT", reason: "Why")': OWNERS,
    'importRetract(id: "OF_IMPORTER", reason: "Why")': {"moderator", "importer", "held moderator"},
    'importReinstate(id: "UNDONE_BY_OWNER", reason: "Why")': {"moderator", "owner"},
    'importReinstate(id: "UNDONE_BY_MODERATOR", reason: "Why")': {"moderator"},
    'runRetract(id: "RUN", reason: "Why")': OWNERS,
    'runSupersede(id: "RUN", by: "OTHER", reason: "Why")': OWNERS,
    'runReinstate(id: "BY_OWNER", reason: "Why")': {"moderator", "owner"},
    'runReinstate(id: "BY_MODERATOR", reason: "Why")': {"moderator"},
    'projectRename(slug: "team", name: "New")': {*OWNERS, "colleague"},
    'levelAccept(project: "team", commit: "main", reason: "NEW")': {*OWNERS, "colleague"},
    'benchmarkRename(project: "team", from: "rmsnorm", to: "NEW")': {*OWNERS, "colleague"},
    'projectSetMainBranch(slug: "team", branch: "main")': {*OWNERS, "colleague"},
    'sourceTextRemove(digest: "TEXT", reason: "Why")': {*OWNERS, "colleague"},
    'operationAliasRemove(id: "rmsnorm", alias: "norm")': {"moderator"},
    'attestationCreate(input: {run: "RUN", type: REPRODUCED, body: "Yes"})': {
        "author",
        "attester",
        "rival with every scope",
    },
    'attestationHide(id: "ATTESTATION", reason: "Why")': {"author", "moderator"},
    'reportCreate(input: {run: "RUN", reason: OTHER, detail: "Odd"})': {*VIEWERS, "anonymous"},
    'reportClose(id: "REPORT", state: RESOLVED)': {"moderator"},
    'tokenCreate(input: {name: "NEW", scopes: [READ], projects: ["team"]})': {
        "administrator",
        "held admin",
    },
    'tokenCreate(input: {scopes: [READ], name: "NEW"})': {"administrator"},
    'tokenRevoke(name: "TOKEN")': {*ADMINS, "held admin"},
    'webhookCreate(input: {name: "NEW", url: "https://hooks.example/a"})': ADMINS,
    'webhookResume(name: "WEBHOOK")': ADMINS,
    'webhookRemove(name: "WEBHOOK")': ADMINS,
}
# These must not learn that the subject exists.
NOT_TOLD = {('tokenRevoke(name: "TOKEN")', "rival with every scope")}


async def stocked(api, token_of, round, imports):
    """New documents, so that what one viewer has done does not get in the next one's way."""
    names = ("RUN", "OTHER", "BY_OWNER", "BY_MODERATOR")
    made = {name: entry(10 * round + n, project="team") for n, name in enumerate(names, 1)}
    ids = {name: id_of(each) for name, each in made.items()}
    await api.send(bundle(*made.values()), token=token_of["owner"])
    await api.send({"operations": [{**operation(), "metadata": {"name": f"norm{round}"}}]})
    await api.retract(ids["BY_OWNER"], token_of["owner"])
    await api.retract(ids["BY_MODERATOR"])
    text = f"# Round {round}"
    await api.send(with_text(text, name="coded", project="team"), token=token_of["owner"])
    attested = await api.attest(ids["RUN"], author="author")
    report = f'reportCreate(input: {{run: "{ids["RUN"]}", reason: OTHER, detail: "Odd"}})'
    reported = await api(f"mutation {{ {report} {{ report {{ id }} }} }}", token_of["reader"])
    more = {"ATTESTATION": attested["attestation"]["id"], "REPORT": reported["report"]["id"]}
    more |= {"NEW": f"new{round}", "TOKEN": f"token{round}", "WEBHOOK": f"hook{round}"}
    await api.held("team", more["TOKEN"])
    await webhooks.add(api.service.store, webhooks.Draft("https://hooks.example", more["WEBHOOK"]))
    senders = dict.fromkeys(("IMPORT", "UNDONE_BY_OWNER", "UNDONE_BY_MODERATOR"), "owner")
    for name, sender in (senders | {"OF_IMPORTER": "importer"}).items() if imports else ():
        results = [{"name": f"{name} {round}", "value": 1, "unit": "us"}]
        sent = await api.imports("id", token_of[sender], gpu="T4", project="team", results=results)
        more[name] = sent["import"]["id"]
        if undoer := name.partition("UNDONE_BY_")[2].lower():
            undoing = f'importRetract(id: "{more[name]}", reason: "Why")'
            assert await api.mutate(undoing, token_of[undoer]) == []
    return ids | more | {"norm": f"norm{round}", "TEXT": sha256(text)}


def test_the_table_has_every_mutation():
    mutations = graphql.build_schema(print_schema()).mutation_type.fields
    assert {call.partition("(")[0] for call in TABLE} == set(mutations)


@pytest.mark.parametrize("call", TABLE, ids=lambda call: call.partition(",")[0])
async def test_only_those_who_may_can_and_a_refusal_writes_nothing(api, database, call):
    token_of = {name: await api.token(name, *rights) for name, rights in VIEWERS.items()}
    await tokens.revoke(api.service.store, "revoked")
    await api.publish(entry(name="first"), at_commit(1, 5, project="team"))
    stock = None
    for round, viewer in enumerate([*VIEWERS, "anonymous"]):
        stock = stock or await stocked(api, token_of, round, call.startswith("importRe"))
        text, variables = (
            call.replace("RESULT", f'{{name: "a", value: {round + 1}, unit: "us"}}'),
            {},
        )
        for name, id in stock.items():
            text = text.replace(f'"{name}"', f'"{id}"')
        if "$bundle" in call:
            variables = {"bundle": entry(1000 + round, project="team")}
        query = f"mutation{'($bundle: JSON!)' if variables else ''} {{ {text} {{ {ERRORS} }} }}"
        events = database.events.count_documents({})
        errors = (await api(query, token_of.get(viewer), **variables))["userErrors"]
        refusal = "UNAUTHENTICATED" if viewer in WITHOUT_A_TOKEN else "FORBIDDEN"
        refusal = "NOT_FOUND" if (call, viewer) in NOT_TOLD else refusal
        may = viewer in TABLE[call]
        assert {error["code"] for error in errors} == (set() if may else {refusal}), viewer
        assert (database.events.count_documents({}) > events) == may, viewer
        stock = None if may else stock


@pytest.mark.parametrize(
    ("field", "allowed"),
    [("tokens", {*ADMINS, "held admin", "rival with every scope"}), ("webhooks", ADMINS)],
)
async def test_only_admins_may_list(api, field, allowed):
    token_of = {name: await api.token(name, *rights) for name, rights in VIEWERS.items()}
    await tokens.revoke(api.service.store, "revoked")
    for viewer in [*VIEWERS, "anonymous"]:
        answer = await api.answer(f"{{ {field} {{ name }} }}", token_of.get(viewer))
        refusal = "UNAUTHENTICATED" if viewer in WITHOUT_A_TOKEN else "FORBIDDEN"
        codes = [error["extensions"]["code"] for error in answer.get("errors", ())]
        assert codes == ([] if viewer in allowed else [refusal]), viewer
