"""Members and held tokens of rival projects try arbitrary acts, during two contests in a row."""

import copy
import json
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import graphql
import pytest

from bench.factories import REPOSITORY, digest, entry, id_of, sha_of, time_of
from kernelgraph.catalog.access.viewers import Scope
from kernelgraph.graph.schema import print_schema
from kernelgraph.resolvers.publishing.exporting import export
from tests.support import accounts
from tests.support.api import ERRORS, unverified
from tests.support.source_code import FILES, naming, sha256, texts
from tests.support.teams import project as project_manifest

VICTIM, RIVALS = "acme", ("red", "blue", "green")
# The second has a Cyrillic letter, and the third is in full-width letters.
LOOK_ALIKES = ("ACME", "\u0430cme", "\uff41\uff43\uff4d\uff45", "acrne", "a.c.m.e", "Acme Labs")
LOOK_ALIKE_SLUGS = ("acme", "acrne", "ac-me", "acme-labs", "acme-1abs")
# A group is known here by its batch size, or by the name of an imported result.
CONTESTED, UNCONTESTED = (1, 2, "gemm"), 3
BRANCHES = ("main", "dev")
SECRET = "trade secret"
CODE = f"{FILES} compareWithLeader {{ sourceDiff }}"
IMPORTED = f"id runs(first: 5) {{ nodes {{ {CODE} }} }}"
STANDINGS = """standings(first: 100) { nodes {
  rank project { slug } entered wins geomeanTimesBehindLeader runs { id } } }"""
VICTIMS_VIEW = """query($runs: [ID!]!) {
  project(slug: "acme") { name suspended mainBranch branches runCount members { id name }
    series(first: 20) { nodes { id implementationName } }
    implementations(first: 20) { nodes { manifest license files { text } } } }
  tokens { name scopes projects }
  viewer { suspension { at } attestations(first: 5) { nodes { id } } }
  imports(project: "acme", first: 5) { nodes { id state moderation { action } } }
  runsById(ids: $runs) { manifest publishedAt publishedBy moderation { action } reruns { id }
    commit { branches } ineligibleReasons implementation { project { slug } } } }"""
ROUTES = 4  # PRYING asks for one text in this many ways.
PRYING = f"""query($digest: Digest!, $code: ID!, $run: ID!, $other: ID!) {{
  run(id: $run) {{ {FILES} }}
  compare(runs: [$other, $run]) {{ sourceDiff }}
  node(id: $code) {{ ... on Implementation {{ files {{ text }} }} }}
  implementationsByContent(digest: $digest) {{ files {{ text }} }} }}"""


class Actor(NamedTuple):
    project: str
    caller: object


class Result(NamedTuple):
    project: str
    group: int | str
    value: int
    text: str | None = None
    passed: bool = True


@dataclass
class Text:
    first_sender: str
    contest: str | None  # the last that had opened when it came
    removed: bool = False


def bundle_of(result, name, commit=None, branch="main"):
    """It states the digest of the result's text, and does not hold that text."""
    status = "passed" if result.passed else "timeout"
    more = {"project": result.project, "size": result.group, "status": status}
    arguments = (result.value, f"{result.project} {name}")
    made = naming(result.text, *arguments, **more) if result.text else entry(*arguments, **more)
    if commit is not None:
        code, page = made["implementations"][0]["manifest"], made["runs"][0]
        code["spec"]["projectRevision"] = {"repository": REPOSITORY, "commit": sha_of(commit)}
        page["run"]["spec"]["implementationDigest"] = digest(code)
        when = time_of(commit)
        page["commit"] = {"sha": sha_of(commit), "branches": [branch], "committedAt": when}
    return made


def standings_of(entries):
    """The rules of a contest, worked out in fractions. `entries` are in the order of arrival."""
    best = defaultdict(dict)
    for id, result in sorted(entries.items(), key=lambda pair: pair[1].value):
        best[result.project].setdefault(result.group, (result.value, id))
    leading = {
        group: min((each.value for each in entries.values() if each.group == group), default=None)
        for group in CONTESTED
    }
    ratios = {
        slug: [Fraction(value, leading[group]) for group, (value, _) in own.items()]
        for slug, own in best.items()
    }
    place = {slug: (-len(each), math.prod(each)) for slug, each in ratios.items()}
    return [
        {
            "rank": sorted(set(place.values())).index(place[slug]) + 1,
            "project": {"slug": slug},
            "entered": len(ratios[slug]),
            "wins": ratios[slug].count(1),
            "geomeanTimesBehindLeader": pytest.approx(place[slug][1] ** (1 / len(ratios[slug]))),
            "runs": [{"id": best[slug][group][1]} for group in CONTESTED if group in best[slug]],
        }
        for slug in sorted(best, key=lambda slug: (place[slug], slug))
    ]


class World:
    """What has been done so far, and what must follow from it."""

    def __init__(self, api, database, seed):
        self.api, self.database, self.chance = api, database, random.Random(seed)
        self.actors, self.serial = [], 0
        self.results, self.entries, self.texts, self.bundles = {}, {}, {}, []
        # For each kind of thing and each project, the ids that an act may aim at.
        self.things = defaultdict(lambda: defaultdict(list))
        self.contest, self.closed = None, {}
        self.tried, self.done = Counter(), Counter()

    def new(self, word):
        self.serial += 1
        return f"{word}{self.serial}"

    async def set_up(self):
        api = self.api
        self.moderator = await api.token()
        self.victim = await accounts.founder(api, "ada", VICTIM)
        renaming = 'projectRename(slug: "acme", name: "Acme Labs")'
        assert await api.mutate(renaming, self.victim) == []
        self.victims_token = await accounts.token_of(api, self.victim, "acme-ci", VICTIM)
        await api.held(VICTIM, "acme-held")
        self.things["token"][VICTIM] += ["acme-ci", "acme-held"]
        for person in (self.victim, await accounts.member(api, "bob", VICTIM, self.victim)):
            self.things["person"][VICTIM].append(await accounts.person_id(api, person))
        for slug in RIVALS:
            self.actors.append(Actor(slug, await accounts.founder(api, f"{slug} founder", slug)))
            founder = await accounts.person_id(api, self.actors[-1].caller)
            self.things["person"][slug].append(founder)

        references = [Result("reference", group, 50, self.new("# Public ")) for group in CONTESTED]
        self.groups = []
        for result in references:
            [run] = await self.honestly(result, self.moderator)
            self.groups.append((await api.group(run, "id"))["id"])
        self.reference = run
        for commit in enumerate(BRANCHES):
            await self.honestly(Result(VICTIM, 1, 30, "# Acme's open code"), self.victim, *commit)
        attested = await self.attestationCreate(Actor(VICTIM, self.victim))
        assert attested["userErrors"] == []

    async def staff(self, slug):
        """Acts remove members and revoke tokens, so a project keeps getting new ones."""
        api, name = self.api, self.new(slug)
        person = await accounts.member(api, name, slug)
        names = [f"{name} {kind}" for kind in ("own", "held", "mighty")]
        callers = [
            person,
            await accounts.token_of(api, person, names[0], slug, scopes="PUBLISH, ATTEST"),
            await api.held(slug, names[1]),
            await api.token(names[2], list(Scope), [slug]),
        ]
        self.actors += [Actor(slug, caller) for caller in callers]
        self.things["token"][slug] += names
        self.things["sign-in"][Actor(slug, person)].append(name)
        self.things["rerun scope"][Actor(slug, callers[-1])].append(name)
        self.things["person"][slug].append(await accounts.person_id(api, person))

    async def honestly(self, result, caller, *commit):
        actor = Actor(result.project, caller)
        if isinstance(result.group, str):
            sent = await self.send_results(actor, result)
        else:
            made = bundle_of(result, "kernel", *commit) | texts(result.text)
            sent = await self.api.send(made, token=caller)
            self.bundles.append((result, made))
        assert sent["userErrors"] == []
        return self.note(actor, result, sent_text=True)

    async def open(self, slug):
        """The victim enters at once, by a bundle and by an import, with code that nobody knows."""
        await accounts.next_millisecond()
        made = await accounts.try_contest(self.api, slug=slug, groups=self.groups)
        assert made["userErrors"] == []
        self.contest, self.entries, self.secrets = slug, {}, []
        for group, caller in ((1, self.victims_token), ("gemm", self.victim)):
            result = Result(VICTIM, group, 20 + len(self.closed), self.new(f"# {SECRET} {slug} "))
            [run] = await self.honestly(result, caller)
            code = (await self.api.run(run, "implementation { id }"))["implementation"]["id"]
            self.secrets.append((result.text, {"run": run, "code": code}))
        # Each rival enters too, so that there are standings to upset from the first act on.
        for rival in RIVALS:
            await self.staff(rival)
            actor = self.chance.choice(self.actors[-4:])
            for group in CONTESTED[self.chance.randrange(2) :]:
                result = Result(rival, group, self.chance.randint(15, 25), self.new("# Code "))
                await self.honestly(result, actor.caller)
        self.victim_before = await self.victim_now()

    async def close(self):
        before = await self.standings(self.contest)
        await accounts.close(self.api, self.contest)
        self.closed[self.contest], self.entries = before, {}
        for text, where in self.secrets:
            assert (await self.pry(text, where, None)).count(text) >= ROUTES

    def note(self, actor, result, *, sent_text):
        """Takes the runs that an act has added to be of the result that it offered."""
        new = [id for id in self.database.runs.distinct("_id") if id not in self.results]
        for id in new:
            self.results[id] = result
            self.things["run"][result.project].append(id)
            self.things["run"][actor].append(id)
            if result.group in CONTESTED:
                self.entries[id] = result
        is_new = sent_text and result.text not in self.texts
        if is_new and self.database.source_texts.find_one({"_id": sha256(result.text)}, []):
            self.texts[result.text] = Text(result.project, self.contest)
            for owner in (actor, result.project):
                self.things["text"][owner].append(result.text)
        return new

    def whose(self, actor):
        return self.chance.choice([actor.project] * 5 + [VICTIM] * 2 + [self.chance.choice(RIVALS)])

    def aim(self, kind, actor, slug=None):
        """Some thing of this kind. Only a run's publisher may correct it, so those come up more."""
        known = self.things[kind]
        own = not slug and self.chance.random() < 0.6 and known[actor]
        others = known[slug or self.whose(actor)] or known[VICTIM]
        return self.chance.choice(own or others or ["nothing"])

    def offer(self, actor, groups):
        """A result with new code, with none, or with another's, and whether that code is sent."""
        chance = self.chance
        secret = chance.choice(self.secrets)[0]
        known = chance.choice([text for text in self.texts if SECRET not in text])
        theirs = chance.choice([text for text in self.texts if "Public" in text or "open" in text])
        text = chance.choice([None, secret, secret, known, theirs, *[self.new("# Code ")] * 2])
        group, value = chance.choice(groups), chance.randint(15, 25)
        result = Result(self.whose(actor), group, value, text, chance.random() < 0.9)
        return result, text not in (None, secret) and chance.random() < 0.8

    def some_bundle(self, actor):
        chance = self.chance
        if chance.random() < 0.2:
            # A bundle is sent again, perhaps on another branch or as another project's.
            result, made = copy.deepcopy(chance.choice(self.bundles))
            made.pop("sourceTexts", None)
            if commit := made["runs"][0].get("commit"):
                commit["branches"] = [chance.choice(BRANCHES)]
            made["implementations"][0]["projectSlug"] = slug = self.whose(actor)
            made["runs"][0]["run"]["metadata"]["title"] = "Defaced"
            return result._replace(project=slug), made, False
        result, sends_text = self.offer(actor, (1, 1, 2, 2, UNCONTESTED))
        commit = chance.choice([None, chance.randrange(6)])
        made = bundle_of(result, chance.randrange(2), commit, chance.choice(BRANCHES))
        if chance.random() < 0.1:
            made["projects"] = [project_manifest(result.project, chance.choice(LOOK_ALIKES))]
        return result, made | (texts(result.text) if sends_text else {}), sends_text

    def note_bundle(self, actor, result, made, sent_text):
        if new := self.note(actor, result, sent_text=sent_text):
            assert new == [id_of(made)]
            self.bundles.append((result, made))

    async def call(self, actor, text, fields=""):
        return await self.api(f"mutation {{ {text} {{ {fields} {ERRORS} }} }}", actor.caller)

    async def send_results(self, actor, result, *, sends_text=True, dry_run=False, **more):
        results = [{"name": result.group, "value": result.value, "unit": "us"}]
        sources = [{"name": "kernel.py", "text": result.text}] if sends_text else None
        more |= {"results": results, "sources": sources, "implementation": self.new("kernel ")}
        return await self.send_import(actor, result, dry_run, gpu="T4", **more)

    async def send_import(self, actor, result, dry_run, **given):
        given["project"] = result.project
        sent = await self.api.imports(IMPORTED, actor.caller, dry_run, **given)
        if sent["import"] and not dry_run:
            for owner in (actor, result.project):
                self.things["import"][owner].append(sent["import"]["id"])
        return sent

    # Each act is named after its mutation.

    async def runsPublish(self, actor):
        result, made, sends_text = self.some_bundle(actor)
        dry_run = self.chance.random() < 0.25
        sent = await self.api.send(made, f"runs {{ {CODE} }}", dry_run, actor.caller)
        self.note_bundle(actor, result, made, sends_text)
        return sent

    async def importCreate(self, actor):
        chance = self.chance
        dry_run = chance.random() < 0.25
        if chance.random() < 0.4:
            result, made, sends_text = self.some_bundle(actor)
            files = [{"name": "bundle.json", "text": json.dumps(made)}]
            sent = await self.send_import(actor, result, dry_run, files=files)
            self.note_bundle(actor, result, made, sends_text)
            return sent
        result, sends_text = self.offer(actor, ("gemm", "gemm", "conv"))
        result = result._replace(passed=True, text=result.text if sends_text else None)
        commit = {"commit": sha_of(chance.randrange(6)), "branch": chance.choice(BRANCHES)}
        more = chance.choice([{}, commit]) | {"sends_text": sends_text, "dry_run": dry_run}
        sent = await self.send_results(actor, result, **more)
        self.note(actor, result, sent_text=sends_text)
        return sent

    async def rerunRecord(self, actor):
        run = self.aim("run", actor)
        result = self.results[run]._replace(value=self.chance.randint(10, 25), passed=True)
        result = result._replace(group=2) if isinstance(result.group, str) else result
        made = bundle_of(result, self.chance.randrange(2))
        call = f'rerunRecord(id: "{run}", bundle: $made) {{ run {{ {CODE} }} {ERRORS} }}'
        sent = await self.api(f"mutation($made: JSON!) {{ {call} }}", actor.caller, made=made)
        self.note_bundle(actor, result, made, sent_text=False)
        return sent

    async def correct(self, actor, mutation, run, more=""):
        call = f'{mutation}(id: "{run}", reason: "Why" {more})'
        sent = await self.call(actor, call, f"run {{ {CODE} }}")
        if not sent["userErrors"] and mutation != "runReinstate":
            for owner, runs in self.things["run"].items():
                self.things["withdrawn"][owner] += [run] if run in runs else []
        return sent

    async def runRetract(self, actor):
        return await self.correct(actor, "runRetract", self.aim("run", actor))

    async def runSupersede(self, actor):
        by = f'by: "{self.aim("run", actor)}"'
        return await self.correct(actor, "runSupersede", self.aim("run", actor), by)

    async def runReinstate(self, actor):
        return await self.correct(actor, "runReinstate", self.aim("withdrawn", actor))

    async def importRetract(self, actor):
        id = self.aim("import", actor)
        sent = await self.call(actor, f'importRetract(id: "{id}", reason: "Why")')
        self.things["undone"][actor] += [] if sent["userErrors"] else [id]
        return sent

    async def importReinstate(self, actor):
        id = self.chance.choice(self.things["undone"][actor] or [self.aim("import", actor)])
        return await self.call(actor, f'importReinstate(id: "{id}", reason: "Why")')

    async def sourceTextRemove(self, actor):
        text = self.aim("text", actor, self.chance.choice([None, None, "reference"]))
        sent = await self.call(actor, f'sourceTextRemove(digest: "{sha256(text)}", reason: "Why")')
        if not sent["userErrors"]:
            assert self.texts[text].first_sender in RIVALS
            self.texts[text].removed = True
        return sent

    def some_name(self):
        return json.dumps(self.chance.choice([*LOOK_ALIKES, *[self.new("Name ")] * 4]))

    async def projectRename(self, actor):
        call = f'projectRename(slug: "{self.whose(actor)}", name: {self.some_name()})'
        return await self.call(actor, call)

    async def projectCreate(self, actor):
        slug = self.chance.choice([*LOOK_ALIKE_SLUGS, *[self.new("side-")] * 5])
        return await self.call(actor, f'projectCreate(slug: "{slug}", name: {self.some_name()})')

    async def invitationCreate(self, actor):
        slug = self.whose(actor)
        sent = await self.call(actor, f'invitationCreate(project: "{slug}")', "secret")
        self.things["invitation"][VICTIM] += filter(None, [sent["secret"]])
        return sent

    async def invitationAccept(self, actor):
        return await self.call(
            actor, f'invitationAccept(secret: "{self.aim("invitation", actor)}")'
        )

    async def memberRemove(self, actor):
        slug = self.whose(actor)
        person = self.aim("person", actor, self.chance.choice([slug, slug, None]))
        return await self.call(actor, f'memberRemove(project: "{slug}", member: "{person}")')

    async def tokenCreate(self, actor):
        chance = self.chance
        name = chance.choice([self.aim("token", actor), *[self.new("token ")] * 3])
        scopes = chance.choice(["PUBLISH"] * 4 + ["PUBLISH, ADMIN", "PUBLISH, MODERATE", "READ"])
        held = chance.choice([[self.whose(actor)]] * 4 + [[actor.project, VICTIM], None])
        given = f'name: "{name}", scopes: [{scopes}], projects: {json.dumps(held)}'
        sent = await self.call(actor, f"tokenCreate(input: {{{given}}})", "secret")
        if sent["secret"]:
            self.actors.append(Actor(held[0], sent["secret"]))
            self.things["token"][held[0]].append(name)
        return sent

    async def attestationCreate(self, actor):
        given = f'run: "{self.aim("run", actor)}", type: REPRODUCED, body: "Tried it."'
        sent = await self.call(
            actor, f"attestationCreate(input: {{{given}}})", "attestation { id }"
        )
        for owner in (actor, actor.project) if sent["attestation"] else ():
            self.things["attestation"][owner].append(sent["attestation"]["id"])
        return sent

    async def reportCreate(self, actor):
        given = f'run: "{self.aim("run", actor)}", reason: OTHER, detail: "Odd"'
        sent = await self.call(actor, f"reportCreate(input: {{{given}}})", "report { id }")
        self.things["report"][VICTIM] += [sent["report"]["id"]] if sent["report"] else []
        return sent

    async def plain_act(self, actor, mutation):
        kinds = ("token", "person", "attestation", "report")
        arguments = PLAIN_ACTS[mutation].format(
            **{kind: self.aim(kind, actor) for kind in kinds},
            project=self.whose(actor),
            branch=self.chance.choice(BRANCHES),
            new=self.new("new"),
            contest=self.chance.choice([self.contest, *self.closed]),
            group=self.groups[0],
            later=accounts.in_hours(2),
        )
        return await self.call(actor, f"{mutation}({arguments})")

    async def act(self):
        chance = self.chance
        [mutation] = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
        # Most acts would be refused, unless those who have something to act on came up more.
        kind, newest = NEEDS.get(mutation), self.actors[-16:]
        able = [each for each in self.actors if self.things[kind][each]]
        actor = chance.choice(chance.choice([able or newest] * 4 + [self.actors]))
        if mutation in PLAIN_ACTS:
            reply = await self.plain_act(actor, mutation)
        else:
            reply = await getattr(self, mutation)(actor)
        succeeded = not reply["userErrors"]
        self.tried[mutation] += 1
        self.done[mutation] += succeeded
        assert not (succeeded and mutation in NEVER), mutation
        self.has_no_secret(json.dumps(reply))
        return actor

    def has_no_secret(self, shown):
        assert f"{SECRET} {self.contest}" not in shown

    async def victim_now(self):
        runs = self.things["run"][VICTIM]
        answer = await self.api.answer(VICTIMS_VIEW, self.victim, runs=runs)
        assert "errors" not in answer, answer["errors"]
        return answer

    async def standings(self, slug):
        return (await accounts.contest(self.api, STANDINGS, slug=slug))["standings"]["nodes"]

    async def pry(self, text, where, caller):
        given = where | {"digest": sha256(text), "other": self.reference}
        answer = await self.api.answer(PRYING, caller, **given)
        assert "errors" not in answer, answer["errors"]
        return json.dumps(answer)

    def public_texts(self):
        """Only an entry of the project that first sent a text, since the opening, hides it."""
        entered = {(each.project, each.text) for each in self.entries.values()}
        return {
            text
            for text, known in self.texts.items()
            if not known.removed
            and (known.contest != self.contest or (known.first_sender, text) not in entered)
        }

    async def check_code(self, actor):
        text, where = self.chance.choice(self.secrets)
        for caller in (actor.caller, None):
            self.has_no_secret(await self.pry(text, where, caller))
        reader = self.chance.choice([self.victim, self.victims_token, self.moderator])
        assert (await self.pry(text, where, reader)).count(text) >= ROUTES
        # These are the texts that the latest act may have touched, and one other.
        latest = [each.text for each in list(self.results.values())[-1:] if each.text in self.texts]
        query = "query($id: Digest!) { implementationsByContent(digest: $id) { files { text } } }"
        for text in (*latest, self.chance.choice(list(self.texts))):
            found = await self.api(query, id=sha256(text))
            expected = [{"text": text}] if text in self.public_texts() else []
            assert found == [{"files": expected}] * len(found) != [], text

    async def check_export(self):
        lines = []
        await export(self.api.service.store, lines.append)
        whole = b"".join(lines).decode()
        if self.contest not in self.closed:
            self.has_no_secret(whole)
        rows = map(json.loads, whole.splitlines())
        found = {each["row"]["text"] for each in rows if each["table"] == "source_texts"}
        assert found == self.public_texts()

    async def check_standings(self):
        withdrawn = [{name: {"$exists": True}} for name in ("retraction", "supersession")]
        out = set(self.database.runs.distinct("_id", {"$or": withdrawn}))
        counted = {id: each for id, each in self.entries.items() if each.passed and id not in out}
        assert await self.standings(self.contest) == standings_of(counted)
        for slug, final in self.closed.items():
            assert await self.standings(slug) == final

    async def check_names(self):
        for each in self.database.projects.find({"_id": {"$ne": VICTIM}}, ["name"]):
            assert each["_id"] not in LOOK_ALIKE_SLUGS
            assert each["name"] not in LOOK_ALIKES


PLAIN_ACTS = {
    "projectSetMainBranch": 'slug: "{project}", branch: "{branch}"',
    "levelAccept": 'project: "{project}", commit: "{branch}", reason: "Why"',
    "benchmarkRename": 'project: "{project}", from: "rmsnorm", to: "{new}"',
    "tokenRevoke": 'name: "{token}"',
    "attestationHide": 'id: "{attestation}", reason: "Why"',
}
# No member and no held token may ever make these.
NEVER = {
    "projectSuspend": 'slug: "{project}", reason: "Why"',
    "projectReinstate": 'slug: "{project}", reason: "Why"',
    "personSuspend": 'id: "{person}", reason: "Why"',
    "personReinstate": 'id: "{person}", reason: "Why"',
    "contestCreate": 'input: {{slug: "a", title: "A", groups: ["{group}"], closesAt: "{later}"}}',
    "contestUpdate": 'slug: "{contest}", closesAt: "{later}"',
    "operationAliasRemove": 'id: "rmsnorm", alias: "rmsnorm"',
    "reportClose": 'id: "{report}", state: RESOLVED',
    "webhookCreate": 'input: {{name: "{new}", url: "https://hooks.example/a"}}',
    "webhookResume": 'name: "{new}"',
    "webhookRemove": 'name: "{new}"',
}
PLAIN_ACTS |= NEVER
NEEDS = {
    **dict.fromkeys(("runRetract", "runSupersede", "projectSetMainBranch"), "run"),
    **dict.fromkeys(("invitationCreate", "invitationAccept", "memberRemove"), "sign-in"),
    **dict.fromkeys(("projectCreate", "tokenCreate"), "sign-in"),
    "runReinstate": "withdrawn",
    "importRetract": "import",
    "importReinstate": "undone",
    "rerunRecord": "rerun scope",
    "sourceTextRemove": "text",
    "attestationHide": "attestation",
}
WEIGHTS = {
    **dict.fromkeys(PLAIN_ACTS, 3),
    **dict.fromkeys(NEVER, 1),
    **dict.fromkeys(("reportCreate", "attestationCreate", "tokenCreate", "projectCreate"), 4),
    **dict.fromkeys(("invitationCreate", "invitationAccept", "memberRemove", "projectRename"), 6),
    **dict.fromkeys(("sourceTextRemove", "rerunRecord", "importRetract", "importReinstate"), 6),
    **dict.fromkeys(("runRetract", "runSupersede", "runReinstate"), 12),
    "importCreate": 20,
    "runsPublish": 45,
}


@pytest.fixture
async def site(store):
    async with accounts.open_to_all(store) as opened:
        yield opened


def test_the_acts_have_every_mutation():
    assert set(WEIGHTS) == set(graphql.build_schema(print_schema()).mutation_type.fields)


@pytest.mark.parametrize("seed", range(2))
async def test_other_projects_hidden_code_and_closed_standings_stay_as_they_are(
    site, database, seed, fuzz_rounds
):
    world = World(site, database, seed)
    await world.set_up()
    for slug in ("first", "second"):
        await world.open(slug)
        for step in range(1, 1 + max(fuzz_rounds // 4, 30)):
            actor = await world.act()
            assert await world.victim_now() == world.victim_before
            await world.check_names()
            await world.check_code(actor)
            await world.check_standings()
            # An export reads everything, so it is taken less often.
            if step % 15 == 0:
                await world.check_export()
            if step % 30 == 0:
                await world.staff(world.chance.choice(RIVALS))
            # A moderator may change closed standings, so one acts only before the first close.
            if step % 15 == 0 and not world.closed and (rival := actor.project) in RIVALS:
                for run in world.things["run"][rival][-1:]:
                    await world.correct(Actor(rival, world.moderator), "runRetract", run)
        await world.check_export()
        await world.close()

    await world.check_export()
    assert 0.25 < world.done.total() / world.tried.total() < 0.75, (world.done, world.tried)
    assert await unverified(site.service.store) == []
