"""What the client sends again, what it keeps back, and what it says of a server."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.processes import command
from kernelgraph import Client, ExpectedError
from kernelgraph.catalog.publishing.summaries import Summary
from kernelgraph.client import remote
from tests.migrations.releases import unpacked
from tests.support.importing import cases

HANG_UP = None
DONE = (200, Summary().as_reply() | {"state": "done"}, {})
DATA = (200, {"data": {"a": 1}}, {})


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(remote, "_PAUSES", (0, 0))
    monkeypatch.setattr(remote, "_POLL_SECONDS", 0)


@contextmanager
def answering(*replies):
    """Gives its address, and the path and body of each request."""
    left, heard = list(replies), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            heard.append((self.path, body))
            if reply := left.pop(0):
                self.send_response(reply[0])
                for header in reply[2].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{httpd.server_port}", heard
        finally:
            httpd.shutdown()


@pytest.mark.parametrize(
    "failure", [HANG_UP, (502, "Bad gateway", {}), (429, {}, {"retry-after": "0"})]
)
def test_an_import_and_a_query_are_sent_again_whole(failure):
    with answering(failure, DONE, failure, DATA) as (url, heard), Client(url) as client:
        assert client.record(cases(1), gpu="T4")["state"] == "done"
        assert client.query("{ a }") == {"a": 1}
    assert heard[0] == heard[1] and b"case 0" in heard[1][1]


@pytest.mark.parametrize("failure", [HANG_UP, (502, "Bad gateway", {})])
def test_a_mutation_that_may_have_been_stored_is_not(failure):
    with (
        answering(failure, DATA) as (url, heard),
        Client(url) as client,
        pytest.raises(ExpectedError),
    ):
        client.query("mutation { a }")
    assert len(heard) == 1


def test_it_gives_up_and_shows_no_password():
    with (
        answering(*[HANG_UP] * 9) as (url, heard),
        Client(url.replace("//", "//me:hunter2@")) as client,
        pytest.raises(ExpectedError, match=f"Cannot reach {url}:"),
    ):
        client.query("{ a }")
    assert len(heard) == 3


def test_an_import_whose_server_died_is_followed_and_sent_again():
    def state(name, status=200, **more):
        return status, DONE[1] | {"id": "import:1", "state": name, **more}, {}

    replies = (state("running", 202), HANG_UP, state("running"), state("interrupted"), DONE)
    with answering(*replies) as (url, heard), Client(url) as client:
        assert client.record(cases(1), gpu="T4")["state"] == "done"
    assert [path for path, _ in heard] == ["/imports", *["/imports/import:1.json"] * 3, "/imports"]
    with (
        answering(state("running", 202), state("interrupted", error="It is over its quota")) as (
            url,
            _,
        ),
        Client(url) as client,
        pytest.raises(ExpectedError, match="over its quota"),
    ):
        client.record(cases(1), gpu="T4")


def test_a_folder_sends_only_what_may_be_results(tmp_path):
    for name in ("a.json", "b.log", "kernel.cu", "id_rsa", ".env", "notes.md"):
        (tmp_path / name).write_text(f"the text of {name}")
    with answering(DONE) as (url, heard), Client(url) as client:
        assert client.record(tmp_path, gpu="T4")["notRead"] == {"other files": 3}
    assert re.findall(rb"the text of (\S+)", heard[0][1]) == [b"a.json", b"b.log"]


def test_a_password_in_a_repositorys_address_is_not_sent():
    with answering(DONE) as (url, heard), Client(url) as client:
        client.record(
            cases(1), commit="a" * 40, repository="https://ci:hunter2@git.example/a/b.git"
        )
    assert b"https://git.example/a/b" in heard[0][1] and b"hunter2" not in heard[0][1]


@pytest.mark.bulk
def test_a_server_that_is_too_old_is_named(new_url, tmp_path):
    (path := tmp_path / "r.json").write_text(json.dumps(cases(1)))
    with unpacked("bbfe276", tmp_path).server(tmp_path, mongo_url=new_url) as old:
        for arguments in (
            ("import", path, "--gpu=T4"),
            ("check", path, "--gpu=T4", "--against=leader"),
            ("export", "-", "--format=csv"),
            ("imports",),
        ):
            done = command(*arguments, "--url", old.url)
            assert done.returncode == 1
            assert f"{old.url} has kernelgraph 0.1.0, which is too old" in done.stderr


@pytest.mark.parametrize("errors", [["denied"], [{"detail": "no"}], [], None])
def test_a_proxys_own_errors_are_reported_by_their_status(errors):
    with answering(*[(403, {"errors": errors}, {})] * 2) as (url, _), Client(url) as client:
        with pytest.raises(ExpectedError, match="answered 403"):
            client.record(cases(1), gpu="T4")
        with pytest.raises(ExpectedError, match="answered 403"):
            client.query("{ a }")
