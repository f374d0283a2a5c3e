"""The steps of action.yml, against a real server and stand-ins for GitHub."""

import json
import re
import shutil
import subprocess
from itertools import count

import pytest
from ruamel.yaml import YAML

from bench.factories import benchmark_data
from kernelgraph import Client
from tests.project.test_manual import blocks
from tests.support.api import ROOT
from tests.support.github import BOT, Runner, running_api
from tests.support.repository import Repository, with_bench

pytestmark = pytest.mark.install
PAGE, ACTION = ROOT / "docs/jobs/ci.md", (ROOT / "action.yml").read_text()
_projects = count()


def shortcut_to(light, folder):
    """Installing takes most of a job's time, so this `python3` lends it an installed client."""
    (lent := folder / "venv/bin").mkdir(parents=True)
    scripts = {
        lent / name: f'exec {light.with_name(name)} "$@"' for name in ("python", "kernelgraph")
    }
    scripts |= {lent / "pip": "", folder / "python3": f'cp -r {lent.parent} "${{@: -1}}"'}
    for path, script in scripts.items():
        path.write_text(f"#!/bin/bash\n{script}\n")
        path.chmod(0o755)
    return folder


class Team:
    """A repository that is set up as the manual says, and whose main takes 100 µs."""

    def __init__(self, checkout, light, server, api, folder):
        self.api, self.project = api, f"acme{next(_projects)}"
        settings = blocks(PAGE, "toml")[0].replace("acme", self.project)
        self.repository = with_bench(folder / "kernels", settings)
        self.repository.commit(speed=100)
        (past := folder / "past.json").write_text(
            json.dumps(benchmark_data({"softmax": [100] * 9}, "us"))
        )
        with Client(server.url, server.admin) as client:
            client.record(past, gpu="B200", project=self.project)
        step = YAML(typ="safe").load(blocks(PAGE, "yaml")[0])["jobs"]["bench"]["steps"][-1]
        self._inputs = step["with"] | {"url": server.url, "token": server.admin}
        self._runner, self._server = Runner(checkout, self.repository, api, folder), server
        self._shortcut = shortcut_to(light, folder / "shortcut")

    def on(self, event, *, ref="refs/heads/main", fork=False, installs=False, **inputs):
        inputs = self._inputs | ({"token": ""} if fork else {}) | inputs
        return self._runner.run(
            event, inputs, ref=ref, fork=fork, path=[] if installs else [self._shortcut]
        )

    def recorded(self):
        asked = """query($it: String!) {
          project(slug: $it) { series(first: 2) { nodes { branch wholePlot { shas } } } }
        }"""
        with Client(self._server.url) as client:
            [series] = client.query(asked, it=self.project)["project"]["series"]["nodes"]
        return series["branch"], series["wholePlot"]["shas"][9:]


@pytest.fixture
def team(checkout, light, server, tmp_path):
    with running_api() as api:
        yield Team(checkout, light, server, api, tmp_path)


def test_main_is_recorded_and_another_branch_is_only_checked(team):
    head = team.repository.commit(speed=101)
    team.repository.git("checkout", "--quiet", "--detach")
    job = team.on("push", installs=True)
    assert job.passed and job.summary == "", job.log
    team.repository.commit(speed=102)
    job = team.on("push", ref="refs/heads/idea")
    assert job.passed and "**Passed.**" in job.summary and "Measure again" not in job.steps
    assert (team.recorded(), team.api.comments) == (("main", [head]), [])


def test_a_tag_is_recorded_so_that_it_can_be_compared_and_has_no_rank(team, server):
    team.repository.commit(speed=50)
    job = team.on("push", ref="refs/tags/v1.2")
    assert job.passed, job.log
    with Client(server.url) as client:
        assert client.compare(team.project, "main", "v1.2")["geomeanTimesWorse"] == 0.5
        tagged = f'{{commit: "v1.2", project: "{team.project}"}}'
        asked = f"{{ runs(filter: {tagged}) {{ nodes {{ rank }} }} }}"
        assert client.query(asked)["runs"]["nodes"] == [{"rank": None}]


def test_a_pull_request_has_one_comment_that_follows_its_pushes(team):
    for _ in range(120):
        team.api.add("reviewer", "Nice.")
    slow = team.repository.commit(speed=120)
    job = team.on("pull_request")
    [comment] = team.api.comments[120:]
    assert not job.passed and "Measure again" in job.steps
    assert f"### bench at {slow[:12]}\n\n**Failed.** 1 regression" in comment["body"]
    assert comment["user"]["login"] == BOT and comment["body"].endswith(job.summary)

    forged = team.api.comments[0]["body"] = comment["body"]
    mended = team.repository.commit(speed=100, spikes="150\n")
    job = team.on("pull_request")
    assert job.passed and "Measure again" in job.steps, job.log
    assert f"{mended[:12]}\n\n**Passed.**" in comment["body"]
    assert (len(team.api.comments), team.api.comments[0]["body"]) == (121, forged)

    job = team.on("pull_request", run="false | cat")
    assert not job.passed and "could not be run" in comment["body"]
    assert team.recorded() == ("main", [])


@pytest.mark.parametrize(("speed", "verdict"), [(100, "Passed"), (120, "Failed")])
def test_a_fork_is_gated_with_no_token_and_no_comment(team, speed, verdict):
    team.repository.commit(speed=speed)
    job = team.on("pull_request", fork=True)
    assert job.passed == (verdict == "Passed") and f"**{verdict}.**" in job.summary, job.log
    assert team.api.comments == [] and "::notice::" in job.log


def test_inputs_stay_text_and_the_bench_sees_no_token(team, server):
    odd = "a \"b\" 'c' $(touch obeyed); `touch obeyed`"
    team.api.add(BOT, "<!-- kernelgraph 0123456789abcdef -->\nAnother job's verdicts")
    inputs = {
        "name": f"{odd} -->",
        "results": f"-{odd}",
        "flags": f"  --ignore={odd}\n\n--gpu=B200\n",
    }
    job = team.on("pull_request", run='env > seen; ./bench > "./$KG_RESULTS"; echo Done', **inputs)
    assert job.passed and f"No case matches the pattern {odd} of" in job.log, job.log
    assert len(team.api.comments) == 2 and team.api.comments[0]["body"].endswith("job's verdicts")
    assert not (team.repository.folder / "obeyed").exists()
    seen = (team.repository.folder / "seen").read_text()
    assert server.admin not in seen and "may-write" not in seen
    assert [
        step for step in YAML(typ="safe").load(ACTION)["runs"]["steps"] if "${{" in step["run"]
    ] == []


def test_an_error_fails_at_once_and_an_outage_of_github_is_a_warning(team):
    team.api.is_down = True
    job = team.on("pull_request", flags="--better=sideways")
    assert not job.passed and "Measure again" not in job.steps and "higher or lower" in job.log
    assert "could not be run" in job.summary
    assert "::warning::The comment could not be posted" in job.log and "Traceback" not in job.log


def test_the_event_that_gives_a_fork_secrets_is_refused(team):
    job = team.on("pull_request_target")
    assert (job.passed, job.steps) == (False, ["Install the client"])


def test_the_manual_lists_every_input():
    listed = re.findall(r"^\| `([\w-]+)` \|", PAGE.read_text(), re.M)
    assert listed == list(YAML(typ="safe").load(ACTION)["inputs"])


def complaints(folder, action):
    """actionlint reads an action only through a workflow that uses it, and skips its steps.

    So it gets the manual's workflow, and one that has the action's inputs and steps as its own.
    """
    assert shutil.which("actionlint"), "`make test` installs actionlint where it is missing"
    Repository(folder)
    (folder / "action.yml").write_text(action)
    (workflows := folder / ".github/workflows").mkdir(parents=True)
    using = blocks(PAGE, "yaml")[0].replace("OWNER/kernelgraph@COMMIT", "./")
    (workflows / "using.yml").write_text(using)
    parsed = YAML(typ="safe").load(action)
    inputs = {name: {"type": "string"} for name in parsed["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": parsed["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    YAML().dump(steps, workflows / "steps.yml")
    done = subprocess.run(["actionlint", "-oneline"], cwd=folder, capture_output=True, text=True)
    assert bool(done.returncode) == bool(done.stdout), done.stderr
    return done.stdout


def test_actionlint_finds_no_fault(tmp_path):
    assert complaints(tmp_path, ACTION) == ""


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("using: composite", "using: composit", 'invalid runner name "composit"'),
        ("\n  url:", "\n  address:", 'input "url" is not defined'),
        ("steps.first.outputs", "steps.frist.outputs", 'property "frist" is not defined'),
    ],
)
def test_actionlint_would_find_a_fault(tmp_path, right, wrong, complaint):
    assert complaint in complaints(tmp_path, ACTION.replace(right, wrong))
