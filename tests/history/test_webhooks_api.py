"""Managing webhooks through the API, and where those may post. Receivers are on 127.0.0.1."""

import asyncio
from ipaddress import ip_address

import pytest
from standardwebhooks import Webhook

from bench.factories import entry
from bench.processes import Server, wait_for
from kernelgraph.catalog.common.times import now
from kernelgraph.catalog.history import addresses
from kernelgraph.resolvers.history import webhooks
from kernelgraph.server.chores.webhooks import posting
from kernelgraph.server.chores.webhooks.dialects import Message
from tests.support.api import ERRORS, Cli, faults
from tests.support.pages import ask, publish
from tests.support.receiver import Receiver

FIELDS = "name host format events project branch group { id } stopped failures lastError"
CREATE = f"""mutation($input: WebhookInput!) {{
  webhookCreate(input: $input) {{ secret webhook {{ {FIELDS} }} {ERRORS} }} }}"""
LIST = f"{{ webhooks {{ {FIELDS} }} }}"
HELLO = Message("id", "test", now(), {}, ["Hello"])


async def create(api, **given):
    given = {"name": "team", "url": "https://hooks.example/a", **given}
    return await api(CREATE, await api.token(), input=given)


async def test_a_webhook_has_the_commands_fields_and_shows_its_secret_once(api):
    [run] = await api.publish(entry())
    group = await api.group(run, "id")
    given = {"format": "SLACK", "events": ["LEADER"], "project": "acme", "branch": "main"}
    url = "https://user:password@hooks.example:8443/path?key"
    made = await create(api, url=url, group=group["id"][:24], **given)
    state = {"stopped": False, "failures": 0, "lastError": None}
    shown = {"name": "team", "host": "https://hooks.example:8443", "group": group, **given, **state}
    assert made["secret"].startswith("whsec_")
    assert [made["webhook"]] == await api(LIST, await api.token()) == [shown]
    for call in ("webhookResume", "webhookRemove"):
        query = f'mutation {{ {call}(name: "team") {{ secret webhook {{ {FIELDS} }} }} }}'
        assert await api(query, await api.token()) == {"secret": None, "webhook": shown}
    assert await api(LIST, await api.token()) == []
    assert faults(await api.mutate('webhookRemove(name: "team")')) == [("NOT_FOUND", ["name"])]


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [
        ("name", "two words", "INVALID"),
        ("name", "taken", "CONFLICT"),
        ("url", "ftp://hooks.example/secret-path", "INVALID"),
        ("url", "https://hooks.example:-1/secret-path", "INVALID"),
        ("url", "https://[@hooks.example/secret-path", "INVALID"),
        ("url", "http://127.0.0.1/secret-path", "INVALID"),
        ("project", "Not a slug", "INVALID"),
        ("branch", "two words", "INVALID"),
        ("group", "0" * 64, "NOT_FOUND"),
    ],
)
async def test_a_refusal_names_the_field_and_not_the_path(api, field, value, code):
    await create(api, name="taken")
    refused = await create(api, **{field: value})
    assert faults(refused) == [(code, ["input", field])]
    assert "secret-path" not in str(refused)


def test_only_the_public_internet_is_public():
    private = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 100.100.100.200 169.254.169.254
      168.63.129.16 192.0.0.192 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fec0::1 fd00:ec2::254
      ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1"""
    public = ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]
    judged = [*private.split(), *public]
    assert [each for each in judged if addresses.is_public(ip_address(each))] == public


async def test_whoever_last_set_the_address_decides_whether_it_is_trusted(api, store):
    async def from_api():
        return (await webhooks.named(store.reader, "team")).from_api

    await webhooks.add(store, webhooks.Draft("https://hooks.example/a", "team"))
    assert await api.mutate('webhookResume(name: "team")') == []
    assert not await from_api()
    refused = await api.mutate('webhookResume(name: "team", url: "http://127.0.0.1/b")')
    assert faults(refused) == [("INVALID", ["url"])]
    await api.mutate('webhookResume(name: "team", url: "https://hooks.example/b")')
    await webhooks.resume(store, "team", None, None)
    assert await from_api()
    await webhooks.resume(store, "team", "https://hooks.example/c", None)
    assert not await from_api()


async def test_a_post_goes_to_the_address_that_was_checked(store, monkeypatch):
    asked = []

    async def resolve(host):
        asked.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(posting, "_resolve", resolve)
    with Receiver() as receiver:
        url = receiver.url.replace("127.0.0.1", "localhost")
        hook = await webhooks.add(store, webhooks.Draft(url))
        async with posting.client(public_only=True) as client:
            with monkeypatch.context() as patch:
                patch.setattr(addresses, "is_public", lambda address: True)
                assert await posting.post(client, hook, HELLO) == 204
            with pytest.raises(posting.Undelivered, match="not a public address"):
                await posting.post(client, hook, HELLO)
    [post] = receiver.posts
    assert f"http://{post.headers['Host']}{post.path}" == url
    assert Webhook(hook.secret).verify(post.body, post.headers)["type"] == "test"
    assert asked == ["localhost"] * 2


async def test_a_receiver_that_echoes_the_request_leaks_no_path(store):
    async def echo(reader, writer):
        writer.write(await reader.readuntil(b"\r\n\r\n"))
        await reader.read()
        writer.close()

    async with await asyncio.start_server(echo, "127.0.0.1") as server, posting.client() as client:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/secret-path"
        with pytest.raises(posting.Undelivered) as failure:
            await posting.post(client, await webhooks.add(store, webhooks.Draft(url)), HELLO)
    assert str(failure.value) == "RemoteProtocolError: no valid HTTP answer"


@pytest.mark.bulk
def test_a_private_address_is_posted_to_only_once_the_operator_allows_it(
    new_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("KERNELGRAPH_MONGO_URL", new_url)
    with Receiver() as receiver:
        with Server(tmp_path, mongo_url=new_url) as server:
            server.admin = server.token("root", "admin", "publish")
            given = {"name": "team", "url": receiver.url.replace("127.0.0.1", "localhost")}
            secret = ask(server, CREATE, input=given)["secret"]
            publish(server, entry())
            wait_for(lambda: ask(server, LIST)[0]["lastError"], "the refusal")
            assert "KERNELGRAPH_PRIVATE_WEBHOOKS" in ask(server, LIST)[0]["lastError"]
            assert "not a public address" in str(Cli(tmp_path)("webhook", "test", "team").exception)
        assert receiver.posts == []
        with Server(tmp_path, mongo_url=new_url, private_webhooks="on") as allowing:
            allowing.admin = server.admin
            wait_for(lambda: receiver.posts, "the message")
            assert faults(ask(allowing, CREATE, input={"name": "two", "url": receiver.url})) == []
    post = receiver.posts[0]
    assert Webhook(secret).verify(post.body, post.headers)["type"] == "leader.changed"
