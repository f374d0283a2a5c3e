"""A real git repository."""

import os
import subprocess


class Repository:
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.git("init", "--initial-branch=main")

    def git(self, *arguments, **variables):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(
            ["git", *who, *arguments], cwd=self.folder, env=os.environ | variables, text=True
        ).strip()

    def commit(self, at="2026-03-01T12:00:00Z", **files):
        """By default every commit has the same time, as after a rebase."""
        for name, content in files.items():
            (self.folder / name).write_text(str(content))
            self.git("add", name)
        self.git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Work", GIT_COMMITTER_DATE=at)
        return self.git("rev-parse", "HEAD")


_BENCH = """#!/bin/sh
# Each line of `spikes` replaces one measurement.
value=$(head -n 1 spikes); sed -i 1d spikes
echo "[{\\"name\\": \\"softmax\\", \\"value\\": ${value:-$(cat speed)}, \\"unit\\": \\"us\\"}]"
"""


def with_bench(folder, pyproject):
    """A repository whose `./bench` reports the time that its file `speed` has."""
    repository = Repository(folder)
    (folder / "spikes").touch()
    (folder / "pyproject.toml").write_text(pyproject)
    (folder / "bench").write_text(_BENCH)
    (folder / "bench").chmod(0o755)
    return repository
