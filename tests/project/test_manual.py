"""The manual's examples work as pasted."""

import json
import os
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import httpx2
import pytest

from bench.processes import KERNELGRAPH, Server, environment, mongod_path, wait_for
from kernelgraph.server.settings import Settings
from kernelgraph.sources.files.files import File
from kernelgraph.sources.reading import Reading
from tests.support.api import ROOT
from tests.support.issuer import running_issuer
from tests.support.receiver import Receiver
from tests.support.repository import with_bench

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE_RUN = ROOT / "kernelgraph/server/demo/nvfp4-dual-gemm.json"


def blocks(page, language, heading=None):
    text = page.read_text()
    if heading:
        text = text.split(f"# {heading}\n")[1].partition("\n##")[0]
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def paste(commands, mongo_url, folder, server=None, program=KERNELGRAPH):
    """Gives what they print. The manual's server is on port 8000, which a test cannot count on."""
    script = "\n".join([f'kernelgraph() {{ {shlex.join(program)} "$@"; }}', *commands])
    script = script.replace("http://127.0.0.1:8000", server.url) if server else script
    env = environment({"mongo_url": mongo_url, "mongod": mongod_path()})
    # An example may write under $HOME, which would outlast the test and fail its next run.
    env["HOME"] = str(folder)
    env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script], env=env, cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.bulk
def test_the_tutorial_ranks_a_run_and_catches_a_slowdown(new_url, tmp_path):
    page = ROOT / "docs/tutorial.md"
    install, folder, rival, own, passing, failing, query, serve = blocks(page, "sh")
    assert install.endswith("pip install .\n") and serve == "kernelgraph serve\n"
    steps = [folder, rival, own, passing, f"{failing.strip()} || echo exit $?", query]
    printed, _, answer = paste(steps, new_url, tmp_path).partition("exit 1\n")
    assert re.findall(r"\d of \d", printed) == ["1 of 1", "1 of 2"]
    assert re.findall(r"× +(ok|regression)", printed) == ["ok", "regression"]
    for shown in blocks(page, "text"):
        # A run's id depends on when it was imported.
        row = re.sub(r"^\w{12}", "...", shown.splitlines()[1])
        parts = (re.escape(" ".join(part.split())) for part in row.split("..."))
        assert re.search(".*".join(parts), re.sub(" +", " ", printed)), row
    runs = json.loads(answer)["data"]["runs"]["nodes"]
    assert {run["implementation"]["name"]: run["rank"] for run in runs} == {"fused": 1, "eager": 2}
    with Server(tmp_path, mongo_url=new_url) as server:
        assert "fused" in httpx2.get(f"{server.url}/search?q=rmsnorm").text


@pytest.mark.bulk
def test_the_shell_examples_on_writing_run_in_order(new_url, tmp_path):
    commands = [f"kernelgraph import {REFERENCE_RUN}", *blocks(ROOT / "docs/jobs/publish.md", "sh")]
    printed = paste(commands, new_url, tmp_path)
    assert '"evidenceLevel": "VERIFIED"' in printed
    assert '"action": "REINSTATED"' in printed


@pytest.mark.bulk
def test_the_contest_ends_with_the_standings_that_the_manual_shows(new_url, tmp_path):
    page = ROOT / "docs/jobs/leaderboard.md"
    with Server(tmp_path, mongo_url=new_url) as server:
        commands = ["exec 2>&1", *blocks(page, "sh", "Run a contest")]
        printed = paste(commands, new_url, tmp_path, server)
        shown = httpx2.get(f"{server.url}/contests/softmax").raise_for_status().text
    assert printed.count("This enters the contest softmax") == 2
    rows = json.loads(printed[printed.rindex("\n{\n") :])["data"]["contest"]["standings"]["nodes"]
    row = "| {rank} | {project[name]} | {entered} | {wins} | {geomeanTimesBehindLeader:.4g} |"
    assert [row.format(**each) for each in rows] == re.findall(r"\| \d \|.*", page.read_text())
    assert shown.index(">blue<") < shown.index(">red<")


@pytest.mark.bulk
def test_the_private_server_answers_the_manuals_token(new_url, tmp_path):
    starting, asking = blocks(ROOT / "docs/jobs/access.md", "sh", "Make the server private")
    creating, serving = starting.splitlines()
    assert serving == "KERNELGRAPH_READ_ACCESS=token kernelgraph serve"
    with Server(tmp_path, mongo_url=new_url, read_access="token") as server:
        printed = paste([creating, asking], new_url, tmp_path, server)
    assert '"ada"' in printed
    assert '"totalCount": 0' in printed


@pytest.mark.bulk
def test_a_teams_lead_makes_lists_and_revokes_a_token(new_url, tmp_path):
    commands = blocks(ROOT / "docs/jobs/access.md", "sh", "Manage tokens through the API")
    with Server(tmp_path, mongo_url=new_url) as server:
        printed = paste(commands, new_url, tmp_path, server)
    assert '"secret": "kg_' in printed
    assert '"name": "acme-nightly"' in printed


@pytest.mark.bulk
def test_an_admin_adds_and_lists_a_webhook(new_url, tmp_path):
    [commands] = blocks(ROOT / "docs/jobs/alerts.md", "sh", "Through the API")
    with Server(tmp_path, mongo_url=new_url) as server:
        export = f"export KERNELGRAPH_TOKEN={server.token('root', 'admin')}"
        printed = paste([export, commands], new_url, tmp_path, server)
    assert '"secret": "whsec_' in printed
    assert '"host": "https://ci.example.com"' in printed


@pytest.mark.bulk
def test_the_settings_for_a_ci_job_let_its_repository_publish_and_no_other(new_url, tmp_path):
    exports = blocks(ROOT / "docs/jobs/access.md", "sh", "A CI job with no stored secret")[0]
    settings = {
        name.lower(): value for name, value in re.findall(r"KERNELGRAPH_(\w+)=(\S+)", exports)
    }
    sub, audience = "repo:acme/kernels:ref:refs/heads/main", settings["oidc_audience"]
    (tmp_path / "results.json").write_text('[{"name": "softmax", "value": 9, "unit": "us"}]')
    importing = "kernelgraph import results.json --gpu B200 --url http://127.0.0.1:8000"
    fields = "publishedBy implementation { project { slug } }"
    asking = f"kernelgraph query '{{ runs {{ nodes {{ {fields} }} }} }}'"
    with (
        running_issuer() as issuer,
        Server(tmp_path, mongo_url=new_url, **settings | {"oidc_issuer": issuer.url}) as server,
    ):
        own = issuer.token(aud=audience, sub=sub, repository="acme/kernels")
        fork = issuer.token(aud=audience, sub=sub.replace("acme", "x"), repository="x/kernels")
        commands = [f"KERNELGRAPH_TOKEN={fork} {importing} >&2 && exit 1"]
        commands += [f"KERNELGRAPH_TOKEN={own} {importing} >&2", asking]
        printed = paste(commands, new_url, tmp_path, server)
    assert json.loads(printed)["data"]["runs"]["nodes"] == [
        {"publishedBy": "acme/kernels", "implementation": {"project": {"slug": "acme"}}}
    ]


@pytest.mark.install
def test_the_page_on_ci_leads_the_light_client_to_a_gate_a_plot_and_an_alert(
    new_url, tmp_path, light
):
    page = ROOT / "docs/jobs/ci.md"
    _, token, past, record, gate, curl, look, alert = blocks(page, "sh")
    repository = with_bench(tmp_path / "kernels", blocks(page, "toml")[0])
    for number in range(9):
        repository.commit(speed=100 + number % 3)

    with Server(tmp_path, mongo_url=new_url) as server, Receiver() as receiver:
        on_server = partial(paste, mongo_url=new_url, folder=repository.folder, server=server)
        run = partial(on_server, mongo_url="", program=[str(light)])
        exports = on_server([token, "export -p | grep KERNELGRAPH_[UT]"])
        exports += f"ALERT_URL={receiver.url}\n"
        run([exports, past, record])
        assert "answered 204" in on_server([exports, alert])
        by_curl = run([exports, curl])
        assert '"unchanged":1' in by_curl and "0 regressions in 1 matched" in by_curl
        verdicts = re.findall(r"(\d) regressions? in", run([exports, "echo 150 > spikes", gate]))
        assert verdicts == ["1", "0"]

        culprit = repository.commit(speed=113)
        with pytest.raises(AssertionError, match="1 regression in"):
            run([exports, gate])
        for _ in range(5):
            run([exports, record])
            repository.commit(speed=113)
        wait_for(lambda: len(receiver.messages) == 2, "the alert")
        assert receiver.messages[1]["data"]["commit"]["sha"] == culprit
        assert f"worse at {culprit[:12]}" in run([exports, look])
        assert culprit[:12] in httpx2.get(f"{server.url}/projects/acme/history").text


@pytest.mark.bulk
def test_the_example_on_source_code_prints_the_code(new_url, tmp_path):
    printed = paste(blocks(ROOT / "docs/jobs/source-code.md", "sh"), new_url, tmp_path)
    assert '"text": "# SPDX-License-Identifier: MIT\\ndef softmax(x): ...\\n"' in printed
    assert '"license": "MIT"' in printed


def test_the_example_on_versus_prints_its_geomean(new_url, tmp_path):
    page = ROOT / "docs/jobs/versus.md"
    assert blocks(page, "text")[0] in paste(blocks(page, "sh"), new_url, tmp_path)
    assert (tmp_path / "speedups.svg").read_text().startswith("<svg")


@pytest.mark.bulk
def test_the_manuals_backup_is_restored_into_the_embedded_database(new_url, tmp_path):
    page = ROOT / "docs/jobs/server.md"
    backing_up = [f"kernelgraph import {REFERENCE_RUN}", *blocks(page, "sh", "Back up")]
    restoring = ["unset KERNELGRAPH_MONGO_URL", *blocks(page, "sh", "Restore")]
    printed = paste([*backing_up, *restoring], new_url, tmp_path)
    assert re.search(r"Restored the database.*\nChecked .* 1 run, .*: 0 differences", printed)
    assert (tmp_path / "kernelgraph-restored").is_dir()


def test_every_graphql_example_answers(cli):
    cli.imports(REFERENCE_RUN)
    examples = [block for page in PAGES for block in blocks(page, "graphql")]
    assert len(examples) >= 3
    assert all(cli.query(example) for example in examples)


def test_every_setting_is_listed():
    listed = (ROOT / "docs/reference/settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in listed] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


def test_every_link_between_pages_leads_somewhere_and_every_page_has_one():
    linked = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            to = (page.parent / path).resolve() if path else page
            assert to.exists() and (not anchor or anchor in anchors(to)), (page.name, path, anchor)
            linked.add(to)
    assert set(PAGES[1:]) <= linked


def test_the_examples_on_choosing_find_the_catalogs_rmsnorm(catalog_url, tmp_path):
    _, asked, _, own = blocks(ROOT / "docs/jobs/find-a-kernel.md", "sh")
    printed = paste([asked], catalog_url, tmp_path)
    assert printed.startswith(blocks(ROOT / "README.md", "text")[0].removesuffix("  ...\n"))
    assert "1.199× behind" in paste([own], catalog_url, tmp_path)


def test_the_three_lines_record_a_result(cli, tmp_path):
    """Triton needs a GPU, so a module that times nothing stands in for it."""
    cli.file("triton/testing.py", "def do_bench(function):\n    return 0.0149\n")
    script = blocks(ROOT / "docs/jobs/import.md", "python")[0]
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    [placed] = cli.imports(cli.file("out", printed), "--gpu=B200", "--implementation=mine")["ranks"]
    assert (placed["implementation"], placed["value"]) == ("mine", "14.9 µs")
    assert "n = 4096" in placed["group"]


@pytest.mark.bulk
def test_the_examples_of_python_and_curl_record_and_check(new_url, tmp_path):
    (tmp_path / "triton").mkdir()
    (tmp_path / "triton/testing.py").write_text("def do_bench(function):\n    return 0.0149\n")
    (tmp_path / "results.json").write_text('[{"name": "gelu", "value": 9, "unit": "us"}]')
    (tmp_path / "kernel.py").write_text("pass\n")
    scripts = [
        f"python - <<'END'\n{each}END" for each in blocks(ROOT / "docs/jobs/python.md", "python")
    ]
    with Server(tmp_path, mongo_url=new_url) as server:
        token = f"export KERNELGRAPH_TOKEN={server.token('ci', 'publish', projects=['acme'])}"
        commands = [token, *scripts, *blocks(ROOT / "docs/jobs/upload.md", "sh")]
        printed = paste(commands, "", tmp_path, server)
    assert printed.startswith(f"14.9 µs is #1 of 1: {server.url}/runs/")
    assert "False 1 regression past 5%" in printed
    assert re.search(r"fused +9500.0 +ns +1\n", printed)
    assert printed.count('"created":1') == 2 and '"codePages":{"kernel.py"' in printed


def test_the_example_reader_reads_its_example(tmp_path):
    namespace = {}
    exec(blocks(ROOT / "docs/extending.md", "python")[0], namespace)
    path = tmp_path / "rows.json"
    path.write_text('{"kernel": "a", "op": "softmax", "size": 8, "micros": 14.9, "gpu": "B200"}')
    *_, last = namespace["FORMAT"].read(File(path.name, path), Reading())
    assert last.document.primary.display == "14.9 µs"
