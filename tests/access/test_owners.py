"""Held tokens on the command line, and what exports keep of owners and corrections."""

import json
import re

import pytest

from bench.factories import bundle, entry, id_of, manifest, operation
from bench.processes import command
from tests.support.api import counts, faults, open_api, unverified

TABLE = "N,Fused (ms),Naive (ms)\n1024,1.5,2.5\n"
FLAGS = ("--gpu=B200", "--operation=softmax", "--axes=N")
L40S = {"vendor": "unknown", "product": "l40s", "architecture": "unknown"}
EVERYTHING = """{ runs { nodes {
  id rank publishedBy publishedAt source { slug } moderation { action at by reason }
  implementation { project { name } } workload { operation { aliases } } comparisonGroup { profile }
  environment { storedAt } retraction { byOwner }
} } }"""


def test_a_token_lists_its_projects_and_a_bad_slug_is_refused(cli):
    assert cli("token", "create", "t", "--scope=publish", "--project=a", "--project=b").stdout
    assert json.loads(cli("token", "list", "--json").stdout)[0]["projects"] == ["a", "b"]
    refused = cli("token", "create", "u", "--scope=publish", "--project=My Team")
    assert "'My Team' is not a project's slug" in str(refused.exception)


@pytest.mark.parametrize("slug", ["my-team", "our_team.v2"])
def test_an_import_through_a_server_takes_the_project_from_the_token(server, tmp_path, slug):
    token = server.token(slug, "publish", projects=[slug])
    lone = entry(name=f"{slug}'s")
    lone["implementations"] = [lone["implementations"][0]["manifest"]]
    (table := tmp_path / "table.csv").write_text(TABLE)
    (manifests := tmp_path / "bundle.json").write_text(json.dumps(lone))

    def run(*arguments):
        return command(*arguments, "--url", server.url, token=token)

    assert json.loads(run("import", table, *FLAGS, "--json").stdout)["runs"] == counts(created=2)
    assert json.loads(run("import", table, *FLAGS, "--json").stdout)["runs"] == counts(unchanged=2)
    assert json.loads(run("import", manifests, "--json").stdout)["runs"] == counts(created=1)
    listed = run(
        "query", f'{{ runs(filter: {{project: "{slug}"}}) {{ nodes {{ publishedBy }} }} }}'
    )
    assert json.loads(listed.stdout)["data"]["runs"]["nodes"] == [{"publishedBy": slug}] * 3
    refused = run("import", table, *FLAGS, "--project=rival")
    assert refused.returncode == 1
    assert f"the project 'rival', and the token is held to '{slug}'" in refused.stderr


@pytest.mark.parametrize(
    ("flag", "bait"),
    [
        (
            "--gpu=l40s",
            manifest("ExecutionEnvironment", "l40s", {"hardware": L40S, "software": {}}),
        ),
        ("--operation=my_op", operation("my_op")),
    ],
)
def test_a_rival_cannot_draw_a_teams_file_into_another_group(server, tmp_path, flag, bait):
    (table := tmp_path / "table.csv").write_text(TABLE)
    names = [f"{bait['kind'].lower()}-{number}" for number in (1, 2)]
    team, rival = (server.token(name, "publish", projects=[name]) for name in names)
    (other := tmp_path / "other.json").write_text(json.dumps(bait))

    def imports(token, *arguments):
        done = command("import", *arguments, "--json", "--url", server.url, token=token)
        assert done.returncode == 0
        return json.loads(done.stdout)["runs"]

    assert imports(team, table, *FLAGS, flag) == counts(created=2)
    imports(rival, other)
    assert imports(team, table, *FLAGS, flag) == counts(unchanged=2)


def test_a_local_import_has_no_publisher_and_refuses_the_future(cli):
    made = cli.file("runs.json", bundle(entry(), entry(at="9000-01-01T00:00:00Z")))
    summary = cli.imports(made)
    assert summary["runs"] == counts(created=1, refused=1)
    assert "over a day in the future" in summary["refusals"][0]["cause"]
    assert cli.runs("publishedBy") == [{"publishedBy": None}]


async def test_exports_keep_it_all_and_an_older_one_undoes_nothing(api, mongo, new_url, tmp_path):
    def export(name):
        assert command("export", tmp_path / name, mongo_url=mongo("shared")).returncode == 0
        return tmp_path / name

    team = await api.held("team")
    own = entry(1, "own", project="team", sourceNative={"source": "contest"})
    retracted, superseded = await api.publish(entry(2), entry(3))
    await api.send(own, token=team)
    await api.send({"operations": [{**operation(), "metadata": {"name": "spam"}}]})
    await api.send({"projects": [manifest("SoftwareProject", "kernel", {"name": "Old name"})]})
    await api.supersede(superseded, retracted)
    await api.retract(retracted)
    older = export("older.jsonl")
    # An export of KernelIndex's has the last word on names, as these rows now do.
    older.write_text(older.read_text().replace('"curated":false', '"curated":true'))
    # An export of storage format 1 names no publisher.
    older.write_text(re.sub('"(publishedBy|publisherKey)":', r'"no_\1":', older.read_text()))
    assert await api.retract(id_of(own), team) == []
    assert await api.reinstate(retracted) == await api.reinstate(superseded) == []
    assert await api.mutate('projectRename(slug: "kernel", name: "New name")') == []
    assert await api.mutate('operationAliasRemove(id: "spam", alias: "spam")') == []
    expected, newer = await api(EVERYTHING), export("newer.jsonl")

    for url, files in ((mongo("shared"), [older, newer]), (new_url, [older, newer, older])):
        for file in files:
            assert command("import", file, mongo_url=url).returncode == 0
    assert await api(EVERYTHING) == expected
    async with open_api(new_url) as restored:
        assert await restored(EVERYTHING) == expected
        owner = await restored.held("team")
        assert faults(await restored.reinstate(id_of(own), owner)) == []
        assert faults(await restored.retract(id_of(own), owner)) == []
        assert await unverified(restored.service.store) == []
