"""The releases' own programs, taken from this repository's history."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from bench.processes import Server, environment
from tests.support import ROOT

MAIN_MODULES = {"81cdd75": "server.cli.main", "bbfe276": "cli.main"}


@dataclass(frozen=True)
class Release:
    folder: Path

    @classmethod
    def unpacked(cls, commit, parent):
        git = ["git", "-C", ROOT]
        if subprocess.run([*git, "cat-file", "-e", commit], capture_output=True).returncode:
            pytest.skip(f"needs the commit {commit}, which only a full clone has")
        (folder := parent / commit).mkdir()
        archive = subprocess.check_output([*git, "archive", commit])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return cls(folder)

    @property
    def python(self):
        """The release's folder comes before today's code, which may be installed."""
        return ["env", f"PYTHONPATH={self.folder}", sys.executable, "-P"]

    @property
    def program(self):
        return [*self.python, "-m", MAIN_MODULES[self.folder.name]]

    def server(self, folder, **settings):
        return Server(folder, program=self.program, **settings)

    def command(self, *arguments, **settings):
        argv = [*self.program, *map(str, arguments)]
        return subprocess.run(argv, env=environment(settings), capture_output=True, text=True)

    def token(self, name, *flags, **settings):
        done = self.command("token", "create", name, *flags, **settings)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()
