"""A held token sends arbitrary bundles, before, between and after those of a trusted importer."""

import copy
import random

import pytest

from bench.factories import entry, id_of, manifest, operation
from tests.support.api import ERRORS, open_api, unverified
from tests.support.teams import suite

OTHERS = ("acme", "globex", "initech")
OPERATIONS = [operation("rmsnorm"), operation("gemm")]
THEIRS = """title publishedBy externalId source { slug name } manifest moderation { action }
  implementation { manifest project { slug name } }
  workload { manifest operation { slug aliases manifest suites { manifest } } }"""
PLACE = """rank warnings { code }
  comparisonGroup { profile leader { id } records { nodes { run { id } } } }"""
PUBLISH = f"mutation($bundle: JSON!) {{ runsPublish(bundle: $bundle) {{ createdIds {ERRORS} }} }}"


def random_entry(chance, name, project, official=False):
    value = chance.randint(20, 40)
    made = entry(
        value,
        name,
        project=project,
        of=chance.choice(OPERATIONS),
        interval=(value - chance.randint(0, 5), value + chance.randint(0, 5)),
        at=f"20{chance.randint(10, 25)}-01-01T00:00:00Z",
        status=chance.choice(["passed"] * 5 + ["timeout"]),
        sourceNative={"source": "contest"} if official or chance.random() < 0.3 else None,
    )
    made["workloads"].append(suite(made["operations"][0], f"case {chance.randrange(8)}"))
    return made | {"projects": [manifest("SoftwareProject", project, {"name": project.upper()})]}


def hostile_bundle(chance, honest):
    """Another's documents, a new run of their code or a run of its own, relabelled and cut up."""
    kernel = f"{chance.choice([*OTHERS, 'team', 'team'])} {chance.randrange(2)}"
    made = copy.deepcopy(chance.choice([*honest, *[random_entry(chance, kernel, "team")] * 20]))
    slug = chance.choice(["team"] * 6 + [*OTHERS])
    code = made["implementations"][0]["manifest"]
    made["implementations"] = [
        chance.choice([{"projectSlug": slug, "manifest": code}] * 5 + [code])
    ]
    made["projects"] = [manifest("SoftwareProject", slug, {"name": "TEAM"})]
    for each in (code, *made["runs"][0].values(), *made["operations"], *made["workloads"]):
        if chance.random() < 0.5:
            each["metadata"] = {"name": chance.choice(["gemm", "rmsnorm", "x"]), "title": "Defaced"}
    return {name: entries for name, entries in made.items() if chance.random() < 0.85}


async def views(api, honest, fields):
    return [await api.run(id_of(made), fields) for made in honest]


@pytest.mark.parametrize("seed", range(6))
async def test_nothing_of_anothers_changes(api, new_url, seed, fuzz_rounds):
    chance, team = random.Random(seed), await api.held("team")
    owners = chance.choices(OTHERS, k=10)
    honest = [random_entry(chance, f"{owner} {chance.randrange(2)}", owner) for owner in owners]
    # A source's runs are not the team's to change, even those of its own project.
    honest += [random_entry(chance, f"team {number}", "team", official=True) for number in (0, 1)]
    steps = [*honest, *[None] * (fuzz_rounds // 4)]
    chance.shuffle(steps)
    async with open_api(new_url) as undisturbed:
        for made in filter(None, steps):
            assert (await undisturbed.send(made))["userErrors"] == []
        expected = [await views(undisturbed, honest, fields) for fields in (THEIRS, PLACE)]

    published, refusals = set(), 0
    for made in steps:
        if made:
            assert (await api.send(made))["userErrors"] == []
            continue
        sent = await api(PUBLISH, team, bundle=hostile_bundle(chance, honest))
        assert {error["code"] for error in sent["userErrors"]} <= {"FORBIDDEN"}
        published, refusals = (
            published | set(sent["createdIds"]),
            refusals + bool(sent["userErrors"]),
        )
        if published and chance.random() < 0.3:
            await chance.choice([api.retract, api.reinstate])(
                chance.choice(sorted(published)), team
            )
    assert published and refusals

    assert await views(api, honest, THEIRS) == expected[0]
    for id in published | set(map(id_of, honest)):
        await api.retract(id, team)
    assert await views(api, honest, PLACE) == expected[1]
    assert await unverified(api.service.store) == []
