"""Follows "Add a noun" in docs/extending.md, on a copy of the project."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from bench.processes import environment
from tests.support.api import ROOT

pytestmark = pytest.mark.bulk
PACKAGES = ["catalog", "sources", "db", "resolvers", "graph", "server", "cli"]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_a_noun_gets_its_node_and_its_export_from_its_declaration(mongo, new_url, tmp_path):
    for name in PACKAGES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("static"))
    files = re.findall(
        r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.S
    )
    for name, text in files:
        (tmp_path / name).write_text(text)

    def run(*arguments, url=new_url, **settings):
        argv, env = (
            [sys.executable, "-m", "kernelgraph", *arguments],
            environment({"mongo_url": url, **settings}),
        )
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    def answer(query, **options):
        done = run("query", query, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return next(iter(json.loads(done.stdout)["data"].values()))

    edit(tmp_path / "resolvers/nouns.py", "    tokens,\n", "    tips,\n    tokens,\n")
    edit(
        tmp_path / "resolvers/nouns.py", "    tokens.NOUN,\n", "    tokens.NOUN,\n    tips.NOUN,\n"
    )
    assert "The tips have a node_prefix, but no Node type" in run("query", "{ eventCursor }").stderr
    edit(
        tmp_path / "graph/schema.py",
        "from graph.tokens",
        "from graph.tips import TipMutations, TipQueries\nfrom graph.tokens",
    )
    edit(tmp_path / "graph/schema.py", "class Query(", "class Query(TipQueries, ")
    edit(tmp_path / "graph/schema.py", "class Mutation(", "class Mutation(TipMutations, ")

    token = run("token", "create", "me", "--scope=attest").stdout.strip()
    made = answer('mutation { tipCreate(text: "Lock the clocks") { tip { id } } }', token=token)
    assert run("export", "all.jsonl").returncode == 0
    assert run("import", "all.jsonl", url=mongo("tips")).returncode == 0
    found = f'{{ node(id: "{made["tip"]["id"]}") {{ ... on Tip {{ text }} }} }}'
    assert answer(found, url=mongo("tips")) == {"text": "Lock the clocks"}
