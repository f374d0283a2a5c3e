"""`POST /imports` and `POST /checks`, which take any file, and `/imports/ID.json`."""

import asyncio
import re
from collections.abc import Awaitable, Callable

import orjson
from starlette.requests import Request
from starlette.routing import Route

from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common import errors, escapes
from kernelgraph.catalog.common.errors import Busy, Unauthenticated, Unavailable
from kernelgraph.catalog.history.check import display
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.catalog.publishing.uploads import Upload, bad_flag
from kernelgraph.db.engine.client import explained
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.jobs.intake import Intake
from kernelgraph.resolvers.publishing.imports import imports
from kernelgraph.server.publishing import exports
from kernelgraph.server.publishing.uploads import STATUSES, read_upload
from kernelgraph.server.transport.clients import caller_of
from kernelgraph.server.transport.leaving import unless_client_leaves
from kernelgraph.server.transport.replies import Reply, accepted

# Many proxies give up on a reply after a minute.
_PATIENCE_SECONDS = 45
_MARKDOWN = "text/markdown"
_STATUSES = STATUSES | {errors.NotFound.code: 404, errors.Conflict.code: 409}


async def _import(request: Request, context: Context) -> Reply:
    """A refusal is a status of 422, so that `curl --fail-with-body` fails as the command does."""
    asked = request.query_params.multi_items()
    said = [value for name, value in asked if name in ("dry-run", "dry_run", "dryRun")]
    dry_run = Upload(flags={"dry_run": said}).is_on("dry_run")
    with Intake(context, stores=None if dry_run else Act.PUBLISH) as intake:
        upload = await read_upload(request, intake)
        if upload.is_on("dry_run") != dry_run:
            raise bad_flag("dry_run", "must be in the query string")
        sending = intake.import_files(upload, _patience(request))
        reply = await unless_client_leaves(sending, request.receive)
    if reply["state"] == "running":
        return Reply(_json(reply), 202, headers={"location": f"{reply['url']}.json"})
    return _ended(reply)


def _ended(reply: ImportReply) -> Reply:
    has_failed = reply["refusalCount"] or reply["runs"]["refused"] or reply["error"]
    return Reply(_json(reply), 422 if has_failed else 200)


def _patience(request: Request) -> float:
    """RFC 7240 has this header."""
    asked = re.search(r"\bwait=([0-9]{1,5})\b", request.headers.get("prefer", ""))
    return int(asked[1]) if asked else _PATIENCE_SECONDS


async def _check(request: Request, context: Context) -> Reply:
    with Intake(context, stores=None) as intake:
        checking = intake.check(await read_upload(request, intake), figures=False)
        reply = (await unless_client_leaves(checking, request.receive)).reply
    status = 200 if reply["passed"] else 422
    if accepted(request.headers.get("accept", "")[:500])[:1] == [_MARKDOWN]:
        text = await asyncio.to_thread(display.as_markdown, reply)
        return Reply(text.encode(), status, f"{_MARKDOWN}; charset=utf-8")
    return Reply(_json(reply), status)


async def _progress(request: Request, context: Context) -> Reply:
    return _ended(await imports.reply_of(context, request.path_params["id"]))


def _json(reply: object) -> bytes:
    """It is often printed in a CI job's log."""
    return escapes.in_json(orjson.dumps(reply, option=orjson.OPT_APPEND_NEWLINE).decode()).encode()


def _route(
    answer: Callable[[Request, Context], Awaitable[Reply]],
) -> Callable[[Request], Awaitable[Reply]]:
    async def endpoint(request: Request) -> Reply:
        try:
            service = request.state.worker.schema.service
            return await answer(request, await service.context(caller_of(request.scope)))
        except Exception as error:
            if (expected := explained(error)) is None:
                raise
            headers = {"retry-after": "2"} if isinstance(expected, Busy | Unavailable) else {}
            if isinstance(expected, Unauthenticated):
                headers["www-authenticate"] = "Bearer"
            status = _STATUSES.get(expected.code, 400)
            cause = str(expected).encode(errors="replace").decode()
            return Reply.error(status, expected.code, cause, headers, expected.field)

    return endpoint


ROUTES = [
    Route("/imports", _route(_import), methods=["POST"]),
    Route("/imports/{id}.json", _route(_progress)),
    Route("/checks", _route(_check), methods=["POST"]),
    Route(exports.PATH, exports.Export(), methods=["GET"]),
]
