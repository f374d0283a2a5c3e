"""The pages for signing in and out."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from kernelgraph.catalog.access.sign_ins import LONGEST_SIGN_IN
from kernelgraph.catalog.common.errors import RateLimited, Unauthenticated, Unavailable, quoted
from kernelgraph.resolvers.access import sign_ins
from kernelgraph.server.pages.access.code_flow import Attempt, CodeFlow
from kernelgraph.server.pages.access.github import GitHubFlow
from kernelgraph.server.pages.common.forms import Form, read_form
from kernelgraph.server.pages.common.visits import DONE, Problem, Visit
from kernelgraph.server.pages.publishing import sending
from kernelgraph.server.transport.cookies import SIGN_IN
from kernelgraph.server.transport.replies import Reply

_ATTEMPT = "kernelgraph_attempt"
_NAMES = {"github": "GitHub", "issuer": "The issuer"}
_ATTEMPT_LASTS = timedelta(minutes=15)
# A browser reads `//host` and `/\host` as another server. The length must fit in a cookie.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")


def _own(path: str | None) -> str:
    return path if path and _OWN_PATH.fullmatch(path) else "/"


@dataclass(frozen=True)
class Unsent:
    """A form that waits on the page for signing in. The server stores nothing of it."""

    path: str
    fields: dict[str, str]

    @classmethod
    def of(cls, path: str, sent: dict[str, str]) -> "Unsent | None":
        fields = {k: text for k, text in sent.items() if k not in ("token", "next", "resend")}
        return cls(path.partition("#")[0], fields) if _OWN_PATH.fullmatch(path) else None

    @property
    def address(self) -> str:
        """If the form is refused again, the fragment opens its page where the error is."""
        return f"{self.path}#{urlsplit(self.path).path.rpartition('/')[2]}"

    @property
    def text(self) -> str:
        return next((self.fields[k] for k in ("body", "detail", "reason") if k in self.fields), "")


def _page(
    visit: Visit,
    status: int,
    form: Form,
    next: str | None,
    unsent: Unsent | None = None,
    lacks: str | None = None,
) -> Reply:
    settings = visit.worker.settings
    return visit.page(
        "sign_in",
        status,
        form=form,
        here=_own(next),
        unsent=unsent,
        lacks=lacks,
        explore=None,  # The link to a refused form's query would put its text in an address.
        private=settings.read_access == "token",
        ways=[way for way, flow in visit.request.state.flows.items() if flow],
    )


def asking_to(visit: Visit, scope: str, sent: dict[str, str] | None = None) -> Reply:
    """Stands in for a page, or a form that was `sent`, which needs a scope the visitor lacks."""
    path, query = visit.request.scope["path"], visit.request.url.query
    address = quote(path, safe="/:") + (f"?{query}" if query else "")
    unsent = Unsent.of(address, sent) if sent else None
    return _page(visit, 403 if visit.viewer else 401, Form(), visit.here, unsent, scope)


async def asking_to_read(visit: Visit) -> Reply:
    """Stands in for any page of a private server."""
    is_upload = (visit.request.method, visit.request.scope["path"]) == ("POST", sending.PATH)
    if is_upload and (kept := await sending.while_signed_out(visit)):
        return kept
    sent, kind = None, visit.request.headers.get("content-type")
    if visit.request.method == "POST" and kind == "application/x-www-form-urlencoded":
        with suppress(Problem):
            sent = await read_form(visit)
    return asking_to(visit, "read", sent)


async def sign_in(visit: Visit) -> Reply:
    if visit.request.method != "POST":
        return _page(visit, 200, Form(), visit.parameters.get("next"))
    sent = await read_form(visit)
    unsent = Unsent.of(sent.get("resend", ""), sent)
    try:
        if not (token := sent.get("token", "").strip()):
            raise Unauthenticated("Paste a token to sign in")
        secret = await sign_ins.with_token(await visit.context(), token)
    except (Unauthenticated, RateLimited) as error:
        return _page(visit, 422, Form(errors={"token": str(error)}), sent.get("next"), unsent)
    reply = await _signed_in(visit, secret, unsent.address if unsent else sent.get("next"))
    if unsent:
        reply.status_code = 307  # With this status, the browser posts the same fields there.
    return reply


async def leave_for(way: str, visit: Visit) -> Reply:
    """`way` is github or issuer."""
    attempt, next = Attempt.new(), _own(visit.parameters.get("next"))
    try:
        address = await _flow(visit, way).address(attempt)
    except Unavailable as error:
        return _page(visit, 503, Form(errors={"": str(error)}), next)
    reply = Reply(b"", 303, "text/plain", {"location": address})
    kept = urlencode({**attempt._asdict(), "next": next, "way": way})
    visit.set_cookie(reply, _ATTEMPT, kept, _ATTEMPT_LASTS)
    return reply


async def back_from(way: str, visit: Visit) -> Reply:
    flow, given = _flow(visit, way), visit.parameters
    kept = dict(parse_qsl(visit.request.cookies.get(_ATTEMPT, "")))
    attempt = Attempt(*(kept.get(name, "") for name in Attempt._fields))
    try:
        if not all(attempt) or (given.get("state"), way) != (attempt.state, kept.get("way")):
            start = visit.worker.settings.public_url
            raise Unauthenticated(
                f"This sign-in is too old, or did not begin at {start}. Try again"
            )
        if "code" not in given:
            cause = given.get("error_description") or given.get("error") or "no code"
            raise Unauthenticated(f"{_NAMES[way]} refused: {quoted(cause)}")
        grant = await flow.finish(attempt, given["code"])
        secret = await sign_ins.with_grant(await visit.context(), grant)
    except (Unauthenticated, RateLimited, Unavailable) as error:
        status = 503 if isinstance(error, Unavailable) else 400
        return _page(visit, status, Form(errors={"": str(error)}), kept.get("next"))
    # Whoever has no page to go back to is best served by their own.
    next = kept.get("next", "/")
    reply = await _signed_in(visit, secret, "/account" if way == "github" and next == "/" else next)
    visit.set_cookie(reply, _ATTEMPT, "", timedelta(0))
    return reply


async def sign_out(visit: Visit) -> Reply:
    reply = visit.redirect(_own((await read_form(visit)).get("next")))
    await _end_sign_in(visit)
    for name in (SIGN_IN, DONE):
        visit.set_cookie(reply, name, "", timedelta(0))
    return reply


async def _signed_in(visit: Visit, secret: str, next: str | None) -> Reply:
    await _end_sign_in(visit)
    reply = visit.redirect(_own(next))
    visit.set_cookie(reply, SIGN_IN, secret, LONGEST_SIGN_IN)
    return reply


async def _end_sign_in(visit: Visit) -> None:
    if visit.caller.sign_in:
        await sign_ins.end(await visit.context(), visit.caller.sign_in)


def _flow(visit: Visit, way: str) -> CodeFlow | GitHubFlow:
    flow: CodeFlow | GitHubFlow | None = visit.request.state.flows[way]
    if flow is None:
        raise Problem(404, f"{_NAMES[way]} is not set up on this server", "Sign in with a token.")
    return flow
