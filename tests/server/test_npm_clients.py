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


def example(words, server):
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/jobs/api.md").read_text(), re.S)
    [found] = [block for block in blocks if words in block]
    return found.replace(":8000", f":{server.port}")


def test_all_61_graphql_http_audits_pass(server, node_folder):
    env = {**os.environ, "KERNELGRAPH_URL": server.url}
    results = json.loads(subprocess.check_output(["node", "audit.js"], cwd=node_folder, env=env))
    assert len(results) == 61
    assert [each for each in results if each["status"] != "ok"] == []


@pytest.mark.parametrize("client", ["graphql-ws", "graphql-sse"])
async def test_the_manuals_example_hears_each_run_once_across_a_crash(
    server, admin, node_folder, client
):
    (script := node_folder / f"{client}.js").write_text(example(f'from "{client}"', server))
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


async def test_the_manuals_type_policies_keep_what_apollo_would_evict(server, admin, node_folder):
    [run] = await admin.publish(entry(of=operation("apollo")))
    (node_folder / "manual.js").write_text(example('from "@apollo/client"', server))
    env = {**os.environ, "KERNELGRAPH_URL": server.url, "RUN": run}
    found = json.loads(subprocess.check_output(["node", "apollo.js"], cwd=node_folder, env=env))
    assert found["plain"]["queries"] == [False] * 6
    assert found["manual"]["queries"] == [True] * 6
    assert {"Run.primaryMeasurement", "Run.measurements"} < found["plain"]["fields"].keys()
    assert set(found["plain"]["fields"].values()) == {False}
    assert found["manual"]["fields"] == dict.fromkeys(found["plain"]["fields"], True)


def test_codegen_gives_each_scalar_the_manuals_type(server, node_folder):
    config = example("strictScalars", server)
    scalars = re.findall(r"^scalar (\w+)", (ROOT / "schema.graphql").read_text(), re.M)
    assert re.findall(r"^ {8}(\w+):", config, re.M) == sorted(scalars)
    (node_folder / "codegen.yml").write_text(config)
    (node_folder / "src").mkdir()
    fields = "digest observedAt manifest environment { hardware { memoryBytes } }"
    (node_folder / "src/run.graphql").write_text(f'query One {{ run(id: "x") {{ {fields} }} }}')
    codegen = node_folder / "node_modules/.bin/graphql-codegen"
    done = subprocess.run([codegen], cwd=node_folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    made = (node_folder / "src/kernelgraph.ts").read_text()
    for typed in ("digest: string", "observedAt: string", "manifest: unknown", "Bytes: number"):
        assert typed in made
