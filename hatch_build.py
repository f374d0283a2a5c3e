"""Puts GraphiQL's files into the wheel, so that it works without the internet."""

import base64
import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PINS = "kernelgraph/server/graphiql_files.json"
VENDOR = "kernelgraph/server/static/vendor"
Pin = dict[str, str]


def matches(pin: Pin, path: Path) -> bool:
    digest = base64.b64encode(hashlib.sha384(path.read_bytes()).digest()).decode()
    return pin["integrity"] == f"sha384-{digest}"


def vendor(pins: list[Pin], folder: Path) -> None:
    """Fetches the files with npm. It keeps none of them unless all have the right hash."""
    if all((folder / pin["file"]).exists() and matches(pin, folder / pin["file"]) for pin in pins):
        return
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as packed:
        packages = sorted({pin["package"] for pin in pins})
        command = ["npm", "pack", "--ignore-scripts", "--fetch-retries=0", *packages]
        subprocess.run(command, cwd=packed, check=True, capture_output=True, timeout=90)
        (files := Path(packed, "files")).mkdir()
        for pin in pins:
            with tarfile.open(Path(packed, pin["package"].replace("@", "-") + ".tgz")) as archive:
                member = archive.extractfile(f"package/{pin['path']}")
                (files / pin["file"]).write_bytes(member.read() if member else b"")
            if not matches(pin, files / pin["file"]):
                raise ValueError(f"{pin['file']} has the wrong hash")
        shutil.copytree(files, folder)


class VendorGraphiQL(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        pinned = json.loads(Path(self.root, PINS).read_text())
        try:
            vendor(pinned["files"], Path(self.root, VENDOR))
        except (OSError, subprocess.SubprocessError, ValueError) as error:
            self.app.display_warning(
                f"Could not fetch GraphiQL with npm ({error}). "
                f"Browsers will load it from {pinned['cdn']}."
            )
        build_data["artifacts"].append(f"/{VENDOR}/*")
