"""A program that installs a conda package: `CHANNEL=conda-forge python conda.py PACKAGE FOLDER`.

It marks a whole install with the file `complete`, and prints only the cause of a failure.
The channel is no argument, since a mirror's URL may hold a password, which `ps` would show.

Rattler's threads go on using Python after they have answered, and can crash a process that is
shutting down. So rattler runs only here, and this process ends without a shutdown.
"""

import asyncio
import os
import signal
import sys
from pathlib import Path

from filelock import FileLock
from rattler import VirtualPackage, install, solve


async def _install(channel: str, package: str, folder: Path) -> None:
    with FileLock(folder.parent / "fetch.lock"):
        if not (folder / "complete").exists():
            found = await solve([channel], [package], virtual_packages=VirtualPackage.detect())
            await install(found, folder, cache_dir=folder.parent / "packages", show_progress=True)
            (folder / "complete").touch()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        asyncio.run(_install(os.environ["CHANNEL"], sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # Rattler's exceptions share no base class.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)
