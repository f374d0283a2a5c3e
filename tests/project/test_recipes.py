"""Follows the recipes of docs/extending.md, on a copy of the project."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from bench.factories import bundle, entry, id_of
from bench.processes import command, environment
from tests.support.api import ROOT

pytestmark = pytest.mark.bulk
RECIPES = (ROOT / "docs/extending.md").read_text()


class Copy:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        for name in ("kernelgraph", "db", "resolvers", "graph"):
            left_out = shutil.ignore_patterns("static")
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=left_out)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert text.count(old) == 1, (name, old)
        (self.folder / name).write_text(text.replace(old, new))

    def run(self, *arguments, **settings):
        argv = [sys.executable, "-m", "kernelgraph", *arguments]
        env = environment({"mongo_url": self.url, **settings})
        return subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True)

    def answer(self, query, **settings):
        done = self.run("query", query, **settings)
        assert done.returncode == 0, done.stdout + done.stderr
        return next(iter(json.loads(done.stdout)["data"].values()))


def test_a_new_field_of_runs_is_shown_and_filtered_by_for_old_runs_too(new_url, tmp_path):
    plain, ranged = entry(10, "plain"), entry(20, "ranged", interval=(19, 21))
    (tmp_path / "runs.json").write_text(json.dumps(bundle(plain, ranged)))
    assert command("import", tmp_path / "runs.json", mongo_url=new_url).returncode == 0
    copy = Copy(tmp_path, new_url)
    for name, lines in re.findall(r"^--- (\S+)\n((?:(?!---)[-+ ].*\n)+)", RECIPES, re.M):
        old, new = (
            "".join(line[1:] for line in lines.splitlines(keepends=True) if line[0] != without)
            for without in "+-"
        )
        copy.edit(name, old, new)

    found = copy.answer("""{ runs(filter: {hasInterval: true}) { nodes { id hasInterval rank
      comparisonGroup { standings(by: {hasInterval: true}) { edges { rank node { id } } } }
    } } }""")
    standings = {"standings": {"edges": [{"rank": 1, "node": {"id": id_of(ranged)}}]}}
    assert found["nodes"] == [
        {"id": id_of(ranged), "hasInterval": True, "rank": 2, "comparisonGroup": standings}
    ]
    assert copy.run("verify").returncode == 0


def test_a_noun_gets_its_node_and_its_export_from_its_declaration(mongo, new_url, tmp_path):
    copy = Copy(tmp_path, new_url)
    for name, text in re.findall(r"```python\n# (\S+)\n(.*?)```", RECIPES, re.S):
        (tmp_path / name).write_text(text)
    copy.edit("resolvers/nouns.py", "review import ", "review import tips, ")
    copy.edit("resolvers/nouns.py", "    tokens.NOUN,\n", "    tokens.NOUN,\n    tips.NOUN,\n")
    refused = copy.run("query", "{ eventCursor }")
    assert "The tips have a node_prefix, but no Node type" in refused.stderr
    reports = "from kernelgraph.graph.review.reports"
    tips = "from kernelgraph.graph.review.tips import TipMutations, TipQueries"
    copy.edit("graph/schema.py", reports, f"{tips}\n{reports}")
    copy.edit("graph/schema.py", "class Query(", "class Query(TipQueries, ")
    copy.edit("graph/schema.py", "class Mutation(", "class Mutation(TipMutations, ")

    token = copy.run("token", "create", "me", "--scope=attest").stdout.strip()
    creating = 'mutation { tipCreate(text: "Lock the clocks") { tip { id } } }'
    made = copy.answer(creating, token=token)
    assert copy.run("export", "all.jsonl").returncode == 0
    assert copy.run("import", "all.jsonl", mongo_url=mongo("tips")).returncode == 0
    found = f'{{ node(id: "{made["tip"]["id"]}") {{ ... on Tip {{ text }} }} }}'
    assert copy.answer(found, mongo_url=mongo("tips")) == {"text": "Lock the clocks"}
