"""An answer says at which commit its run was measured."""

import json

from bench.processes import command
from tests.support.agents import over_http
from tests.support.kernels import listed
from tests.support.pages import words

SHA, AT = "ab" * 20, "2026-03-04T05:06:07.000Z"


async def test_the_command_the_tool_and_the_search_show_the_commit_and_its_date(
    server, get, tmp_path
):
    (results := tmp_path / "r.json").write_text(json.dumps(listed("rmsnorm", 9, batch_size=16)))

    def run(*arguments):
        done = command(*arguments, f"--url={server.url}", token=server.admin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    commit = [f"--commit={SHA}", "--branch=main", f"--committed-at={AT}"]
    run("import", results, "--gpu=B200", "--project=acme", *commit)
    asked = ["resolve", "rmsnorm", "--gpu=B200", "--axes=batch_size=16"]
    assert f"commit    {SHA[:12]} of 2026-03-04" in run(*asked)
    [found] = json.loads(run(*asked, "--json"))["exact"]
    assert found["run"]["commit"] == {"sha": SHA, "committedAt": AT, "url": None}
    assert f"commit {SHA[:12]} of 2026-03-04" in words(get("/search?q=rmsnorm"))
    async with over_http(server) as agent:
        answer = await agent("resolve", operation="rmsnorm", gpu="B200", axes={"batch_size": 16})
    assert [(each["commit"], each["committed_at"]) for each in answer["exact"]] == [(SHA, AT)]
