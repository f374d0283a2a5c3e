"""Finding a `mongod` program, and fetching one where the machine has none."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.db.engine.client import OLDEST_SERVER

SERIES = "8.0"
CHANNEL = "conda-forge"
_INSTALLER = Path(__file__).with_name("conda.py")


def find_mongod(configured: Path | None, cache: Path, channel: str = CHANNEL) -> Path:
    if configured:
        if _version(configured) < OLDEST_SERVER:
            raise ExpectedError(f"KERNELGRAPH_MONGOD: {configured} is not mongod 6.0 or later.")
        return configured
    prefix = cache / f"mongodb-{SERIES}"
    # Once we have fetched a mongod we keep to it, since another version may not read its files.
    if not (prefix / "complete").exists():
        on_path = shutil.which("mongod")
        if on_path and _version(Path(on_path)) >= OLDEST_SERVER:
            return Path(on_path)
        _fetch(prefix, channel)
    return prefix / "bin" / "mongod"


def _version(program: Path) -> tuple[int, ...]:
    try:
        printed = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    except OSError:
        return ()
    match = re.search(r"db version v(\d+)\.(\d+)", printed)
    return tuple(map(int, match.groups())) if match else ()


def _fetch(prefix: Path, channel: str) -> None:
    # A mirror's URL may hold a password or a token.
    source = channel if channel == CHANNEL else "the channel in KERNELGRAPH_CONDA_CHANNEL"
    print(f"Fetching MongoDB {SERIES} from {source} into {prefix}, once.", file=sys.stderr)
    done = subprocess.run(
        [sys.executable, "-P", _INSTALLER, f"mongodb {SERIES}.*", prefix],
        env=os.environ | {"CHANNEL": channel},
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.returncode == -signal.SIGINT:
        raise KeyboardInterrupt
    if done.returncode:
        said = re.sub(r"/t/[^/\s]+/", "/t/TOKEN/", done.stdout.strip())
        cause = said or f"the download ended with exit status {done.returncode}."
        raise ExpectedError(
            f"Could not download MongoDB {SERIES} from {source}: {cause}\n"
            "Check the network and KERNELGRAPH_CACHE_DIR, and try again. Or install MongoDB and "
            "put mongod on PATH or in KERNELGRAPH_MONGOD, or set KERNELGRAPH_MONGO_URL to a "
            "replica set."
        )
