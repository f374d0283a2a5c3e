"""One request over each transport, giving its whole answer."""

import json

from bench import clients


async def over_http(url, token, query):
    async with clients.Http(url, token) as ask:
        return (await ask.client.post("/graphql", json={"query": query})).json()


async def over_websocket(url, token, query):
    async with clients.socket(url, token) as socket:
        await socket.start(query)
        return (await socket.message())["payload"]


async def over_sse(url, token, query):
    async with clients.Http(url, token) as ask:
        accept = {"accept": "text/event-stream"}
        reply = await ask.client.post("/graphql", json={"query": query}, headers=accept)
    event, ending = reply.text.strip().split("\n\n")
    assert ending == "event: complete\ndata:"
    return json.loads(event.removeprefix("event: next\ndata: "))


TRANSPORTS = [over_http, over_websocket, over_sse]
