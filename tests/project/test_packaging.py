"""Installs the project outside the checkout, as a user would."""

import json
import shutil
import subprocess
import sys
import sysconfig

import httpx2
import pytest

import hatch_build
from bench.factories import entry
from bench.processes import Server, environment
from kernelgraph.server import graphiql
from tests.support.api import ROOT, serving_files

pytestmark = pytest.mark.install


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository with the working tree's files, and nothing that git ignores."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_imports_and_serves(checkout, source, tmp_path, new_url):
    requirement = f"git+{checkout.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, checkout)
        [requirement] = tmp_path.glob("*.whl")
    home = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", home)
    # It borrows our dependencies. A plain path does not run the .pth that finds the checkout.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    installing = ["install", "--no-deps", "--no-build-isolation", "--ignore-installed", requirement]
    run(home / "bin/python", "-m", "pip", *installing, cwd=tmp_path)
    program = str(home / "bin/kernelgraph")
    (tmp_path / "run.json").write_text(json.dumps(entry()))
    run(program, "import", "run.json", cwd=tmp_path, env=environment({"mongo_url": new_url}))
    assert (packages / "server/static/vendor/graphiql.min.js").exists()
    with Server(tmp_path, program=[program], mongo_url=new_url) as server:
        assert "RMSNorm" in httpx2.get(server.url).text
        assert (
            "unpkg" not in httpx2.get(f"{server.url}/graphql", headers={"accept": "text/html"}).text
        )
        assert httpx2.get(f"{server.url}/static/vendor/graphiql.min.js").is_success
    with Server(tmp_path, "--demo", program=[program], mongo_url=new_url) as demo:
        assert httpx2.get(f"{demo.url}/runs/2ae5c96bc233").is_success


def test_without_npm_the_build_takes_graphiql_from_the_cdn_and_checks_it(tmp_path, monkeypatch):
    pins = json.loads((ROOT / "kernelgraph/server/graphiql_files.json").read_text())["files"]
    for pin in pins:
        (path := tmp_path / "cdn" / pin["package"] / pin["path"]).parent.mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(graphiql.VENDOR / pin["file"], path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with serving_files(tmp_path / "cdn") as cdn:
        assert hatch_build.vendor(pins, cdn, tmp_path / "good") == []
        assert len(list((tmp_path / "good").iterdir())) == len(pins)
        path.write_text("tampered")
        assert "wrong hash" in hatch_build.vendor(pins, cdn, tmp_path / "bad")[0]
        assert not (tmp_path / "bad").exists()


def test_an_installation_without_the_files_loads_them_from_the_cdn(tmp_path):
    html, _ = graphiql._page("", tmp_path)
    assert 'src="https://unpkg.com/graphiql@4.1.2/graphiql.min.js" integrity="sha384-' in html
