"""Puts GraphiQL's files into the wheel, so that it works without the internet."""

import base64
import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VENDOR = "server/static/vendor"
Pin = dict[str, str]


def matches(pin: Pin, content: bytes) -> bool:
    digest = base64.b64encode(hashlib.sha384(content).digest()).decode()
    return pin["integrity"] == f"sha384-{digest}"


def from_npm(pins: list[Pin]) -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        packages = sorted({pin["package"] for pin in pins})
        command = ["npm", "pack", "--ignore-scripts", "--fetch-retries=0", *packages]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=90)
        contents = []
        for pin in pins:
            with tarfile.open(Path(folder, pin["package"].replace("@", "-") + ".tgz")) as archive:
                member = archive.extractfile(f"package/{pin['path']}")
                contents.append(member.read() if member else b"")
        return contents


def from_cdn(cdn: str, pins: list[Pin]) -> list[bytes]:
    contents = []
    for pin in pins:
        with urllib.request.urlopen(f"{cdn}/{pin['package']}/{pin['path']}", timeout=15) as reply:
            contents.append(reply.read())
    return contents


def vendor(pins: list[Pin], cdn: str, folder: Path) -> list[str]:
    """Gives the reasons that it failed, or none. A file with the wrong hash is never kept."""
    paths = [folder / pin["file"] for pin in pins]
    if all(p.exists() and matches(pin, p.read_bytes()) for pin, p in zip(pins, paths, strict=True)):
        return []
    shutil.rmtree(folder, ignore_errors=True)
    ways: dict[str, Callable[[], list[bytes]]] = {cdn: lambda: from_cdn(cdn, pins)}
    if shutil.which("npm"):
        ways = {"npm": lambda: from_npm(pins), **ways}
    failures = []
    for name, fetch in ways.items():
        try:
            contents = fetch()
        except Exception as error:
            failures.append(f"{name}: {error}")
            continue
        if wrong := [p["file"] for p, c in zip(pins, contents, strict=True) if not matches(p, c)]:
            failures.append(f"{name}: wrong hash for {', '.join(wrong)}")
            continue
        folder.mkdir(parents=True)
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        return []
    return failures


class VendorGraphiQL(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        pinned = json.loads(Path(self.root, "server/graphiql_files.json").read_text())
        if failures := vendor(pinned["files"], pinned["cdn"], Path(self.root, VENDOR)):
            print(
                f"Could not fetch GraphiQL ({'; '.join(failures)}). "
                f"This installation will load it from {pinned['cdn']}.",
                file=sys.stderr,
            )
        build_data["artifacts"].append(f"/{VENDOR}/*")
