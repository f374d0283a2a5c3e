"""Control and direction characters in users' text reach no terminal, Markdown, log or page raw."""

import ast
import json
import logging
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest

from bench.clients import PUBLISH
from bench.factories import bundle, entry, id_of
from bench.processes import command
from kernelgraph.catalog.common import escapes
from kernelgraph.cli.main import COMMANDS
from kernelgraph.server import logs
from tests.support.api import ROOT

DIRECTION = "\u061c\u200e\u200f\u202a\u202e\u2066\u2069\u2028\u2029"
HOSTILE = f"a\x1b[2J\x9b\x7f\r\t{DIRECTION}\nforged [red]|b"
HONEST = "می\u200cشود 👩\u200d💻 核"
RAW = re.compile(f"[\x00-\x09\x0b-\x1f\x7f-\x9f{DIRECTION}]|^[\\s│]*forged", re.MULTILINE)
TABLE_FLAGS = ("--unit=ms", "--operation=gemm", "--axes=M", f"--gpu={HOSTILE}")
RUNS = [entry(1000, HOSTILE, gpu=HOSTILE, project="p"), entry(2000, HONEST, project="q")]


def assert_escaped(text):
    assert RAW.findall(text) == [], text
    assert "\\u202e" in text


def output_of(cli, *arguments):
    result = cli(*arguments)
    # This is what was written. `result.stdout` would hide a carriage return.
    return (result.stdout_bytes + result.stderr_bytes).decode()


@pytest.fixture
def stocked(cli):
    cli.imports(cli.file("runs.json", bundle(*RUNS)))
    return cli


@pytest.mark.parametrize("flags", [(), ("--json",)], ids=["text", "json"])
def test_commands_escape_what_is_stored_or_read(cli, flags):
    runs = cli.file(f"{HOSTILE}.json", bundle(*RUNS))
    table = cli.file(f"{HOSTILE}.csv", f'M,"{HOSTILE}"\n1,2.5\n2,x\n')
    for arguments in (
        ("import", runs),
        ("import", table, *TABLE_FLAGS),
        ("import", table),
        ("import", cli.file("key.json", {"runs": [], HOSTILE: []})),
        ("import", f"missing {HOSTILE}"),
        ("check", runs, "--against", HOSTILE),
        ("search", "rmsnorm", f'gpu:"{HOSTILE}"'),
        ("compare", *map(id_of, RUNS)),
    ):
        assert_escaped(output_of(cli, *arguments, *flags))


def test_json_keeps_its_values(stocked):
    printed = output_of(stocked, "query", "{ gpus { product } }")
    assert_escaped(printed)
    assert {"product": HOSTILE} in json.loads(printed)["data"]["gpus"]
    exported = output_of(stocked, "export", "-")
    assert_escaped(exported)
    assert_escaped(output_of(stocked, "export", HOSTILE))
    whole = (stocked.folder / HOSTILE).read_bytes()
    assert list(map(json.loads, exported.splitlines())) == list(map(json.loads, whole.splitlines()))


def test_markdown_has_one_row_for_each_case_and_no_markup(stocked):
    name = "<b>`x`</b> *y* _z_ [l](u) &#x202e; a_b"
    path = stocked.file("new.json", bundle(*RUNS, entry(1000, name)))
    printed = stocked("check", path, "--against", f"<i>{HOSTILE}", "--markdown").stdout
    assert_escaped(printed)
    summary, _, rows, *_ = printed.split("\n\n")
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in rows.splitlines()] == [5] * 5
    assert r"\<b>\`x\`\</b> \*y\* \_z\_ \[l](u) \&#x202e; a_b" in printed
    assert r"against \<i>" in summary
    assert HONEST in printed


def test_verify_and_token_escape_what_is_stored(stocked, database):
    database.runs.update_many({}, {"$set": {"gpu": HOSTILE + "!"}})
    assert_escaped(output_of(stocked, "verify"))
    stocked("token", "create", "me", "--scope=attest")
    database.tokens.update_many({}, {"$set": {"name": HOSTILE}})
    for arguments in (("list",), ("list", "--json"), ("revoke", HOSTILE)):
        assert_escaped(output_of(stocked, "token", *arguments))


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_a_usage_error_escapes_the_argument(cli, name):
    assert_escaped(output_of(cli, *filter(None, [name]), f"--{HOSTILE}"))


@pytest.mark.parametrize(
    "answer",
    [
        {"errors": [{"message": HOSTILE}]},
        {"state": "interrupted", "error": HOSTILE, "refusalCount": 0},
        {"message": HOSTILE},
    ],
    ids=["error", "interruption", "proxy"],
)
def test_what_a_server_says_is_escaped(answer, tmp_path):
    class Answering(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    (tmp_path / "run.json").write_text(json.dumps(entry()))
    with HTTPServer(("127.0.0.1", 0), Answering) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.02], daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}"
        done = command("import", tmp_path / "run.json", "--url", url)
        httpd.shutdown()
    assert (done.returncode, done.stderr[:7]) == (1, "Error: ")
    assert_escaped(done.stderr)


def test_commands_print_only_through_the_output_module():
    printing = {"print", "echo", "secho", "Console", "stdout", "stderr", "pprint"}
    found = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "kernelgraph/cli").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if {getattr(node, part, None) for part in ("id", "attr", "name")} & printing
    }
    assert found == {"kernelgraph/cli/common/output.py", "kernelgraph/cli/common/terminal.py"}


@pytest.mark.parametrize("as_json", [False, True])
def test_the_log_escapes_messages_and_tracebacks(as_json):
    try:
        raise ValueError(HOSTILE)
    except ValueError:
        record = logging.LogRecord("kernelgraph", 40, "", 0, "Got %s", (HOSTILE,), sys.exc_info())
    line = logs.Formatter(as_json).format(record)
    assert_escaped(line)
    if as_json:
        assert json.loads(line)["message"] == f"Got {HOSTILE}"
    else:
        first, *others = line.split("\n")
        assert first.endswith("|b") and all(each.startswith("  | ") for each in others)


def test_pages_show_direction_characters_escaped(server):
    asked = {"query": PUBLISH, "variables": {"bundle": bundle(*RUNS)}}
    httpx2.post(
        f"{server.url}/graphql", json=asked, headers={"authorization": f"Bearer {server.admin}"}
    )
    for path in ("/", "/search", "/operations/rmsnorm", f"/runs/{id_of(RUNS[0])}"):
        page = httpx2.get(server.url + path).text
        assert "\\u202e" in page and not set(page) & set(DIRECTION)
    assert HONEST in httpx2.get(server.url).text


def test_honest_text_is_left_as_it_is():
    for escaped in (escapes.as_line, escapes.as_markdown, escapes.in_json, escapes.in_html):
        assert escaped(HONEST) == HONEST
