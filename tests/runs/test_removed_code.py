"""A running server stops showing a text that another process removes."""

from bench.clients import PUBLISH
from bench.factories import digest, id_of
from bench.processes import command
from kernelgraph.server.settings import Settings
from kernelgraph.server.worker import Worker
from tests.support.agents import over_http
from tests.support.pages import ask, words
from tests.support.source_code import FASTER, KERNEL, sha256, with_text

SECRET = "PASSWORD = 'hunter2'\n"


async def test_pages_cached_replies_and_agents_say_that_it_was_removed(server, get):
    made, other = with_text(SECRET), with_text(KERNEL, name="other")
    for each in (made, other):
        assert ask(server, PUBLISH, bundle=each)["userErrors"] == []
    id = digest(made["implementations"][0]["manifest"])
    pages = [f"/implementations/{id}", f"/compare?run={id_of(made)}&run={id_of(other)}"]
    query = f'/graphql?query={{implementation(id:"{id}"){{files{{text}}}}}}'
    async with over_http(server) as agent:
        assert all("hunter2" in get(path).text for path in (*pages, query) * 2)
        assert (await agent("source", id=id_of(made)))["text"] == SECRET
        removing = ("source", "remove", sha256(SECRET), "--reason=A password")
        assert command(*removing, mongo_url=server.settings["mongo_url"]).returncode == 0
        assert (await agent("source", id=id_of(made)))["problems"] == [
            "Its text has been removed from this server."
        ]
    assert not any("hunter2" in get(path).text for path in (*pages, query))
    assert all("code was removed on 20" in words(get(path)) for path in pages)


async def test_the_highlighter_forgets_it_and_no_other(api):
    highlighter = Worker.over(api.service, Settings()).highlighter
    for text in (KERNEL, FASTER):
        await api.send(with_text(text))
        await highlighter.html("kernel.py", "python", sha256(text), text)
    await api.mutate(f'sourceTextRemove(digest: "{sha256(KERNEL)}", reason: "No")')
    assert list(highlighter._cache) == [(sha256(FASTER), "python")]
