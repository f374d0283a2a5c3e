"""One visit to a page: it runs the page's GraphQL document, and renders the answer."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import orjson
from starlette.requests import Request

from server.pages.rendering import credits, render
from server.transport.cache import allow_caching
from server.transport.clients import caller_of
from server.transport.leaving import unless_client_leaves
from server.transport.replies import Reply
from server.worker import Worker

_STATUSES = {"UNAVAILABLE": 503, "INTERNAL": 500}


class Problem(Exception):
    """Shown as a page of its own."""

    def __init__(self, status: int, heading: str, detail: str) -> None:
        self.status, self.heading, self.detail = status, heading, detail


@cache
def _document(name: str) -> tuple[str, str]:
    text = (Path(__file__).parent / "queries" / f"{name}.graphql").read_text()
    return text, quote(text, safe=":!$(),")


class Visit:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.worker: Worker = request.state.worker
        self.parameters = {k: v.strip() for k, v in request.query_params.items() if v.strip()}
        self.soft_errors: dict[str, str] = {}
        self._context: dict[str, Any] = {}

    async def ask(
        self, name: str, *, token: str | None = None, soft: str = "", **variables: Any
    ) -> dict[str, Any]:
        """An error in the field named `soft` is kept for the page to show beside its form."""
        text, quoted_text = _document(name)
        variables = {name: value for name, value in variables.items() if value is not None}
        caller = replace(caller_of(self.request.scope), token=token, is_page=True)
        answering = self.worker.schema.answer(text, variables, caller)
        answer = await unless_client_leaves(answering, self.request.receive)
        for error in answer.get("errors", ()):
            status = _STATUSES.get(error.get("extensions", {}).get("code"), 400)
            if status != 400 or soft not in error.get("path", ()):
                heading = "That cannot be shown" if status == 400 else "The server cannot answer"
                raise Problem(status, heading, error["message"])
            self.soft_errors[soft] = error["message"]
        data: dict[str, Any] = answer["data"]
        self._context = {
            **data,
            "sources": {each["name"]: each for each in credits(data)}.values(),
            "explore": f"query={quoted_text}&variables={quote(orjson.dumps(variables))}",
        }
        return data

    def page(self, template: str, status: int = 200, **context: Any) -> Reply:
        return render(
            self.worker.settings,
            template,
            status,
            parameters=self.parameters,
            soft_errors=self.soft_errors,
            **(self._context | context),
        )

    def problem(self, problem: Problem) -> Reply:
        return self.page("problem", problem.status, problem=problem, sources=(), explore=None)


def page_route(
    view: Callable[[Visit], Awaitable[Reply]],
) -> Callable[[Request], Awaitable[Reply]]:
    async def endpoint(request: Request) -> Reply:
        visit = Visit(request)
        try:
            reply = await view(visit)
        except Problem as problem:
            reply = visit.problem(problem)
        if reply.status_code == 200:
            allow_caching(request.scope)
        return reply

    return endpoint
