"""The pages for signing in and out."""

import re
from datetime import timedelta
from urllib.parse import parse_qsl, urlencode

from catalog.errors import RateLimited, Unauthenticated, Unavailable, quoted
from catalog.sign_ins import LONGEST_SIGN_IN
from resolvers import sign_ins
from server.code_flow import Attempt, CodeFlow
from server.pages.forms import Form, read_form
from server.pages.visits import DONE, Problem, Visit
from server.transport.cookies import SIGN_IN
from server.transport.replies import Reply

_ATTEMPT = "kernelgraph_attempt"
_ATTEMPT_LASTS = timedelta(minutes=15)
# A browser reads `//host` and `/\host` as another server. The length must fit in a cookie.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")


def _own(path: str | None) -> str:
    return path if path and _OWN_PATH.fullmatch(path) else "/"


def _page(visit: Visit, status: int, form: Form, next: str | None) -> Reply:
    settings = visit.worker.settings
    return visit.page(
        "sign_in",
        status,
        form=form,
        here=_own(next),
        refused=status == 403,
        private=settings.read_access == "token",
        has_issuer=settings.oidc_client_id is not None,
    )


def asking_to(visit: Visit, status: int) -> Reply:
    """Stands in for a page that needs more rights than the visitor has."""
    return _page(visit, status, Form(), visit.here)


async def sign_in(visit: Visit) -> Reply:
    if visit.request.method != "POST":
        return _page(visit, 200, Form(), visit.parameters.get("next"))
    sent = await read_form(visit)
    try:
        if not (token := sent.get("token", "").strip()):
            raise Unauthenticated("Paste a token to sign in")
        secret = await sign_ins.with_token(await visit.context(), token)
    except (Unauthenticated, RateLimited) as error:
        return _page(visit, 422, Form(errors={"token": str(error)}), sent.get("next"))
    return await _signed_in(visit, secret, sent.get("next"))


async def to_issuer(visit: Visit) -> Reply:
    attempt, next = Attempt.new(), _own(visit.parameters.get("next"))
    try:
        address = await _flow(visit).address(attempt)
    except Unavailable as error:
        return _page(visit, 503, Form(errors={"": str(error)}), next)
    reply = Reply(b"", 303, "text/plain", {"location": address})
    kept = urlencode({**attempt._asdict(), "next": next})
    visit.set_cookie(reply, _ATTEMPT, kept, _ATTEMPT_LASTS)
    return reply


async def from_issuer(visit: Visit) -> Reply:
    flow, given = _flow(visit), visit.parameters
    kept = dict(parse_qsl(visit.request.cookies.get(_ATTEMPT, "")))
    attempt = Attempt(*(kept.get(name, "") for name in Attempt._fields))
    try:
        if not all(attempt) or given.get("state") != attempt.state:
            start = visit.worker.settings.public_url
            raise Unauthenticated(
                f"This sign-in is too old, or did not begin at {start}. Try again"
            )
        if "code" not in given:
            cause = given.get("error_description") or given.get("error") or "no code"
            raise Unauthenticated(f"The issuer refused: {quoted(cause)}")
        grant = await flow.finish(attempt, given["code"])
        secret = await sign_ins.with_grant(await visit.context(), grant)
    except (Unauthenticated, RateLimited) as error:
        return _page(visit, 400, Form(errors={"": str(error)}), kept.get("next"))
    reply = await _signed_in(visit, secret, kept.get("next"))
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


def _flow(visit: Visit) -> CodeFlow:
    flow: CodeFlow | None = visit.request.state.code_flow
    if flow is None:
        raise Problem(404, "This server has no issuer to sign in at", "Sign in with a token.")
    return flow
