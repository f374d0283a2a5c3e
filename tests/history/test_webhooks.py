"""Webhooks, from a real server to receivers on 127.0.0.1."""

import json
import re
import threading
from contextlib import ExitStack
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
from standardwebhooks import Webhook

from bench.clients import PUBLISH
from bench.factories import at_commit, benchmark_data, bundle, entry, id_of, sha_of
from bench.processes import Server, free_port, wait_for
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history.webhooks import Dialect
from kernelgraph.resolvers.history import webhooks
from kernelgraph.server.chores.webhooks import posting
from kernelgraph.server.chores.webhooks.dialects import Link, Message, body_of
from tests.support.api import Cli
from tests.support.forking import UNFORKED
from tests.support.pages import ask
from tests.support.receiver import Receiver

HOSTILE = "@everyone <!channel> <@U1> [a](https://b.example) `x`\n# y"


@pytest.fixture
def operator(server, monkeypatch, tmp_path):
    """The command line on the server's machine. It removes the webhooks that a test leaves."""
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", server.settings["mongo_url"])
    monkeypatch.setenv("KERNELGRAPH_TOKEN", server.admin)
    cli = Cli(tmp_path)
    yield cli
    for each in listed(cli).values():
        cli("webhook", "remove", each["name"])


def add(cli, url, *flags):
    return json.loads(cli("webhook", "add", url, "--json", *flags).stdout)


def listed(cli):
    return {each["name"]: each for each in json.loads(cli("webhook", "list", "--json").stdout)}


def publish(server, *made):
    assert ask(server, PUBLISH, bundle=bundle(*made))["userErrors"] == []
    return [id_of(each) for each in made]


def leaders(receiver):
    return [each["leader"]["id"] for m in receiver.messages for each in m["data"]["leaders"]]


@pytest.mark.bulk
@pytest.mark.serial  # A server that stalls for seconds loses its lease, and a message repeats.
def test_a_server_that_is_killed_in_mid_delivery_misses_nothing(new_url, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    killed = threading.Event()

    def answer(post):
        if len(receiver.posts) == 4:  # The server dies before it hears an answer to this one.
            killed.wait(60)
            return 500
        return 204

    with (
        Receiver(answer) as receiver,
        Server(tmp_path, program=UNFORKED, mongo_url=new_url) as server,
    ):
        secret = add(Cli(tmp_path), receiver.url)["secret"]
        server.admin = server.token("admin", "publish")
        ids = [publish(server, entry(100 - n, f"kernel {n}"))[0] for n in range(10)]
        wait_for(lambda: len(receiver.posts) == 4, "the fourth post")
        server.kill()
        killed.set()
        # Two servers then compete to go on.
        with Server(tmp_path, mongo_url=new_url):
            server.spawn()
            server.wait()
            ids += [publish(server, entry(50 - n, f"kernel {n}"))[0] for n in range(10)]
            wait_for(lambda: len(receiver.accepted) >= 20, "every message")
    assert leaders(receiver) == ids
    assert all(Webhook(secret).verify(post.body, post.headers) for post in receiver.posts)
    sent = [post.headers["webhook-id"] for post in receiver.posts]
    assert sent[3] == sent[4] and len(set(sent)) == 20


@pytest.mark.serial  # A pause of 1.5 seconds inside an import would split the message.
def test_years_of_history_are_silent_and_one_commits_regressions_are_one_message(server, operator):
    names = [f"kernel {n}" for n in range(40)]
    levels = [100] * 8 + [80] * 8 + [120] * 22 + [150] * 5

    def send(commits):
        file = operator.file("data.js", benchmark_data(dict.fromkeys(names, levels[:commits])))
        upload = json.loads(file.read_text())
        if commits > 42:
            del upload["entries"]["Benchmark"][:-1]
        flags = ["--gpu=T4", "--project=years", f"--url={server.url}"]
        assert operator("import", operator.file("data.js", upload), *flags).exit_code == 0

    def changes():
        query = '{ project(slug: "years") { changes { totalCount } } }'
        return ask(server, query)["changes"]["totalCount"]

    with Receiver() as receiver, Receiver() as other:
        add(operator, receiver.url, "--project=years")
        add(operator, other.url, "--project=years", "--branch=next")
        send(42)
        wait_for(lambda: changes() == 80, "the old changes")
        send(43)
        wait_for(lambda: receiver.messages, "the alert")
        # This comes after all else, so once it has arrived nothing is still on its way.
        publish(server, entry(size=7, project="years"))
        wait_for(lambda: len(receiver.messages) > 1 and other.messages, "the last message")
    assert [each["type"] for each in receiver.messages] == ["regression.detected", "leader.changed"]
    assert [each["type"] for each in other.messages] == ["leader.changed"]
    data = receiver.messages[0]["data"]
    assert (data["count"], data["commit"]["sha"]) == (40, sha_of(38))
    change = data["changes"][0]
    assert (change["timesWorse"], change["after"]) == (pytest.approx(1.25), 150_000)
    assert change["previous"]["commit"]["sha"] == sha_of(37)


@pytest.mark.serial  # The silent receiver is tried again after 15 seconds.
def test_a_dead_or_redirecting_receiver_delays_no_other_and_shows_its_error(server, operator):
    release = threading.Event()
    with ExitStack() as stack:
        good, unasked = (stack.enter_context(Receiver()) for _ in range(2))
        silent = stack.enter_context(Receiver(lambda post: release.wait(60) and 204))
        moved = stack.enter_context(Receiver(lambda post: 307, {"location": unasked.url}))
        stack.callback(release.set)
        closed = f"http://127.0.0.1:{free_port()}/secret-path"
        urls = {"silent": silent.url, "closed": closed, "moved": moved.url, "good": good.url}
        for name, url in urls.items():
            add(operator, url, "--name", name)
        ids = [publish(server, entry(100 - n, size=2))[0] for n in range(3)]
        wait_for(lambda: leaders(good) == ids, "the good receiver")
        wait_for(lambda: listed(operator)["moved"]["failures"] >= 3, "three failures")
        assert (len(silent.posts), unasked.posts) == (1, [])
        found, shown = listed(operator), operator("webhook", "list").stdout
    waits = [b.at - a.at for a, b in pairwise(moved.posts)]
    assert waits[0] >= 0.9 and waits[1] >= 1.9
    assert len({post.headers["webhook-id"] for post in moved.posts}) == 1
    assert found["good"]["lastError"] is None and found["good"]["deliveredAt"]
    assert "answered 307, a redirect" in shown and "ConnectError" in found["closed"]["lastError"]
    assert "secret-path" not in shown + json.dumps(found) + server.log.read_text()


def test_a_receiver_that_recovers_gets_all_in_order_and_a_removed_one_no_more(server, operator):
    statuses = iter([503, 429])
    with Receiver(lambda post: next(statuses, 200)) as flaky, Receiver() as witness:
        name = add(operator, flaky.url)["name"]
        add(operator, witness.url)
        ids = [publish(server, entry(100 - n, size=3))[0] for n in range(3)]
        wait_for(lambda: leaders(flaky) == ids, "the recovery")
        wait_for(lambda: listed(operator)[name]["failures"] == 0, "the record of it")
        operator("webhook", "remove", name)
        for value in (10, 9):
            [last] = publish(server, entry(value, size=3))
            wait_for(lambda: last in leaders(witness), "the witness")  # noqa: B023
    assert leaders(flaky) == ids


def test_a_drift_blames_no_commit_and_a_projects_own_commits_are_no_new_leaders(server, operator):
    levels = [1000] * 15 + [round(1000 * 1.01**n) for n in range(1, 41)]
    with Receiver() as receiver:
        add(operator, receiver.url, "--project=creep", "--format=slack")
        publish(server, *(at_commit(n, v, name="creep", size=9) for n, v in enumerate(levels)))
        wait_for(lambda: receiver.messages, "the drift")
        publish(server, at_commit(len(levels), 900, name="creep", size=9))
        publish(server, entry(50, "rival", size=9))
        wait_for(lambda: len(receiver.messages) > 1, "the rival")
    drift, leader = (message["text"] for message in receiver.messages)
    assert drift.startswith("1 gradual regression in") and "at commit" not in drift
    assert f"from {sha_of(14)[:12]} to {sha_of(54)[:12]}" in drift
    assert "|rival> leads" in leader


def test_filters_and_chats(server, operator):
    [own, _] = publish(server, at_commit(1, 100, name="mine", size=4), entry(size=5))
    group = ask(server, f'{{ run(id: "{own}") {{ comparisonKey }} }}')["comparisonKey"]
    attest = """mutation($run: ID!, $body: String!) {
      attestationCreate(input: {run: $run, type: REPRODUCED, body: $body}) { attestation { id } }
    }"""
    with Receiver() as by_project, Receiver() as by_group:
        add(operator, by_project.url, "--project=mine", "--event=leader")
        add(operator, by_group.url, "--group", group, "--event=attestation", "--format=slack")
        publish(server, at_commit(2, 99, name="mine", size=4), entry(1, size=5))
        [rival] = publish(server, entry(50, "rival", size=4))
        for run in (id_of(entry(size=5)), own):
            ask(server, attest, run=run, body=HOSTILE)
        wait_for(lambda: by_project.messages and by_group.messages, "both")
    assert leaders(by_project) == [rival]
    [text] = [message["text"] for message in by_group.messages]
    assert (
        f"admin, reproduced: <{server.url}/runs/{own}|mine" in text and "&lt;!channel&gt;" in text
    )


@pytest.mark.parametrize("dialect", [Dialect.SLACK, Dialect.DISCORD])
def test_users_text_mentions_nobody_and_a_long_message_is_cut(dialect):
    link = Link(HOSTILE, "https://a.example/x)|><!channel> @here")
    message = Message("id", "type", now(), {}, [link], [[HOSTILE, "x" * 5000]] * 50)
    body = body_of(message, dialect)
    text = body.get("text") or body["content"]
    assert not re.search(r"@\w|(?<!\\)<[!@#]|https://b|\n#", text)
    lines = text.splitlines()
    assert lines[-1] == f"… and {52 - len(lines)} more" and len(lines) <= 12
    if dialect is Dialect.DISCORD:
        assert len(text) <= 2000 and body["allowed_mentions"] == {"parse": []}


def test_a_test_message_is_signed_and_a_failure_exits_1(cli):
    with Receiver() as receiver:
        made = add(cli, receiver.url)
        assert "answered 204" in cli("webhook", "test", made["name"]).stdout
    [post] = receiver.posts
    assert Webhook(made["secret"]).verify(post.body, post.headers)["type"] == "test"
    assert "failed: ConnectError" in str(cli("webhook", "test", made["name"]).exception)


def test_a_webhook_is_never_exported_and_removing_it_forgets_its_secrets(cli, database):
    made = add(cli, "https://hooks.slack.com/services/secret-path", "--name=team")
    assert made["format"] == "slack"
    assert "secret-path" not in cli("export", "-").stdout
    assert "exists" in str(cli("webhook", "add", "https://a.example", "--name=team").exception)
    cli("webhook", "remove", "team")
    assert listed(cli) == {}
    stored = repr([list(database[name].find()) for name in ("webhooks", "events")])
    assert "secret-path" not in stored and made["secret"] not in stored


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "file:///secret-path"], "must be an http"),
        (["add", "https://"], "must be an http"),
        (["add", "https://a.example:99999"], "must be an http"),
        (["add", "https://a.example", "--name=two words"], "A name is"),
        (["add", "https://a.example", "--project=My Team"], "not a project's slug"),
        (["add", "https://a.example", "--group=nothing"], "No comparison group"),
        (["remove", "nobody"], "No webhook is named"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, arguments, cause):
    assert cause in str(cli("webhook", *arguments).exception)
    assert listed(cli) == {}


@pytest.mark.parametrize("status", [404, 410])
def test_a_gone_receiver_is_asked_once_and_misses_nothing_when_resumed(
    server, operator, tmp_path, status
):
    answer = [status]
    with Receiver(lambda post: answer[0]) as gone, Receiver(lambda post: 500) as failing:
        add(operator, gone.url, "--name=gone")
        add(operator, failing.url, "--name=failing")
        ids = [publish(server, entry(100 - n, size=status))[0] for n in range(2)]
        wait_for(lambda: listed(operator)["gone"]["failures"], "the refusal")
        # A server that starts now leaves it alone too, while it tries the other again.
        with Server(tmp_path, mongo_url=server.settings["mongo_url"]):
            ids += publish(server, entry(50, size=status))
            tries = len(failing.posts)
            wait_for(lambda: len(failing.posts) > tries, "another try of the other")
        assert len(gone.posts) == 1
        found, shown = listed(operator), operator("webhook", "list").stdout
        assert (found["gone"]["stopped"], found["failing"]["stopped"]) == (True, False)
        assert f"answered {status}" in shown and "webhook resume gone" in shown

        answer[0] = 204
        assert operator("webhook", "resume", "gone").exit_code == 0
        wait_for(lambda: leaders(gone) == ids, "the messages that waited")
        assert not listed(operator)["gone"]["stopped"]


def test_a_webhook_resumes_at_a_new_address_with_its_secret_and_can_stop_again(server, operator):
    with Receiver(lambda post: 410) as old, Receiver(lambda post: 404) as wrong, Receiver() as new:
        secret = add(operator, old.url, "--name=team")["secret"]
        ids = [publish(server, entry(100 - n, size=7))[0] for n in range(3)]
        wait_for(lambda: listed(operator)["team"]["stopped"], "the first stop")
        operator("webhook", "resume", "team", wrong.url)
        wait_for(lambda: listed(operator)["team"]["stopped"], "the second stop")
        said = operator("webhook", "resume", "team", new.url).stdout
        wait_for(lambda: leaders(new) == ids, "the messages that waited")
    assert (len(old.posts), len(wrong.posts)) == (1, 1)
    assert all(Webhook(secret).verify(post.body, post.headers) for post in new.posts)
    assert "secret-path" not in said + server.log.read_text()


def test_a_test_that_reaches_a_stopped_webhook_says_that_it_stays_stopped(server, operator):
    statuses = iter([404])
    with Receiver(lambda post: next(statuses, 204)) as receiver:
        add(operator, receiver.url, "--name=team")
        publish(server, entry(size=8))
        wait_for(lambda: listed(operator)["team"]["stopped"], "the stop")
        assert "webhook resume team" in operator("webhook", "test", "team").stderr


def test_resuming_with_a_bad_name_or_address_changes_nothing(cli):
    add(cli, "http://127.0.0.1:1/hook", "--name=team")
    before = listed(cli)
    assert "No webhook is named" in str(cli("webhook", "resume", "nobody").exception)
    assert "must be an http" in str(cli("webhook", "resume", "team", "").exception)
    assert listed(cli) == before


@pytest.mark.parametrize("version", ["", "/v6", "/v10"])
async def test_discord_is_asked_to_confirm_and_to_count_its_waits_in_seconds(store, version):
    headers = {}

    def as_discord(post):
        headers["retry-after"] = "2.5" if post.path.startswith("/api/v10/") else "2500"
        return 429

    with Receiver(as_discord, headers) as receiver:
        url = receiver.url.replace("secret-path", f"api{version}/webhooks/1/token?thread_id=2")
        hook = await webhooks.add(store, webhooks.Draft(url, dialect=Dialect.DISCORD))
        async with posting.client() as client:
            with pytest.raises(posting.Undelivered) as refusal:
                await posting.post(client, hook, Message("id", "test", now(), {}, ["Hello"]))
    assert refusal.value.wait == 2.5
    sent = urlsplit(receiver.posts[0].path)
    assert sent.path == "/api/v10/webhooks/1/token"
    assert parse_qs(sent.query) == {"thread_id": ["2"], "wait": ["true"]}
