"""Installs the project outside the checkout, as a user would."""

import json
import re
import sys
import sysconfig

import httpx2
import pytest

import hatch_build
from bench.factories import entry
from bench.processes import Server, environment
from kernelgraph import __version__ as VERSION
from kernelgraph.server import graphiql
from tests.support.api import ROOT
from tests.support.installing import run

pytestmark = pytest.mark.install
NAMES = ["kernelgraph", "catalog", "sources", "db", "resolvers", "graph", "server", "cli", "bench"]


def requirement_for(source, checkout, folder):
    if source == "editable":
        return ["--editable", checkout]
    if source == "git":
        return [f"git+{checkout.as_uri()}"]
    # Without --wheel, this builds the sdist, and then the wheel from that.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, checkout)
    return list(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["sdist", "git", "editable"])
def test_an_installation_imports_and_serves(checkout, source, tmp_path, new_url, monkeypatch):
    home = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", home)
    # It borrows our dependencies. A plain path does not run the .pth that finds the checkout.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "0-dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python, program = home / "bin/python", str(home / "bin/kernelgraph")
    installing = ["install", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", *installing, *requirement_for(source, checkout, tmp_path), cwd=home)

    finding = f"from importlib.util import find_spec; print(*filter(find_spec, {NAMES}))"
    assert run(python, "-c", finding, cwd=home) == "kernelgraph\n"
    where = run(python, "-c", "import kernelgraph.db as db; print(*db.__path__)", cwd=home)
    installed = (checkout if source == "editable" else packages) / "kernelgraph"
    assert where == f"{installed}/db\n"
    assert (installed / "server/static/vendor/graphiql.min.js").exists()

    for name in NAMES[1:]:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is a module of the user')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert run(python, "-m", "kernelgraph", "--version", cwd=home) == f"kernelgraph {VERSION}\n"
    (tmp_path / "run.json").write_text(json.dumps(entry()))
    run(program, "import", "run.json", cwd=tmp_path, env=environment({"mongo_url": new_url}))
    with Server(tmp_path, program=[program], mongo_url=new_url) as server:
        assert "RMSNorm" in httpx2.get(server.url).text
        page = httpx2.get(f"{server.url}/graphql", headers={"accept": "text/html"})
        assert "unpkg" not in page.text
        assert httpx2.get(f"{server.url}/static/vendor/graphiql.min.js").is_success
    if source != "editable":  # Every other test runs from an editable installation.
        with Server(tmp_path, "--demo", program=[program], mongo_url=new_url) as demo:
            assert httpx2.get(f"{demo.url}/runs/2ae5c96bc233").is_success


def test_the_changelog_begins_with_this_version():
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == VERSION


def test_the_build_keeps_graphiql_only_if_each_file_has_its_hash(tmp_path):
    pins = json.loads((ROOT / hatch_build.PINS).read_text())["files"][:2]
    hatch_build.vendor(pins, tmp_path / "good")
    assert len(list((tmp_path / "good").iterdir())) == len(pins)
    with pytest.raises(ValueError, match="wrong hash"):
        hatch_build.vendor([pins[0], pins[1] | {"integrity": "sha384-"}], tmp_path / "bad")
    assert not (tmp_path / "bad").exists()


def test_an_installation_without_the_files_loads_them_from_the_cdn(tmp_path):
    html, _ = graphiql._page("", tmp_path)
    assert 'src="https://unpkg.com/graphiql@4.1.2/graphiql.min.js" integrity="sha384-' in html
