"""Every mutation against every kind of viewer."""

import graphql
import pytest

from bench.factories import at_commit, bundle, entry, id_of, operation
from kernelgraph.catalog.access.viewers import Scope, Viewer
from kernelgraph.graph.schema import print_schema
from kernelgraph.resolvers.access import tokens
from kernelgraph.resolvers.history import webhooks
from tests.support import accounts
from tests.support.api import ERRORS
from tests.support.source_code import sha256, with_text

TOKENS = {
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
# Each of these people has joined this project. The last one is a moderator by an OpenID issuer.
JOINED = {
    "member": "team",
    "second member": "team",
    "removed member": "team",
    "suspended person": "team",
    "rival's member": "rival",
    "suspended project's member": "banned",
    "moderating member": "rival",
}
MADE_BY = {f"{maker}'s token": maker for maker in ("member", "removed member", "suspended person")}
BEHIND_CLOSED_SIGN_UP = "person where sign-up is closed"
VIEWERS = [*TOKENS, BEHIND_CLOSED_SIGN_UP, "stranger", *JOINED, *MADE_BY, "anonymous"]

WITHOUT_A_TOKEN = {"anonymous", "revoked", "removed member's token"}
SUSPENDED = {"suspended person", "suspended person's token"}
SIGNED_UP = {"stranger", *JOINED} - SUSPENDED
MODERATORS = {"moderator", "moderating member"}
MEMBERS = {"member", "second member"}
# Members have the rights of a token that is held to the team, so none over what `owner` sent.
COLLEAGUES = {"colleague", *MEMBERS, "member's token"}
OWNERS = {*MODERATORS, "owner", "held moderator"}
THE_MEMBER = {"member", "member's token"}
ADMINS = {"administrator", "bare admin"}
# These manage the tokens of another project.
OTHER_ADMINS = {
    "rival with every scope",
    *(name for name, slug in JOINED.items() if slug != "team"),
}
# Each call is about the team's documents. Beside it are the viewers who may make it.
TABLE = {
    "runsPublish(bundle: $bundle)": {"importer", "owner", *COLLEAGUES},
    'rerunRecord(id: "RUN", bundle: $bundle)': {"lab", "held lab"},
    'importCreate(input: {gpu: "T4", project: "team", results: [RESULT]})': {
        "importer",
        "owner",
        *COLLEAGUES,
    },
    'importCreate(input: {project: "banned", gpu: "T4", results: [RESULT]})': {"importer"},
    'importRetract(id: "IMPORT", reason: "Why")': OWNERS,
    'importRetract(id: "OF_IMPORTER", reason: "Why")': {*MODERATORS, "importer", "held moderator"},
    'importRetract(id: "SENT_BY_MEMBER", reason: "Why")': {
        *MODERATORS,
        *THE_MEMBER,
        "held moderator",
    },
    'importReinstate(id: "UNDONE_BY_OWNER", reason: "Why")': {*MODERATORS, "owner"},
    'importReinstate(id: "UNDONE_BY_MODERATOR", reason: "Why")': MODERATORS,
    'runRetract(id: "RUN", reason: "Why")': OWNERS,
    'runRetract(id: "OF_MEMBER", reason: "Why")': {*MODERATORS, *THE_MEMBER, "held moderator"},
    'runRetract(id: "OF_REMOVED", reason: "Why")': {*MODERATORS, "held moderator"},
    'runSupersede(id: "RUN", by: "OTHER", reason: "Why")': OWNERS,
    'runReinstate(id: "BY_OWNER", reason: "Why")': {*MODERATORS, "owner"},
    'runReinstate(id: "BY_MODERATOR", reason: "Why")': MODERATORS,
    'projectRename(slug: "team", name: "New")': OWNERS | COLLEAGUES,
    'levelAccept(project: "team", commit: "main", reason: "NEW")': OWNERS | COLLEAGUES,
    'benchmarkRename(project: "team", from: "rmsnorm", to: "NEW")': OWNERS | COLLEAGUES,
    'projectSetMainBranch(slug: "team", branch: "main")': OWNERS | COLLEAGUES,
    'sourceTextRemove(digest: "TEXT", reason: "Why")': OWNERS | COLLEAGUES,
    'operationAliasRemove(id: "rmsnorm", alias: "norm")': MODERATORS,
    'attestationCreate(input: {run: "RUN", type: REPRODUCED, body: "Yes"})': {
        "author",
        "attester",
        "rival with every scope",
        "member's token",
        *SIGNED_UP,
    },
    'attestationHide(id: "ATTESTATION", reason: "Why")': {"author", *MODERATORS},
    'attestationHide(id: "SAID_BY_MEMBER", reason: "Why")': THE_MEMBER | MODERATORS,
    'reportCreate(input: {run: "RUN", reason: OTHER, detail: "Odd"})': set(VIEWERS),
    'reportClose(id: "REPORT", state: RESOLVED)': MODERATORS,
    # Signing up never grants `read`, so a member cannot hand it on.
    'tokenCreate(input: {name: "NEW", scopes: [READ], projects: ["team"]})': {
        "administrator",
        "held admin",
    },
    'tokenCreate(input: {scopes: [READ], name: "NEW"})': {"administrator"},
    'tokenCreate(input: {scopes: [PUBLISH], name: "NEW", projects: ["team"]})': MEMBERS,
    'tokenCreate(input: {scopes: [ADMIN], name: "NEW", projects: ["team"]})': {
        *ADMINS,
        "held admin",
    },
    'tokenCreate(input: {scopes: [PUBLISH, MODERATE], name: "NEW", projects: ["team"]})': set(),
    'tokenCreate(input: {projects: ["team", "rival"], scopes: [PUBLISH], name: "NEW"})': set(),
    'tokenCreate(input: {projects: null, scopes: [PUBLISH], name: "NEW"})': set(),
    'tokenRevoke(name: "TOKEN")': {*ADMINS, "held admin", *MEMBERS},
    'webhookCreate(input: {name: "NEW", url: "https://hooks.example/a"})': ADMINS,
    'webhookResume(name: "WEBHOOK")': ADMINS,
    'webhookRemove(name: "WEBHOOK")': ADMINS,
    'projectCreate(slug: "NEW", name: "NEW")': SIGNED_UP | MODERATORS,
    'invitationCreate(project: "team")': MEMBERS | MODERATORS,
    'invitationAccept(secret: "INVITATION")': {*SIGNED_UP, BEHIND_CLOSED_SIGN_UP},
    'memberRemove(project: "team", member: "PERSON")': MEMBERS | MODERATORS,
    'projectSuspend(slug: "team", reason: "Why")': MODERATORS,
    'projectReinstate(slug: "banned", reason: "Why")': MODERATORS,
    'personSuspend(id: "PERSON", reason: "Why")': MODERATORS,
    'personReinstate(id: "SUSPENDED", reason: "Why")': MODERATORS,
    'contestCreate(input: {slug: "NEW", title: "Cup", groups: ["GROUP"], closesAt: "LATER"})': (
        MODERATORS
    ),
    'contestUpdate(slug: "cup", title: "NEW")': MODERATORS,
}
# These must not learn that the subject exists.
NOT_TOLD = {('tokenRevoke(name: "TOKEN")', viewer) for viewer in OTHER_ADMINS}
# A moderator takes these back at once, since they would change what the next viewer may do.
OPPOSITES = {
    "projectSuspend": "projectReinstate",
    "projectReinstate": "projectSuspend",
    "personReinstate": "personSuspend",
}
OF_REMOVED = entry(7, "left behind", project="team")


@pytest.fixture
async def site(store):
    """A server where anyone may sign up."""
    async with accounts.open_to_all(store) as opened:
        yield opened


@pytest.fixture
async def token_of(site):
    """Each viewer's token or sign-in."""
    api = site
    found = {name: await api.token(name, *rights) for name, rights in TOKENS.items()}
    await tokens.revoke(api.service.store, "revoked")
    others = (entry(6, slug, project=slug) for slug in ("rival", "banned", "spare"))
    await api.publish(entry(name="first"), at_commit(1, 5, project="team"), *others)
    by_issuer = {"moderating member": Viewer.of_subject("7", "Mo", (Scope.MODERATE,), None)}
    for name in (BEHIND_CLOSED_SIGN_UP, "stranger", *JOINED):
        found[name] = await accounts.signed_in(api, name, by_issuer.get(name))
    for name, slug in JOINED.items():
        joining = f'invitationAccept(secret: "{await accounts.invitation(api, slug)}")'
        assert await api.mutate(joining, found[name]) == []
    for name, maker in MADE_BY.items():
        scopes = "PUBLISH, ATTEST"
        found[name] = await accounts.token_of(api, found[maker], name, "team", scopes=scopes)
    assert (await api.send(OF_REMOVED, token=found["removed member"]))["created"] == 1
    removed = await accounts.person_id(api, found["removed member"])
    suspended = await accounts.person_id(api, found["suspended person"])
    for call in (
        f'memberRemove(project: "team", member: "{removed}")',
        f'personSuspend(id: "{suspended}", reason: "Why")',
        'projectSuspend(slug: "banned", reason: "Why")',
    ):
        assert await api.mutate(call) == []
    return found | {"anonymous": None}


async def server_of(viewer, site, closed):
    """Both servers have one database."""
    api = closed if viewer == BEHIND_CLOSED_SIGN_UP else site
    await api.service.follower.catch_up()
    return api


async def stocked(api, token_of, round, call):
    """New documents, so that what one viewer has done does not get in the next one's way."""
    stock = {"NEW": f"new{round}", "LATER": accounts.in_hours(1)}
    for names, make in STOCK.items():
        if any(f'"{name}"' in call for name in names.split()):
            stock |= await make(api, token_of, round)
    return stock


async def new_runs(api, token_of, round):
    names = ("RUN", "OTHER", "BY_OWNER", "BY_MODERATOR", "OF_MEMBER")
    made = {name: entry(10 * round + n, project="team") for n, name in enumerate(names, 1)}
    ids = {name: id_of(each) for name, each in made.items()}
    await api.send(made.pop("OF_MEMBER"), token=token_of["member's token"])
    await api.send(bundle(*made.values()), token=token_of["owner"])
    await api.retract(ids["BY_OWNER"], token_of["owner"])
    await api.retract(ids["BY_MODERATOR"])
    return ids


async def new_reviews(api, token_of, round):
    [run] = await api.publish(entry(round + 1, project="team"))
    attest = f'attestationCreate(input: {{run: "{run}", type: REPRODUCED, body: "Yes"}})'
    report = f'reportCreate(input: {{run: "{run}", reason: OTHER, detail: "Odd"}})'
    calls = {
        "ATTESTATION": (attest, "attestation", "author"),
        "SAID_BY_MEMBER": (attest, "attestation", "member"),
        "REPORT": (report, "report", "reader"),
    }
    return {
        name: (await api(f"mutation {{ {call} {{ {noun} {{ id }} }} }}", token_of[by]))[noun]["id"]
        for name, (call, noun, by) in calls.items()
    }


async def new_imports(api, token_of, round):
    senders = dict.fromkeys(("IMPORT", "UNDONE_BY_OWNER", "UNDONE_BY_MODERATOR"), "owner")
    ids = {}
    for name, sender in (senders | {"OF_IMPORTER": "importer", "SENT_BY_MEMBER": "member"}).items():
        results = [{"name": f"{name} {round}", "value": 1, "unit": "us"}]
        sent = await api.imports("id", token_of[sender], gpu="T4", project="team", results=results)
        ids[name] = sent["import"]["id"]
        if undoer := name.partition("UNDONE_BY_")[2].lower():
            undoing = f'importRetract(id: "{ids[name]}", reason: "Why")'
            assert await api.mutate(undoing, token_of[undoer]) == []
    return ids


async def new_names(api, token_of, round):
    text, token, hook = f"# Round {round}", f"token{round}", f"hook{round}"
    await api.send({"operations": [{**operation(), "metadata": {"name": f"norm{round}"}}]})
    await api.send(with_text(text, name="coded", project="team"), token=token_of["owner"])
    await api.held("team", token)
    await webhooks.add(api.service.store, webhooks.Draft("https://hooks.example", hook))
    return {"norm": f"norm{round}", "TEXT": sha256(text), "TOKEN": token, "WEBHOOK": hook}


async def new_people(api, token_of, round):
    person = await accounts.member(api, f"newcomer{round}", "team")
    return {
        "PERSON": await accounts.person_id(api, person),
        "SUSPENDED": await accounts.person_id(api, token_of["suspended person"]),
        "INVITATION": await accounts.invitation(api, "spare"),
    }


async def left_behind(api, *_):
    await api.reinstate(id_of(OF_REMOVED))
    return {"OF_REMOVED": id_of(OF_REMOVED)}


async def the_contest(api, _, round):
    group = (await api.group(id_of(OF_REMOVED), "id"))["id"]
    if round == 0:
        assert (await accounts.try_contest(api, groups=[group]))["userErrors"] == []
    return {"GROUP": group}


STOCK = {
    "RUN OTHER BY_OWNER BY_MODERATOR OF_MEMBER": new_runs,
    "ATTESTATION SAID_BY_MEMBER REPORT": new_reviews,
    "IMPORT UNDONE_BY_OWNER UNDONE_BY_MODERATOR OF_IMPORTER SENT_BY_MEMBER": new_imports,
    "norm TEXT TOKEN WEBHOOK": new_names,
    "PERSON SUSPENDED INVITATION": new_people,
    "OF_REMOVED": left_behind,
    "GROUP cup": the_contest,
}


def test_the_table_has_every_mutation():
    mutations = graphql.build_schema(print_schema()).mutation_type.fields
    assert {call.partition("(")[0] for call in TABLE} == set(mutations)


@pytest.mark.parametrize("call", TABLE, ids=lambda call: call.partition(",")[0])
async def test_only_those_who_may_can_and_a_refusal_writes_nothing(
    api, site, token_of, database, call
):
    stock, (mutation, _, _) = None, call.partition("(")
    for round, viewer in enumerate(VIEWERS):
        stock = stock or await stocked(site, token_of, round, call)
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
        server = await server_of(viewer, site, closed=api)
        errors = (await server(query, token_of[viewer], **variables))["userErrors"]
        refusal = "UNAUTHENTICATED" if viewer in WITHOUT_A_TOKEN else "FORBIDDEN"
        refusal = "NOT_FOUND" if (call, viewer) in NOT_TOLD else refusal
        may = viewer in TABLE[call]
        assert {error["code"] for error in errors} == (set() if may else {refusal}), viewer
        assert (database.events.count_documents({}) > events) == may, viewer
        if may and mutation in OPPOSITES:
            assert await site.mutate(text.replace(mutation, OPPOSITES[mutation])) == []
        stock = None if may else stock


LISTS = {
    "tokens { name }": {*ADMINS, "held admin", *MEMBERS, *OTHER_ADMINS},
    "webhooks { name }": ADMINS,
    "people { nodes { name } }": MODERATORS,
}


@pytest.mark.parametrize("field", LISTS, ids=lambda field: field.split()[0])
async def test_only_those_who_manage_them_may_list(api, site, token_of, field):
    for viewer in VIEWERS:
        server = await server_of(viewer, site, closed=api)
        answer = await server.answer(f"{{ {field} }}", token_of[viewer])
        refusal = "UNAUTHENTICATED" if viewer in WITHOUT_A_TOKEN else "FORBIDDEN"
        codes = [error["extensions"]["code"] for error in answer.get("errors", ())]
        assert codes == ([] if viewer in LISTS[field] else [refusal]), viewer
