"""Reading a form, and keeping what was typed into one that is refused."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect

from kernelgraph.server.pages.common.refusals import plainly
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.cookies import is_cross_site
from kernelgraph.server.transport.requests import BadRequest, read_body

_LARGEST_FORM = 100_000  # All its fields at their longest fit, even with every byte escaped.
_MOST_FIELDS = 30


@dataclass
class Form:
    values: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # by field, or "" for the whole form

    @classmethod
    def refused(cls, values: dict[str, str], user_errors: list[dict[str, Any]]) -> "Form":
        blamed = {(each["field"] or [""])[-1]: each["message"] for each in user_errors}
        return cls(values, {at if at in values else "": cause for at, cause in blamed.items()})


def refuse_other_sites(visit: Visit) -> None:
    if is_cross_site(visit.request.scope):
        advice = "Nothing was changed. Open the page on this server, and send the form from there."
        raise Problem(403, "That form came from another site", advice)


def act_of(sent: dict[str, str], acts: Container[str]) -> str:
    """The button that was pressed, in a form that has several."""
    if (act := sent.get("act", "")) not in acts:
        raise Problem(400, "That form cannot be read", "Send it with one of its buttons.")
    return act


async def read_form(visit: Visit) -> dict[str, str]:
    """Every form without files is read here, so none can be sent from another site."""
    request = visit.request
    refuse_other_sites(visit)
    try:
        body = await read_body(request.scope, request.receive)
    except (BadRequest, ClientDisconnect) as error:
        raise Problem(413, "That form cannot be read", plainly(str(error))) from None
    if len(body) > _LARGEST_FORM:
        raise Problem(413, "That form cannot be read", f"It has more than {_LARGEST_FORM:,} bytes.")
    if body.count(b"&") >= _MOST_FIELDS:
        raise Problem(413, "That form cannot be read", f"It has more than {_MOST_FIELDS} fields.")
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return {name: value.replace("\r\n", "\n") for name, value in fields}
