import os
import subprocess
import sys

import pytest

from kernelgraph.cli.main import COMMANDS, load
from tests.support.api import ROOT, Cli


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_help_and_version_load_none_of_the_slow_libraries(flag):
    argv = [sys.executable, "-X", "importtime", "-m", "kernelgraph", flag]
    done = subprocess.run(argv, capture_output=True, text=True, check=True, cwd=ROOT)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert (
        loaded & {"kernelgraph.catalog.runs", "numpy", "strawberry", "pymongo", "httpx2", "uvicorn"}
        == set()
    )
    assert "kernelgraph" in done.stdout


def test_each_module_is_a_listed_command_with_its_own_summary():
    modules = {
        path.stem.rstrip("_").replace("_", "-")
        for path in (ROOT / "kernelgraph/cli").glob("[a-z]*.py")
    }
    assert modules - {"main"} == set(COMMANDS)
    assert [name for name, text in COMMANDS.items() if not load(name).help.startswith(text)] == []


def test_a_terminal_that_has_only_ascii_gets_escapes(new_url):
    argv = [sys.executable, "-m", "kernelgraph", "import", "-", "--gpu=T4"]
    env = os.environ | {"PYTHONIOENCODING": "ascii", "KERNELGRAPH_MONGO_URL": new_url}
    entries = b'[{"name": "copy", "value": 12, "unit": "us"}]'
    done = subprocess.run(argv, input=entries, capture_output=True, check=True, cwd=ROOT, env=env)
    assert rb"12.0 \xb5s" in done.stdout


def test_a_mistyped_command_gets_a_suggestion(tmp_path):
    result = Cli(tmp_path)("serach")
    assert (result.exit_code, "'search'" in result.stderr) == (2, True)
