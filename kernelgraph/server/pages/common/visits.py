"""One visit to a page: it runs the page's GraphQL query, and renders the answer."""

import secrets
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import orjson
from starlette.requests import Request

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import Viewer
from kernelgraph.catalog.common.errors import Invalid, Unavailable, quoted
from kernelgraph.resolvers.common.context import Context
from kernelgraph.server.pages.common import parameters
from kernelgraph.server.pages.common.queries import query_of
from kernelgraph.server.pages.common.refusals import plainly
from kernelgraph.server.pages.common.rendering import base_path, credits, render
from kernelgraph.server.transport.cache import allow_caching
from kernelgraph.server.transport.clients import caller_of
from kernelgraph.server.transport.leaving import unless_client_leaves
from kernelgraph.server.transport.replies import Reply, accepted
from kernelgraph.server.worker import Worker

_STATUSES = {"UNAVAILABLE": 503, "INTERNAL": 500}
DONE, _DONE_LASTS = "kernelgraph_done", timedelta(minutes=1)


class Problem(Exception):
    """Shown as a page of its own."""

    def __init__(self, status: int, heading: str, detail: str) -> None:
        self.status, self.heading, self.detail = status, heading, detail


@cache
def _in_address(text: str) -> str:
    return quote(text, safe=":!$(),")


class Visit:
    def __init__(self, request: Request, viewer: Viewer | None = None) -> None:
        self.request, self.viewer = request, viewer
        self.worker: Worker = request.state.worker
        self.parameters = {k: v.strip() for k, v in request.query_params.items() if v.strip()}
        # The write behind a form or a live board's event may have gone through another worker.
        knows_of_write = "event" in self.parameters or DONE in request.cookies
        self.caller = replace(caller_of(request.scope), is_page=True, knows_of_write=knows_of_write)
        self.soft_errors: dict[str, str] = {}
        self.ignored: list[str] = []  # the parameters that the page does not know
        self.is_personal = False  # Whether the reply is for this visitor alone.
        self._context: dict[str, Any] = {}

    @property
    def here(self) -> str:
        """The page to come back to after signing in."""
        path, query = self.request.scope["path"], self.request.scope["query_string"]
        if self.request.method == "POST":
            return quote(path.rpartition("/")[0], safe="/:") or "/"
        return quote(path, safe="/:") + (f"?{query.decode('latin-1')}" if query else "")

    @property
    def gpu(self) -> str | None:
        """The address's GPU as a filter. With quotes, a link to one GPU shows no other."""
        return f'"{self.parameters["gpu"]}"' if "gpu" in self.parameters else None

    def choice(self, name: str, among: Collection[str]) -> str | None:
        if (value := self.parameters.get(name)) not in (None, *among):
            raise Invalid(f"{name} must be one of {', '.join(among)}, not {quoted(value or '')}.")
        return value

    def paging(self, size: int | None = None) -> dict[str, Any]:
        """The variables for the page of a list that the address asks for."""
        if before := self.parameters.get("before"):
            return {"before": before, "last": size}
        return {"after": self.parameters.get("after"), "first": size}

    async def context(self) -> Context:
        return await self.worker.schema.service.context(self.caller)

    async def ask(
        self, name: str, /, *, token: str | None = None, soft: str = "", **variables: Any
    ) -> dict[str, Any]:
        """An error in the field named `soft` is kept for the page to show beside its form."""
        text = query_of(name)
        variables = {name: value for name, value in variables.items() if value is not None}
        caller = replace(self.caller, token=token or self.caller.token)
        answering = self.worker.schema.answer(text, variables, caller)
        answer = await unless_client_leaves(answering, self.request.receive)
        for error in answer.get("errors", ()):
            status = _STATUSES.get(error.get("extensions", {}).get("code"), 400)
            if status != 400 or soft not in error.get("path", ()):
                heading = "That cannot be shown" if status == 400 else "The server cannot answer"
                raise Problem(status, heading, plainly(error["message"]))
            self.soft_errors[soft] = plainly(error["message"])
        data: dict[str, Any] = answer["data"]
        self._context = {
            **data,
            "sources": credits(data).values(),
            "explore": f"query={_in_address(text)}&variables={quote(orjson.dumps(variables))}",
        }
        return data

    async def mutate(self, name: str, /, **variables: Any) -> dict[str, Any]:
        """The payload of a page's one mutation."""
        payload: dict[str, Any] = next(iter((await self.ask(name, **variables)).values()))
        return payload

    def page(self, template: str, status: int = 200, **context: Any) -> Reply:
        return render(
            self.worker.settings,
            template,
            status,
            parameters=self.parameters,
            soft_errors=self.soft_errors,
            ignored=self.ignored,
            viewer=self.viewer,
            moderates=rights.allows(self.viewer, Act.HANDLE_REPORTS),
            **({"here": self.here} | self._context | context),
        )

    def redirect(self, path: str) -> Reply:
        return Reply(b"", 303, "text/plain", {"location": base_path(self.worker.settings) + path})

    def set_cookie(self, reply: Reply, name: str, value: str, lasts: timedelta) -> None:
        settings = self.worker.settings
        reply.headers["cache-control"] = "no-store"
        reply.set_cookie(
            name,
            value,
            max_age=int(lasts.total_seconds()),
            path=base_path(settings) or "/",
            secure=settings.public_url.startswith("https:")
            or self.request.scope["scheme"] == "https",
            httponly=True,
            samesite="lax",
        )

    def redirect_after(self, act: str, path: str, **parameters: str) -> Reply:
        """Leads to a page that says that a form worked, but only to whoever sent the form."""
        # The random part also keeps another worker's cache from showing the page as it was.
        mark = secrets.token_hex(8)
        reply = self.redirect(f"{path}?{urlencode({**parameters, act: mark})}#{act}-done")
        self.set_cookie(reply, DONE, mark, _DONE_LASTS)
        return reply

    def just_done(self, acts: Iterable[str]) -> str | None:
        mark = self.request.cookies.get(DONE)
        done = next((act for act in acts if mark and self.parameters.get(act) == mark), None)
        self.is_personal |= done is not None
        return done

    def problem(self, problem: Problem) -> Reply:
        return self.page("problem", problem.status, problem=problem, sources=(), explore=None)


def page_route(
    view: Callable[[Visit], Awaitable[Reply]], takes: str = ""
) -> Callable[[Request], Awaitable[Reply]]:
    """`takes` lists the parameters of a page that has filters."""

    async def endpoint(request: Request) -> Reply:
        visit = Visit(request)
        try:
            if not visit.caller.is_anonymous:
                visit.viewer = (await visit.context()).viewer
            if takes:
                visit.ignored = parameters.unknown(visit.parameters, takes.split())
            reply = await view(visit)
        except Invalid as error:
            reply = visit.problem(Problem(400, "That cannot be shown", str(error)))
        except Unavailable as error:
            reply = visit.problem(Problem(503, "The server cannot answer", str(error)))
        except Problem as problem:
            reply = visit.problem(problem)
        if reply.status_code == 200 and not visit.is_personal:
            allow_caching(request.scope)
        if request.method == "POST":
            reply.headers["cache-control"] = "no-store"  # It may show a token or an invitation.
        return reply

    return endpoint


def wants_page(request: Request) -> bool:
    return accepted(request.headers.get("accept", "")[:500])[:1] == ["text/html"]
