"""Passes the Model Context Protocol between stdio and a server's `/mcp`, without the SDK."""

import asyncio
import os
import re
import time
from base64 import b64encode
from concurrent.futures import Future
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

import orjson

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.client.api import Json
from kernelgraph.client.remote import Remote

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_PLAIN_HEADER = re.compile(r"[\w./-]+", re.ASCII)
_PARSE_ERROR, _INVALID_REQUEST, _SERVER_ERROR = -32700, -32600, -32000
_SECONDS_TO_FINISH = 5


class Relay:
    """Its threads are daemons with files of their own, so that a signal can end the process."""

    def __init__(self, url: str) -> None:
        self._remote = Remote(url.rstrip("/").removesuffix("/mcp"))
        self._agreed_version: str | None = None
        self._writing = Lock()

    async def serve(self) -> None:
        ended = Future[None]()
        ended.set_running_or_notify_cancel()

        def read() -> None:
            try:
                self._read()
            except OSError as error:
                ended.set_exception(error)
            else:
                ended.set_result(None)

        Thread(target=read, daemon=True).start()
        await asyncio.wrap_future(ended)

    def _read(self) -> None:
        threads: list[Thread] = []
        with os.fdopen(0, "rb", closefd=False) as lines:
            for line in filter(bytes.strip, lines):
                threads = [*filter(Thread.is_alive, threads)]
                threads.append(Thread(target=self._pass_on, args=[line], daemon=True))
                threads[-1].start()
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        for thread in threads:
            thread.join(deadline - time.monotonic())

    def _pass_on(self, line: bytes) -> None:
        if (reply := self._reply_to(line)) is None:
            return
        with self._writing, suppress(BrokenPipeError), os.fdopen(1, "wb", closefd=False) as out:
            out.write(orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE))

    def _reply_to(self, line: bytes) -> Json | None:
        try:
            request = orjson.loads(line)
        except ValueError as error:
            return _error(None, _PARSE_ERROR, f"The line is not JSON: {error}")
        if not isinstance(request, dict):
            return _error(None, _INVALID_REQUEST, "A line must hold one JSON-RPC message.")
        if not {"id", "method"} <= request.keys():
            return None  # The server keeps no state, so a notification would tell it nothing.
        try:
            # The server refuses some requests before it has read their id.
            return self._ask(request, line) | {"id": request["id"]}
        except ExpectedError as error:
            return _error(request["id"], _SERVER_ERROR, str(error))

    def _ask(self, request: Json, line: bytes) -> Json:
        method, name = request["method"], _part(request, "params", "name")
        agreed = None if method == "initialize" else self._agreed_version
        # From 2026, each request states its version, and the headers must repeat the body.
        version = _part(request, "params", "_meta", _VERSION_KEY) or agreed
        routing = {"mcp-protocol-version": version, "mcp-method": method, "mcp-name": name}
        headers = {key: _header(text) for key, text in routing.items() if isinstance(text, str)}
        headers["accept"] = "application/json, text/event-stream"
        headers["content-type"] = "application/json"
        # A repeated submission would be told only that it is stored already.
        sent = self._remote.send(
            "POST", "/mcp", may_repeat=name != "submit", content=line, headers=headers
        )
        reply: Json = {}
        with suppress(ValueError):
            reply = orjson.loads(sent.content)
        if _part(reply, "jsonrpc") is None:
            raise ExpectedError(f"The server's /mcp answered {sent.status_code}, and not in MCP.")
        if sent.status_code == 401:
            cause = str(_part(reply, "error", "message")).removesuffix(".")
            raise ExpectedError(f"{cause}. Set KERNELGRAPH_TOKEN to a token for this server.")
        if method == "initialize":
            self._agreed_version = _part(reply, "result", "protocolVersion")
        return reply


def _part(message: Any, *path: str) -> Any:
    for key in path:
        message = message.get(key) if isinstance(message, dict) else None
    return message


def _header(text: str) -> str:
    is_plain = _PLAIN_HEADER.fullmatch(text)
    return text if is_plain else f"=?base64?{b64encode(text.encode()).decode()}?="


def _error(id: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
