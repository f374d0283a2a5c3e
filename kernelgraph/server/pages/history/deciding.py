"""What the forms share by which a project's owner accepts a level or chooses the main branch."""

from collections.abc import Awaitable, Callable
from typing import Any

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act, OfProject
from kernelgraph.catalog.common.errors import Forbidden
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common.forms import Form, read_form
from kernelgraph.server.pages.common.visits import Visit
from kernelgraph.server.transport.replies import Reply

_FIELDS = {"accept": ("commit", "reason"), "choose": ("branch",)}


def context(visit: Visit, slug: str, form: Form | None) -> dict[str, Any]:
    """What a page needs to show such a form."""
    return {
        "form": form or Form(),
        "done": visit.just_done(_FIELDS),
        "decides": rights.allows(visit.viewer, Act.MANAGE_HISTORY, OfProject("The history", slug)),
    }


async def submit(
    visit: Visit,
    act: str,
    path: str,
    page: Callable[[Visit, int, Form], Awaitable[Reply]],
    **variables: str,
) -> Reply:
    """`page` shows the form at `path`. Doing an act twice, as a double click does, is no error."""
    sent = await read_form(visit)
    values = {name: sent.get(name, "") for name in _FIELDS[act]}
    if visit.viewer is None:
        return signing_in.asking_to(visit, "publish", values)
    [payload] = (await visit.ask(act, token=None, **(values | variables))).values()
    if errors := payload["userErrors"]:
        status = 403 if errors[0]["code"] == Forbidden.code else 422
        return await page(visit, status, Form.refused(values, errors))
    return visit.redirect_after(act, path)
