"""The releases' own programs, taken from this repository's history, and today's light client."""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bench.processes import Server, run_program

RELEASES = ("81cdd75", "bbfe276")
_MAIN_MODULES = ("kernelgraph.cli.main", "cli.main", "server.cli.main")
_GIT = ["git", "-C", str(Path(__file__).parent.parent)]


def is_in_clone(commit: str) -> bool:
    return not subprocess.run([*_GIT, "cat-file", "-e", commit], capture_output=True).returncode


@dataclass(frozen=True)
class Release:
    folder: Path
    starter: Sequence[str] = ()  # Tests give a program that starts it more quickly.

    @classmethod
    def unpacked(cls, commit: str, parent: Path) -> Self:
        if not (folder := parent / commit).exists():
            folder.mkdir()
            archive = subprocess.check_output([*_GIT, "archive", commit])
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return cls(folder)

    @property
    def python(self) -> list[str]:
        """The release's folder comes before today's code, which may be installed."""
        return ["env", f"PYTHONPATH={self.folder}", sys.executable, "-P"]

    @property
    def main(self) -> str:
        return next(
            name
            for name in _MAIN_MODULES
            if (self.folder / f"{name.replace('.', '/')}.py").exists()
        )

    @property
    def program(self) -> list[str]:
        return list(self.starter) or [*self.python, "-c", f"from {self.main} import main; main()"]

    def server(self, folder: Path, **settings: object) -> Server:
        return _ReleasedServer(self, folder, **settings)

    def command(self, *arguments: object, **settings: object) -> subprocess.CompletedProcess[str]:
        return run_program(self.program, *arguments, **settings)

    def token(self, name: str, *flags: str, **settings: object) -> str:
        done = self.command("token", "create", name, *flags, **settings)
        if done.returncode:
            raise RuntimeError(f"The release issued no token:\n{done.stderr}")
        return done.stdout.strip()


class _ReleasedServer(Server):
    def __init__(self, release: Release, folder: Path, **settings: object) -> None:
        self._release = release
        super().__init__(folder, program=release.program, **settings)

    def token(self, name: str, *scopes: str, projects: Sequence[str] = ()) -> str:
        """Today's code would upgrade the database, and so shut this server out."""
        flags = [f"--scope={each}" for each in scopes] + [f"--project={each}" for each in projects]
        return self._release.token(name, *flags, **self.settings)


def light_client(requirement: object, home: Path) -> Path:
    """Installs it with nothing else, not even pip, and gives the path of its command."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home], check=True)
    pip = [sys.executable, "-m", "pip", "--python", str(home / "bin/python")]
    subprocess.run([*pip, "install", "--quiet", str(requirement)], check=True, capture_output=True)
    return home / "bin/kernelgraph"
