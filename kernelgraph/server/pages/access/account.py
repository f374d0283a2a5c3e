"""A person's own page, and the page on which they accept an invitation."""

import secrets
from typing import Any

from kernelgraph.catalog.access import rights
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.common import paths
from kernelgraph.catalog.common.slugs import project_slug
from kernelgraph.server.pages.access import signing_in
from kernelgraph.server.pages.common.forms import Form, read_form
from kernelgraph.server.pages.common.visits import Problem, Visit
from kernelgraph.server.transport.replies import Reply

_DONE = {
    "create": "Your project is ready.",
    "join": "You have joined the project.",
    "revoke": "The token is revoked.",
}


async def page(visit: Visit, status: int = 200, **shown: Any) -> Reply:
    if visit.viewer is None:
        return signing_in.asking_to(visit, "attest")
    manages = rights.allows(visit.viewer, Act.MANAGE_TOKENS)
    await visit.ask("account", manages=manages, **visit.paging(10))
    done = visit.just_done(_DONE)
    return visit.page(
        "account",
        status,
        done=done,
        said=_DONE,
        manages=manages,
        creates=rights.allows(visit.viewer, Act.CREATE_PROJECT),
        private=visit.worker.settings.read_access == "token",
        **{"creating": Form(), "refusal": None, "made": None, **shown},
    )


async def create_project(visit: Visit) -> Reply:
    sent = await read_form(visit)
    values = {key: sent.get(key, "").strip() for key in ("name", "slug")}
    if visit.viewer is None:
        return signing_in.asking_to(visit, "attest", values)
    slug = values["slug"] or project_slug(values["name"])
    errors = (await visit.mutate("project_create", slug=slug, name=values["name"]))["userErrors"]
    # The second click of a double click finds that the project is theirs.
    if errors and slug not in ((await visit.context()).viewer or visit.viewer).member_of:
        return await page(visit, 422, creating=Form.refused(values, errors))
    if not visit.viewer.is_person:
        return visit.redirect(f"{paths.project(slug)}#members")
    return visit.redirect_after("create", "/account")


async def make_token(visit: Visit) -> Reply:
    """Its name has a random end, since all of a server's tokens share one set of names."""
    slug = (await read_form(visit)).get("project", "")
    if visit.viewer is None:
        return signing_in.asking_to(visit, "publish", {"project": slug})
    name = f"{slug[:80]}-ci-{secrets.token_hex(3)}"
    payload = await visit.mutate("token_create", name=name, project=slug)
    for error in payload["userErrors"]:
        return await page(visit, 422, refusal=error["message"])
    return await page(visit, made={"project": slug, "secret": payload["secret"]})


async def revoke_token(visit: Visit) -> Reply:
    name = (await read_form(visit)).get("name", "")
    if visit.viewer is None:
        return signing_in.asking_to(visit, "publish", {"name": name})
    for error in (await visit.mutate("token_revoke", name=name))["userErrors"]:
        return await page(visit, 422, refusal=error["message"])
    return visit.redirect_after("revoke", "/account")


async def invitation(visit: Visit) -> Reply:
    secret, visit.is_personal = visit.parameters.get("invitation", ""), True
    if (await visit.ask("invitation", secret=secret))["invitedTo"] is None:
        advice = "An invitation is for one person, and lasts a week. Ask for another."
        raise Problem(404, "This invitation is not valid", advice)
    return visit.page("invitation", secret=secret, explore=None)


async def accept(visit: Visit) -> Reply:
    secret = (await read_form(visit)).get("invitation", "")
    if visit.viewer is None:
        return signing_in.asking_to(visit, "attest", {"invitation": secret})
    for error in (await visit.mutate("invitation_accept", secret=secret))["userErrors"]:
        raise Problem(422, "You have not joined", f"{error['message']}.")
    return visit.redirect_after("join", "/account")
