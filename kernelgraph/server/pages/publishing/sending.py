"""The page `/import`, which previews files and then publishes them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cachetools import TTLCache

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common.errors import ExpectedError, Forbidden, Invalid, Unauthenticated
from kernelgraph.catalog.publishing.flags import as_option
from kernelgraph.catalog.publishing.questions import BEFORE_QUESTIONS
from kernelgraph.catalog.publishing.replies import ImportReply
from kernelgraph.catalog.publishing.uploads import InputFile, Upload
from kernelgraph.db.engine.client import explained
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.jobs.intake import Intake
from kernelgraph.server.pages.common.forms import Form
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.pages.publishing import answers, carrying
from kernelgraph.server.pages.publishing.drafts import Draft
from kernelgraph.server.publishing.uploads import STATUSES
from kernelgraph.server.transport.leaving import unless_client_leaves
from kernelgraph.server.transport.replies import Reply

PATH = "/import"
_PATIENCE_SECONDS = 3  # After this, the import's own page shows its progress.
# The second click of a double click waits for the first one's import, and starts none of its own.
_just_sent: TTLCache[tuple[str, str], asyncio.Task[ImportReply]] = TTLCache(maxsize=64, ttl=10)


async def page(visit: Visit) -> Reply:
    draft = Draft()
    if visit.request.method != "POST":
        draft.flags = answers.flags_in({name: [text] for name, text in visit.parameters.items()})
        return await _page(visit, draft)
    try:
        with Intake(await visit.context(), stores=None) as intake:
            await draft.receive(visit, intake)
            return await _answer(visit, draft, intake)
    except Exception as error:
        if (expected := explained(error)) is None:
            raise
        return await _refused(visit, draft, expected)


async def while_signed_out(visit: Visit) -> Reply | None:
    """On a private server, gives a stranger's form back with its files. No reader opens them."""
    draft = Draft()
    with suppress(ExpectedError, Problem), Intake(await visit.context(), stores=None) as intake:
        await draft.receive(visit, intake)
    if not draft.has_arrived:
        return None
    return await _page(visit, draft, 403 if visit.viewer else 401, is_shut_out=True)


async def _answer(visit: Visit, draft: Draft, intake: Intake) -> Reply:
    if not (draft.upload.files or draft.upload.sources):
        raise Invalid("Choose a file of results")
    refusal = None
    if draft.publishes and draft.previewed == draft.digest:
        caller = replace(visit.caller, token=draft.token or visit.caller.token)
        context = await visit.worker.schema.service.context(caller)
        try:
            viewer = context.require(Act.PUBLISH)
        except (Unauthenticated, Forbidden) as error:
            refusal = error
        else:
            return await _publish(visit, draft, context, viewer.id)
    reading = intake.import_files(draft.as_dry_run(), _PATIENCE_SECONDS)
    reply = await unless_client_leaves(reading, visit.request.receive)
    if refusal is None:
        return await _page(visit, draft, reply=reply, has_changed=draft.publishes)
    cause = str(refusal)
    if not (draft.token or visit.viewer):
        cause = "You are not signed in, or your sign-in has ended"
    return await _page(visit, draft, STATUSES[refusal.code], {"token": cause}, reply)


async def _publish(visit: Visit, draft: Draft, context: Context, sender: str) -> Reply:
    if (task := _just_sent.get(key := (sender, draft.digest))) is None:
        task = _just_sent[key] = asyncio.create_task(_store(context, draft.upload))
    try:
        reply = await task
    except Exception:
        _just_sent.pop(key, None)
        raise
    if reply["id"] is None:
        return await _page(visit, draft, 422, {"": "Nothing was published"}, reply)
    # A second click that reaches another worker finds that the first has stored every run.
    if reply["alreadyStored"] and not (reply["runs"]["created"] or reply["refusalCount"]):
        run = (await visit.ask("import_of_run", id=reply["alreadyStored"][0]))["run"]
        first = run and run["import"]
        if first and first["created"] + first["unchanged"] == reply["runs"]["unchanged"]:
            return visit.redirect_after("repeat", f"/imports/{first['id']}")
    return visit.redirect_after("publish", f"/imports/{reply['id']}")


async def _store(context: Context, upload: Upload) -> ImportReply:
    """The files move to this job's folder, since it may outlast the request that brought them."""
    with Intake(context, stores=Act.PUBLISH) as intake:
        files = await asyncio.to_thread(_moved, upload.files, intake.folder)
        sources = await asyncio.to_thread(_moved, upload.sources, intake.folder)
        return await intake.import_files(Upload(files, sources, upload.flags), _PATIENCE_SECONDS)


def _moved(files: Sequence[InputFile], folder: Path) -> list[InputFile]:
    return [replace(each, path=each.path.rename(folder / each.path.name)) for each in files]


async def _refused(visit: Visit, draft: Draft, error: ExpectedError) -> Reply:
    status, cause = STATUSES.get(error.code, 422), str(error)
    if not draft.has_arrived:
        return await _page(visit, draft, status, {"": cause}, is_unread=True)
    name = next((name for name in error.field if name in draft.flags), "")
    return await _page(visit, draft, status, {name: cause.removeprefix(f"{as_option(name)}: ")})


async def _page(
    visit: Visit,
    draft: Draft,
    status: int = 200,
    causes: dict[str, str] | None = None,
    reply: ImportReply | None = None,
    **flags: bool,
) -> Reply:
    questions = answers.alternatives(reply["questions"] if reply else [])
    context: dict[str, Any] = {
        "here": PATH,
        "explore": None,
        "draft": draft,
        "form": Form(draft.flags, causes or {}),
        "reply": reply,
        "questions": questions,
        "asked": {each.name for group in questions for each in group},
        "before_questions": BEFORE_QUESTIONS,
        "controls": answers.CONTROLS,
        "common": answers.COMMON,
        "limits": carrying,
        "may_publish": rights.allows(visit.viewer, Act.PUBLISH),
        **dict.fromkeys(("has_changed", "is_shut_out", "is_unread"), False),
        **flags,
    }
    # With its files, the page may have megabytes.
    shown = await asyncio.to_thread(visit.page, "import_form", status, **context)
    if visit.request.method == "POST":
        visit.is_personal, shown.headers["cache-control"] = True, "no-store"
    return shown
