"""The reference clients, running the manual's own examples."""

import asyncio
import json
import os
import re
import subprocess

import pytest

from bench.factories import entry, operation
from bench.processes import wait_for
from tests.support.api import ROOT

pytestmark = pytest.mark.install


def test_all_61_graphql_http_audits_pass(server, node_folder):
    env = {**os.environ, "KERNELGRAPH_URL": server.url}
    results = json.loads(subprocess.check_output(["node", "audit.js"], cwd=node_folder, env=env))
    assert len(results) == 61
    assert [each for each in results if each["status"] != "ok"] == []


@pytest.mark.parametrize("client", ["graphql-ws", "graphql-sse"])
async def test_the_manuals_example_hears_each_run_once_across_a_crash(
    server, admin, node_folder, client
):
    blocks = re.findall(r"```js\n(.*?)```", (ROOT / "docs/jobs/api.md").read_text(), re.S)
    [example] = [block for block in blocks if f'from "{client}"' in block]
    (script := node_folder / f"{client}.js").write_text(example.replace(":8000", f":{server.port}"))
    child = await asyncio.create_subprocess_exec("node", script, stdout=subprocess.PIPE)

    async def line():
        return (await asyncio.wait_for(child.stdout.readline(), 60)).decode().strip()

    try:
        assert (await line()).endswith("runs so far")
        await admin.publish(entry(2000, "first", of=operation(client)))
        assert await line() == "#1 2.00 µs A run of first"
        server.kill()
        wait_for(lambda: not server.ready(), "the server's end")
        server.spawn()
        await asyncio.to_thread(server.wait)
        await admin.publish(entry(3000, "second", of=operation(client)))
        assert await line() == "#2 3.00 µs A run of second"
    finally:
        child.kill()
        await child.wait()
