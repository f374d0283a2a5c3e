#!/bin/sh
# Gets the browser and Node.js that the tests need, where the machine lacks them.
# Prints the folder that it may have put Node.js in.
set -eu
node="$PWD/.venv/node"
{
    if ! command -v chromium >/dev/null; then
        .venv/bin/playwright install --only-shell chromium
    fi
    if ! command -v npm >/dev/null && [ ! -e "$node/bin/npm" ]; then
        .venv/bin/python -c '
import asyncio, sys
from rattler import VirtualPackage, install, solve

async def main():
    packages = await solve(["conda-forge"], ["nodejs 22.*"], virtual_packages=VirtualPackage.detect())
    await install(packages, sys.argv[1])

asyncio.run(main())' "$node"
    fi
    # The first install could not fetch GraphiQL without npm.
    if [ ! -d kernelgraph/server/static/vendor ]; then
        PATH="$PATH:$node/bin" .venv/bin/pip install --quiet --no-deps --editable .
    fi
} >&2
echo "$node/bin"
