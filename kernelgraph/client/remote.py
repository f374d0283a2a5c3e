"""A server, over HTTP."""

import io
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from secrets import token_hex
from typing import Any, cast
from urllib.parse import quote

import httpx2
import orjson

from kernelgraph import __version__
from kernelgraph.catalog.common import errors
from kernelgraph.catalog.common.errors import ExpectedError, Unavailable, quoted
from kernelgraph.catalog.publishing import table_lines
from kernelgraph.catalog.publishing.replies import CheckReply, ImportReply
from kernelgraph.catalog.publishing.uploads import InputFile, Upload
from kernelgraph.client.api import Api, Json, OnProgress, unheard

# A check may wait for its turn, and then take two minutes.
_TIMEOUT = httpx2.Timeout(600, connect=10)
_PAUSES = (0.5, 1, 2, 4)  # in seconds, after each failure
_MOST_WAITS, _LONGEST_WAIT = 30, 60  # where the server says how long to stay away
_POLL_SECONDS = 1
_MOST_SENDINGS = 3
_KEPT = "What it took before is kept, and importing again adds the rest."
_UNKNOWN_TO_SERVER = re.compile(r"Cannot query field|Unknown (type|argument)|knows no flag")


class Remote(Api):
    def __init__(self, url: str, token: str | None = None) -> None:
        """Without a token, it takes that of KERNELGRAPH_TOKEN."""
        token = (os.environ.get("KERNELGRAPH_TOKEN", "") if token is None else token).strip()
        if not (token.isascii() and token.isprintable()):
            raise errors.Invalid("KERNELGRAPH_TOKEN holds characters that no token has.")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        headers["user-agent"] = f"kernelgraph/{__version__}"
        self.url = url.rstrip("/").removesuffix("/graphql")
        is_plain = self.url.startswith("http://")  # Loading certificates slows every command.
        self._http = httpx2.Client(headers=headers, timeout=_TIMEOUT, verify=not is_plain)

    def close(self) -> None:
        self._http.close()

    def answer(self, query: str, variables: Json) -> Json:
        body = orjson.dumps({"query": query, "variables": variables})
        reply = self.send(
            "POST",
            "/graphql",
            may_repeat="mutation" not in query,
            content=body,
            headers={"content-type": "application/json"},
        )
        answer = _json(reply)
        if not answer.keys() & {"data", "errors"}:
            cause = f"{self._shown}/graphql answered {reply.status_code}, and not in GraphQL."
            raise ExpectedError(cause)
        if reply.status_code == 401 and "authorization" not in self._http.headers:
            cause = "This server is private. Set KERNELGRAPH_TOKEN to a token for it."
            raise errors.Unauthenticated(cause)
        return answer

    def check_files(self, upload: Upload, on_progress: OnProgress = unheard) -> CheckReply:
        return cast(CheckReply, self._upload("/checks", upload, on_progress))

    def import_files(self, upload: Upload, on_progress: OnProgress = unheard) -> ImportReply:
        """An import that lost its server is sent again, which completes it."""
        # With this, a try whose reply was lost is not counted as a second import.
        upload = replace(upload, flags={**upload.flags, "idempotency_key": [token_hex(16)]})
        for _ in range(_MOST_SENDINGS):
            reply = cast(ImportReply, self._upload("/imports", upload, on_progress))
            while reply["state"] == "running":
                on_progress(
                    reply["progress"], reply["runs"]["created"] + reply["runs"]["unchanged"]
                )
                time.sleep(_POLL_SECONDS)
                polled = self.send("GET", f"/imports/{reply['id']}.json", may_repeat=True)
                reply = cast(ImportReply, self.checked(polled))
            if reply["state"] != "interrupted" or reply["error"]:
                break
        if reply["state"] in ("interrupted", "retracted"):
            cause = reply["error"] or f"The import was {reply['state']}"
            raise self.error_of([{"message": f"{cause}. {_KEPT}"}])
        return reply

    @contextmanager
    def table(self, filters: Mapping[str, str]) -> Iterator[table_lines.Table]:
        with self.stream("GET", "/export/runs.jsonl", may_repeat=True, params=filters) as reply:
            if not reply.is_success:
                self.checked(reply)
            yield table_lines.read(reply.iter_lines())

    def _upload(self, path: str, upload: Upload, on_progress: OnProgress) -> Json:
        """Flags go in the form, since a proxy may log or cut an address."""
        flags = {name: list(texts) for name, texts in upload.flags.items()}
        asked = {"dry-run": "true"} if flags.pop("dry_run", None) else {}
        parts: list[tuple[str, Any]] = [("name", (None, "form"))]
        parts += [(name, (None, text)) for name, texts in flags.items() for text in texts]
        given = [(_role(each, "file"), each) for each in upload.files]
        given += [(_role(each, "source"), each) for each in upload.sources]

        def sent(place: int, share: float) -> None:
            on_progress((place + share) / len(given), None)

        for place, (role, file) in enumerate(given):
            sending = _Sending(file, partial(sent, place))
            parts.append((role, (quote(file.name), sending, "application/octet-stream")))
        options = {"params": asked, "files": parts, "headers": {"prefer": "wait=1"}}
        return self.checked(self.send("POST", path, may_repeat=True, **options))

    def checked(self, reply: httpx2.Response) -> Json:
        """The JSON of a route's reply. It raises for an error, or for a route that is not there."""
        found = _json(reply)
        if "errors" in found:
            raise self.error_of(found["errors"])
        if reply.status_code in (404, 405):
            self.data("{ version }")
        if "refusalCount" not in found:  # A proxy answers in its own way.
            said = f": {quoted(str(found['message']))}" if "message" in found else "."
            raise ExpectedError(f"{self._shown}{reply.url.path} answered {reply.status_code}{said}")
        return found

    def error_of(self, found: list[Json]) -> ExpectedError:
        error = super().error_of(found)
        if isinstance(error, errors.Unauthenticated):
            advice = "Set KERNELGRAPH_TOKEN to a token that may do this."
        elif isinstance(error, errors.RateLimited) and "_PER_DAY" in str(error):
            advice = _KEPT
        elif _UNKNOWN_TO_SERVER.search(str(error)) and (version := self._older_version()):
            cause = f"The server at {self._shown} has kernelgraph {version}, which is too old"
            return ExpectedError(f"{cause} for this client ({__version__}). Upgrade the server.")
        else:
            return error
        return errors.of_code(error.code, f"{str(error).removesuffix('.')}. {advice}")

    def _older_version(self) -> str | None:
        """The releases that have no field `version` called themselves 0.1.0."""
        version: str = (self.answer("{ version }", {}).get("data") or {}).get("version", "0.1.0")
        theirs, ours = (list(map(int, re.findall(r"\d+", v))) for v in (version, __version__))
        return version[:20] if theirs < ours else None

    def send(self, method: str, path: str, *, may_repeat: bool, **options: Any) -> httpx2.Response:
        with self.stream(method, path, may_repeat=may_repeat, **options) as reply:
            reply.read()
            return reply

    @contextmanager
    def stream(
        self, method: str, path: str, *, may_repeat: bool, **options: Any
    ) -> Iterator[httpx2.Response]:
        """Unless `may_repeat`, it is sent again only where the server cannot have acted on it."""
        try:
            request = self._http.build_request(method, self.url + path, **options)
            with closing(self._with_retries(request, may_repeat)) as reply:
                yield reply
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Unavailable(f"Cannot reach {self._shown}: {error or repr(error)}") from None

    def _with_retries(self, request: httpx2.Request, may_repeat: bool) -> httpx2.Response:
        pauses = iter(_PAUSES)
        for attempt in count():
            try:
                reply = self._http.send(request, stream=True)
            except (
                httpx2.NetworkError,
                httpx2.RemoteProtocolError,
                httpx2.ConnectTimeout,
            ) as error:
                was_not_sent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
                if not (may_repeat or was_not_sent) or (pause := next(pauses, None)) is None:
                    raise
            else:
                wait = reply.headers.get("retry-after", "")
                if reply.status_code == 429 and wait.isdecimal() and attempt < _MOST_WAITS:
                    pause = min(int(wait), _LONGEST_WAIT)
                elif may_repeat and reply.status_code in (502, 503, 504):
                    pause = next(pauses, None)
                else:
                    pause = None
                if pause is None:
                    break
                reply.close()
            time.sleep(pause)
        return reply

    @property
    def _shown(self) -> str:
        """Its address without a password."""
        return re.sub(r"//[^/]*@", "//", self.url)


def _json(reply: httpx2.Response) -> Json:
    try:
        found = orjson.loads(reply.read())
    except ValueError:
        return {}
    if not isinstance(found, dict):
        return {}
    listed = found.get("errors")
    is_ours = isinstance(listed, list) and all(
        isinstance(e, dict) and "message" in e for e in listed
    )
    if not (listed and is_ours):
        found.pop("errors", None)  # A proxy may have its own form of errors.
    return found


def _role(file: InputFile, kind: str) -> str:
    role = f"optional-{kind}" if file.optional else kind
    return f"{role}:{quote(file.implementation)}" if file.implementation else role


class _Sending(io.RawIOBase):
    """A file that is open only while it is read, since a folder may have thousands."""

    def __init__(self, file: InputFile, on_progress: Callable[[float], None]) -> None:
        self._path, self._on_progress = file.path, on_progress
        self._size, self._at = file.path.stat().st_size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: self._size}[whence]
        return self._at

    def read(self, size: int = -1) -> bytes:
        with self._path.open("rb") as stream:
            stream.seek(self._at)
            piece = stream.read(min(size, self._size - self._at))
        self._at += len(piece)
        self._on_progress(self._at / max(self._size, 1))
        return piece
