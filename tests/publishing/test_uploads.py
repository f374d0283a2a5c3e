"""`POST /imports` and `POST /checks`, and the processes in which a server reads files."""

import asyncio
import gzip
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime

import httpx2
import pytest
from pymongo import MongoClient

from bench.factories import sha_of
from bench.processes import Server, command, descendants, wait_for
from kernelgraph import Client
from kernelgraph.catalog.common.errors import Busy
from kernelgraph.resolvers.jobs.lanes import Lane
from tests.support.api import counts
from tests.support.forking import UNFORKED
from tests.support.importing import cases, result

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def post(server, path, token=None, wait=600, **options):
    headers = {"prefer": f"wait={wait}", **options.pop("headers", {})}
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    return httpx2.post(server.url + path, headers=headers, timeout=120, **options)


def cause(reply):
    return reply.status_code, reply.json()["errors"][0]["message"]


def test_curl_is_a_whole_step_of_ci(server, tmp_path):
    token = server.token("curl", "publish", projects=["curled"])

    def curl(address, *arguments):
        argv = ["curl", "-s", "--fail-with-body", "-H", f"Authorization: Bearer {token}"]
        done = subprocess.run(
            [*argv, *arguments, server.url + address], cwd=tmp_path, capture_output=True
        )
        return done.returncode, json.loads(done.stdout)

    (tmp_path / "results.json").write_text(json.dumps(cases(2)))
    status, reply = curl("/imports?gpu=B200", "--data-binary", "@results.json")
    assert (status, reply["state"], reply["runs"]) == (0, "done", counts(created=2))
    assert httpx2.get(f"{reply['url']}.json").json()["runs"] == counts(created=2)
    status, reply = curl("/imports", "--data-binary", "@results.json")
    assert (status, reply["id"], reply["questions"][0]["flag"]) == (22, None, "--gpu")

    (tmp_path / "more.gz").write_bytes(gzip.compress(json.dumps([result("more", 1)]).encode()))
    (tmp_path / "k.py").write_text("pass\n")
    form = ["-F", "file=@results.json", "-F", "file=@more.gz", "-F", "source=@k.py"]
    status, reply = curl(f"/imports?gpu=T4&commit={sha_of(1)}&branch=main&no-alerts", *form)
    assert (status, reply["runs"], list(reply["codePages"])) == (0, counts(created=3), ["k.py"])

    (tmp_path / "slow.json").write_text(json.dumps(cases(2, 20)))
    for file, expected in (("results.json", (0, True)), ("slow.json", (22, False))):
        status, reply = curl("/checks?gpu=T4&against-branch=main", "--data-binary", f"@{file}")
        assert (status, reply["passed"]) == expected


def test_a_check_comes_as_markdown_where_that_is_asked_for(server):
    post(server, "/imports?gpu=L4&project=marked", server.admin, json=cases(1))
    headers = {"accept": "text/markdown"}
    reply = post(server, "/checks?gpu=L4&against=marked", json=cases(1), headers=headers)
    assert reply.status_code == 200 and "| 1.000× | ok |" in reply.text


def test_a_check_takes_an_amount_and_cases_to_ignore(server):
    post(server, "/imports?gpu=L4&project=lenient", server.admin, json=cases(2))
    flags = {"tolerance": "*0=1ms", "ignore": "*1"}
    path = "/checks?gpu=L4&against=lenient&tolerance=*0=1ms&ignore=*1"
    by_http = post(server, path, json=cases(2, 20)).json()
    with Client(server.url) as client:
        by_python = client.check(cases(2, 20), gpu="L4", against="lenient", **flags)
    for reply in (by_http, by_python):
        assert reply["passed"] and [each["verdict"] for each in reply["cases"]] == ["ok", "ignored"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("gpus=T4", "no flag '--gpus'. Is it --gpu?"),
        ("gpu=T4&gpu=L4", "--gpu: is given twice"),
        ("gpu=T4&branch=", "--branch: '' is not a branch"),
        ("gpu=T4&dry-run=perhaps", "--dry-run: choose true or false"),
        ("gpu=T4&source=/etc/passwd", "no flag '--source'"),
        ("gpu=T4&url=http://127.0.0.1:1", "no flag '--url'"),
    ],
)
def test_a_bad_flag_is_refused(server, query, expected):
    status, message = cause(post(server, f"/imports?{query}", server.admin, json=cases(1)))
    assert status == 400 and expected in message


def test_storing_needs_the_right_and_a_dry_run_does_not(server):
    reader = server.token("reader", "read")
    statuses = [
        post(server, "/imports?gpu=A2", t, json=cases(1)).status_code for t in (None, reader)
    ]
    assert statuses == [401, 403]
    tried = post(server, "/imports?gpu=A2&dry-run", json=cases(1)).json()
    assert (tried["id"], tried["dryRun"], tried["ranks"][0]["rank"]) == (None, True, 1)
    assert httpx2.get(tried["ranks"][0]["url"]).status_code == 404
    # A form's field comes too late to decide the rights by.
    files = {"dry-run": (None, "true"), "file": ("a", json.dumps(cases(1)))}
    assert cause(post(server, "/imports?gpu=A2", server.admin, files=files))[0] == 400
    files["dry-run"] = (None, "false")
    assert cause(post(server, "/imports?gpu=A2&dry-run", files=files))[0] == 400


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("multipart/form-data", b"x"),
        ("multipart/form-data; boundary=b", b"not a form"),
        (
            "multipart/form-data; boundary=b",
            b'--b\r\ncontent-disposition: form-data; name="f"; filename="a"\r\n\r\nn,ms\n1,2\n',
        ),
    ],
    ids=["no boundary", "no part", "cut off"],
)
def test_a_broken_form_is_refused(server, kind, body):
    reply = post(server, "/imports", server.admin, content=body, headers={"content-type": kind})
    assert reply.status_code == 400 and "The form" in cause(reply)[1]


@pytest.mark.bulk
def test_without_a_token_a_real_file_of_2000_cases_is_taken(server):
    """pytest-benchmark writes more commas than a body may have outside its strings."""
    stats = dict.fromkeys(("min", "max", "mean", "median", "q1", "q3", "stddev"), 0.001)
    benchmarks = [
        {"name": f"test_copy[{n}]", "fullname": f"t.py::test_copy[{n}]", "params": {"n": n}}
        | {"options": {"timer": "perf_counter"}}
        | {"stats": stats | {"rounds": 20, "data": [0.001] * 20}}
        for n in range(2000)
    ]
    text = json.dumps({"machine_info": {}, "benchmarks": benchmarks, "datetime": "2026-01-01"})
    given = {"gpu": "B200", "files": [{"name": "out.json", "text": text}]}
    trying = "importCreate(input: $in, dryRun: true) { import { created runs { nodes { rank } } } }"
    checking = 'check(input: $in, against: {name: "leader"}) { cases { totalCount } }'
    tried, checked = (
        post(server, "/graphql", json={"query": query, "variables": {"in": given}}).json()
        for query in (
            f"mutation($in: ResultsInput!) {{ {trying} }}",
            f"query($in: ResultsInput!) {{ {checking} }}",
        )
    )
    assert "errors" not in tried | checked
    made = tried["data"]["importCreate"]["import"]
    assert (made["created"], made["runs"]["nodes"]) == (2000, [{"rank": 1}] * 25)
    assert checked["data"]["check"]["cases"]["totalCount"] == 2000


@pytest.mark.bulk
def test_each_limit_is_named_and_leaves_the_server_well(new_url, tmp_path):
    limits = {"max_anonymous_upload_bytes": 1000, "max_upload_bytes": 3 << 20, "check_timeout": 1}
    with Server(tmp_path, mongo_url=new_url, **limits) as server:
        token, checks = server.token("ci", "publish"), "/checks?gpu=T4&against=leader"
        status, message = cause(post(server, checks, json=cases(100)))
        assert status == 413 and "KERNELGRAPH_MAX_ANONYMOUS_UPLOAD_BYTES" in message
        status, message = cause(post(server, checks, token, content=iter([b" " * (1 << 20)] * 4)))
        assert status == 413 and "KERNELGRAPH_MAX_UPLOAD_BYTES" in message
        status, message = cause(post(server, checks, token, json=cases(40_000)))
        assert status == 413 and "KERNELGRAPH_CHECK_TIMEOUT" in message
        assert post(server, "/imports?gpu=T4", token, json=cases(1)).status_code == 200
    assert "Traceback" not in server.log.read_text()


@pytest.mark.bulk
def test_a_job_that_needs_too_much_memory_ends_alone(new_url, tmp_path):
    with Server(tmp_path, mongo_url=new_url, import_memory_bytes=600 << 20) as server:
        token = server.token("ci", "publish")
        huge = gzip.compress(json.dumps([result("a", 1, extra=[[]] * 12_000_000)]).encode(), 1)
        reply = post(server, "/imports?gpu=T4", token, content=huge)
        assert reply.status_code in (413, 422) and "memory" in reply.text
        assert post(server, "/imports?gpu=T4", token, json=cases(1)).status_code == 200


@pytest.mark.bulk
@pytest.mark.parametrize("victims", ["the worker", "every process"])
def test_a_killed_server_leaves_it_interrupted_and_no_file(new_url, tmp_path, monkeypatch, victims):
    (scratch := tmp_path / "t").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    (path := tmp_path / "many.json").write_text(json.dumps(cases(2000)))
    with Server(tmp_path, program=UNFORKED, mongo_url=new_url) as server:
        token = server.token("ci", "publish")
        reply = post(server, "/imports?gpu=T4", token, wait=0, content=path.read_bytes())
        begun = reply.json()
        assert (reply.status_code, begun["state"]) == (202, "running")
        assert 0 < begun["runs"]["created"] < 2000 and list(scratch.glob("*upload*"))
        others = descendants(server.child.pid) if victims == "every process" else []
        for pid in (*others, server.child.pid):
            os.kill(pid, signal.SIGKILL)
        server.child.wait()
        with MongoClient(new_url) as client:  # This spares the test the wait for its silence.
            client.get_default_database().imports.update_one({}, {"$set": {"alive_at": LONG_AGO}})
        server.spawn()
        server.wait()

        def polled():
            return httpx2.get(reply.headers["location"]).json()

        wait_for(lambda: polled()["state"] == "interrupted", "the import to be marked")
        assert polled()["runs"]["created"] >= begun["runs"]["created"]
        wait_for(lambda: not list(scratch.glob("*upload*")), "the upload to be removed")
        done = command("import", path, "--gpu=T4", "--json", "--url", server.url, token=token)
        assert json.loads(done.stdout)["id"] == begun["id"]
        assert (polled()["state"], polled()["runs"]) == ("done", counts(created=2000))
    assert command("verify", mongo_url=new_url).returncode == 0


def test_a_sender_has_only_so_many_places_in_line():
    lane = Lane(at_once=1, of_one_sender=2)
    with ExitStack() as places:
        for sender in ("a", "a", "b"):
            places.enter_context(lane.place(sender))
        with pytest.raises(Busy, match="One sender"):
            places.enter_context(lane.place("a"))
        with pytest.raises(Busy, match="too many"):
            for sender in range(20):
                places.enter_context(lane.place(str(sender)))
    with lane.place("a"):
        pass


async def test_senders_take_turns_however_many_jobs_one_has():
    lane, order = Lane(at_once=1, of_one_sender=4), []

    async def job(sender):
        async with lane.turn(sender):
            order.append(sender)
            await asyncio.sleep(0)

    await asyncio.gather(*map(job, "aaab"))
    assert order == list("abaa")


def test_a_request_that_is_sent_again_with_its_key_gets_its_first_reply(server):
    token, path = server.token("again", "publish"), "/imports?gpu=T4&project=again&idempotency-key="
    first, same, other = (post(server, path + key, token, json=cases(2)).json() for key in "aab")
    assert (same, len(same["ranks"])) == (first, 2)
    assert (other["id"] != first["id"], other["runs"]) == (True, counts(unchanged=2))


def test_two_tries_at_once_are_one_import(server):
    token, path = (
        server.token("twice", "publish"),
        "/imports?gpu=T4&project=twice&idempotency-key=a",
    )
    with ThreadPoolExecutor(2) as threads:
        replies = list(threads.map(lambda _: post(server, path, token, json=cases(600)), "ab"))
    [url] = {reply.json()["url"] for reply in replies}
    assert all(reply.json()["runs"]["unchanged"] == 0 for reply in replies)
    ended = httpx2.get(f"{url}.json", headers={"authorization": f"Bearer {token}"}).json()
    assert (ended["runs"], len(ended["ranks"])) == (counts(created=600), 20)


def test_whoever_polls_an_import_learns_that_it_refused_a_run(server):
    given, token = [result("good", 1), result("bad", "x")], server.token("polled", "publish")
    reply = post(server, "/imports?gpu=T4&project=polled", token, json=given)
    assert reply.status_code == httpx2.get(f"{reply.json()['url']}.json").status_code == 422


def test_a_form_without_a_file_is_refused(server):
    reply = post(server, "/imports", server.token("none", "publish"), files={"gpu": (None, "T4")})
    assert reply.status_code == 422
    assert [each["cause"] for each in reply.json()["refusals"]] == ["No file or result was given"]
