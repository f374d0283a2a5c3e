#!/bin/sh
# Gets the browser, Node.js and actionlint that the tests need, where the machine lacks them.
# Prints the folders that it may have put programs in, for PATH.
set -eu
node="$PWD/.venv/node"
actionlint="$PWD/.venv/actionlint"

# Its arguments are a program, the package of conda-forge that has it, and the folder for that.
get() {
    if ! command -v "$1" >/dev/null; then
        CHANNEL=conda-forge .venv/bin/python -P db/admin/conda.py "$2" "$3"
    fi
}

{
    if ! command -v chromium >/dev/null; then
        .venv/bin/playwright install --only-shell chromium
    fi
    get npm "nodejs 22.*" "$node"
    get actionlint "actionlint >=1.7.12,<2" "$actionlint"
    # The first install could not fetch GraphiQL without npm.
    if [ ! -d kernelgraph/server/static/vendor ]; then
        PATH="$PATH:$node/bin" .venv/bin/pip install --quiet --no-deps --editable .
    fi
} >&2
echo "$node/bin:$actionlint/bin"
