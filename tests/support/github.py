"""Stand-ins for GitHub: its API for comments, and a runner of a composite action's steps."""

import json
import re
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import parse_qs, urlsplit

from ruamel.yaml import YAML

from bench.processes import environment

BOT, PULL = "github-actions[bot]", 7
_ISSUES = "/repos/acme/kernels/issues"


class _Comments(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        assert url.path == f"{_ISSUES}/{PULL}/comments"
        asked = {name: int(value) for name, [value] in parse_qs(url.query).items()}
        size, page = min(asked.get("per_page", 30), 100), asked.get("page", 1)
        self._reply(200, self.server.comments[(page - 1) * size : page * size])

    def do_POST(self):
        assert self.path == f"{_ISSUES}/{PULL}/comments"
        if body := self._body():
            self._reply(201, self.server.add(BOT, body))

    def do_PATCH(self):
        comment = self.server.comments[int(self.path.removeprefix(f"{_ISSUES}/comments/")) - 1]
        if body := self._body():
            comment["body"] = body
            self._reply(200, comment)

    def _body(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))["body"]
        if self.headers["authorization"] != "Bearer may-write":
            return self._reply(403, {"message": "Resource not accessible by integration"})
        return body if len(body) <= 65_536 else self._reply(422, {"message": "Too long"})

    def _reply(self, status, content):
        self.send_response(502 if self.server.is_down else status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


class Api(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Comments)
        self.url, self.comments, self.is_down = f"http://127.0.0.1:{self.server_port}", [], False

    def add(self, author, body):
        self.comments.append(
            {"id": len(self.comments) + 1, "user": {"login": author}, "body": body}
        )
        return self.comments[-1]


@contextmanager
def running_api():
    with Api() as api:
        threading.Thread(target=api.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()


@dataclass
class Job:
    passed: bool
    steps: list[str]  # those that ran
    log: str
    summary: str


class Runner:
    """It knows only the expressions that our action has, and raises on any other."""

    def __init__(self, action, repository, api, temp):
        self._action, self._repository, self._api, self._temp = action, repository, api, temp

    def run(self, event, inputs, *, ref="refs/heads/main", fork=False, path=()):
        action = YAML(typ="safe").load(self._action / "action.yml")
        assert inputs.keys() <= action["inputs"].keys()
        context = {
            "github.token": "may-read" if fork else "may-write",
            "github.job": "bench",
            "github.event.repository.default_branch": "main",
        }
        for name, about in action["inputs"].items():
            given = inputs[name] if name in inputs else _filled(about["default"], context)
            context[f"inputs.{name}"] = given
        temp = Path(mkdtemp(dir=self._temp))
        env, job = self._variables(event, ref, temp), Job(True, [], "", "")
        env["PATH"] = ":".join([*map(str, path), env["PATH"]])
        for step in action["runs"]["steps"]:
            if _is_due(step.get("if"), context, job.passed):
                self._step(step, context, env, job)
        job.summary = Path(env["GITHUB_STEP_SUMMARY"]).read_text()
        return job

    def _variables(self, event, ref, temp):
        sha, is_pull = self._repository.git("rev-parse", "HEAD"), event.startswith("pull_request")
        payload = {"pull_request": {"number": PULL, "head": {"sha": sha}}} if is_pull else {}
        (temp / "event.json").write_text(json.dumps(payload))
        (temp / "summary.md").touch()
        return {name: value for name, value in environment({}).items() if name != "PYTHONPATH"} | {
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTION_PATH": str(self._action),
            "GITHUB_API_URL": self._api.url,
            "GITHUB_REPOSITORY": "acme/kernels",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_REF": f"refs/pull/{PULL}/merge" if event == "pull_request" else ref,
            "GITHUB_SHA": sha,
            "GITHUB_OUTPUT": str(temp / "output"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
        }

    def _step(self, step, context, env, job):
        assert step["shell"] == "bash"
        (output := Path(env["GITHUB_OUTPUT"])).write_text("")
        done = subprocess.run(
            [
                "bash",
                "--noprofile",
                "--norc",
                "-eo",
                "pipefail",
                "-c",
                _filled(step["run"], context),
            ],
            cwd=self._repository.folder / _filled(step.get("working-directory", "."), context),
            env=env | {name: _filled(text, context) for name, text in step["env"].items()},
            capture_output=True,
            text=True,
        )
        for name, _, value in (line.partition("=") for line in output.read_text().splitlines()):
            context[f"steps.{step.get('id')}.outputs.{name}"] = value
        job.passed &= done.returncode == 0
        job.steps.append(step["name"])
        job.log += done.stdout + done.stderr


def _value(name, context):
    return context.get(name, "") if name.startswith("steps.") else context[name]


def _filled(text, context):
    return re.sub(r"\$\{\{ (.*?) }}", lambda found: _value(found[1], context), text)


def _is_due(condition, context, passed):
    """After a failure, a step runs only if its condition asks about the job's status."""
    if condition is None:
        return passed
    found = re.fullmatch(r"\$\{\{ (!cancelled\(\) && )?(\S+) == '(\w+)' }}", condition)
    return (passed or bool(found[1])) and _value(found[2], context) == found[3]
