"""The distribution `kernelgraph-client`, with nothing else installed."""

import json
import subprocess

import pytest

from bench.processes import environment
from kernelgraph import __version__
from kernelgraph.cli.main import COMMANDS, NEED_THE_DATABASE, load
from tests.support.importing import cases

pytestmark = pytest.mark.install


@pytest.fixture
def run(light, tmp_path):
    def run(*arguments, program=light, **settings):
        env = environment(settings)
        env.pop("PYTHONPATH", None)
        argv = [program, *map(str, arguments)]
        return subprocess.run(argv, capture_output=True, text=True, cwd=tmp_path, env=env, input="")

    return run


def test_it_is_small_and_has_no_database_or_reader(light, run):
    home = light.parent.parent
    kilobytes = int(subprocess.check_output(["du", "-sk", home]).split()[0])
    assert kilobytes * 1024 < 30_000_000
    heavy = ["pymongo", "motor", "strawberry", "numpy", "kernelgraph.sources", "kernelgraph.db"]
    finding = f"from importlib.util import find_spec; print(*filter(find_spec, {heavy}))"
    assert run("-c", finding, program=home / "bin/python").stdout == "\n"
    assert list(home.glob("lib/*/site-packages/kernelgraph/py.typed"))
    assert run("--version").stdout == f"kernelgraph {__version__}\n"


def test_every_command_that_takes_a_url_works(run, server, tmp_path):
    def through(*arguments):
        done = run(*arguments, f"--url={server.url}", token=server.admin)
        assert done.returncode == 0, done.stderr
        tried.add(arguments[0])
        return done.stdout

    tried, commit = set(), [f"--commit={'a' * 40}", "--branch=main"]
    (tmp_path / "r.json").write_text(json.dumps(cases(2)))
    (tmp_path / "k.py").write_text("pass\n")
    flags = ["r.json", "--gpu=B200", "--project=acme"]
    sent = json.loads(through("import", *flags, *commit, "--source=k.py", "--json"))
    assert "0 regressions" in through("check", *flags, "--against-branch=main")
    assert sent["id"] in through("imports")
    assert "Exact matches: 2" in through("search", "case")
    assert "10.0 µs" in through("resolve", "case-0", "--gpu=B200")
    assert "not comparable" in through("compare", *(each["id"] for each in sent["ranks"]))
    (tmp_path / "rival.json").write_text(json.dumps(cases(2)))
    through("import", "rival.json", "--gpu=B200", "--project=rival")
    assert "acme is level" in through("versus", "acme", "rival")
    assert through("versus", "acme", "rival", "--svg").startswith("<svg")
    assert "2 series" in through("history", "acme")
    assert "0 regressions" in through("compare", "--project=acme", "main", "main")
    assert "2 series" in through("accept", "--project=acme", "--commit=main", "--reason=Fine")
    assert "1 series" in through("rename", "case 0", "first", "--project=acme")
    assert "2 series" in through("main-branch", "main", "--project=acme")
    assert __version__ in through("query", "{ version }")
    assert through("export", "-", "--format=csv").count("\n") == 5
    assert "Removed" in through("source", "remove", "k.py", "--reason=A secret")
    assert "Undid" in through("undo", sent["id"])
    through("mcp")
    assert tried == COMMANDS.keys() - set(NEED_THE_DATABASE)
    assert [n for n in NEED_THE_DATABASE if any(p.name == "url" for p in load(n).params)] == []


@pytest.mark.parametrize(
    "arguments",
    [
        *([name] for name in NEED_THE_DATABASE),
        ["import", "r.json"],
        ["search", "gemm"],
        ["export", "all.jsonl"],
        ["mcp"],
    ],
    ids=" ".join,
)
def test_any_other_says_what_to_install(run, arguments):
    done = run(*arguments)
    assert done.returncode == 1
    assert "without #subdirectory=client" in done.stderr and "Traceback" not in done.stderr


def test_the_python_client_works_and_asks_for_pandas(light, run, server):
    script = (
        f"from kernelgraph import Client; client = Client('{server.url}')\n"
        f"print(client.record({cases(1)}, gpu='T4', dry_run=True)['ranks'][0]['rank'])\n"
        "client.runs()"
    )
    done = run("-c", script, program=light.with_name("python"))
    assert done.stdout == "1\n" and "pip install pandas" in done.stderr
