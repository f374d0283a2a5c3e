"""Managing webhooks, as the operator or as an admin."""

import base64
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import urlsplit

import httpx2

from kernelgraph.catalog.access.projects import is_project_slug
from kernelgraph.catalog.access.rights import Act
from kernelgraph.catalog.access.viewers import OPERATOR
from kernelgraph.catalog.common.digests import ordered_id
from kernelgraph.catalog.common.errors import Conflict, Invalid, NotFound, quoted
from kernelgraph.catalog.history import addresses, commits
from kernelgraph.catalog.history.webhooks import (
    Alert,
    Delivery,
    Dialect,
    Webhook,
    WebhookAdded,
    WebhookRemoved,
    WebhookResumed,
)
from kernelgraph.db.engine.query import Finder
from kernelgraph.db.engine.store import Store
from kernelgraph.db.engine.write import Work, Write
from kernelgraph.db.history import webhooks
from kernelgraph.db.history.webhooks import DELIVERIES, WEBHOOKS
from kernelgraph.resolvers.common.context import Context
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private
from kernelgraph.resolvers.ranking import groups

NOUN = Noun(
    table=WEBHOOKS,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("Webhooks hold secrets."),
)
DELIVERY_NOUN = Noun(
    table=DELIVERIES,
    cache_share=0,
    node_prefix=None,
    privacy=Private(to=None),
    export=NotExported("They follow this database's own log."),
)
MOST_WEBHOOKS = 100
_LONGEST_URL = 2000
_DIALECTS = {
    "hooks.slack.com": Dialect.SLACK,
    "discord.com": Dialect.DISCORD,
    "canary.discord.com": Dialect.DISCORD,
    "ptb.discord.com": Dialect.DISCORD,
    "discordapp.com": Dialect.DISCORD,
}


@dataclass(frozen=True)
class Draft:
    url: str
    name: str | None = None
    dialect: Dialect | None = None
    alerts: Iterable[Alert] = ()
    project: str | None = None
    group: str | None = None
    branch: str | None = None


async def add(store: Store, draft: Draft) -> Webhook:
    return await store.write(_adding(draft, from_api=False), OPERATOR)


async def add_as_viewer(context: Context, draft: Draft) -> tuple[Webhook, Delivery]:
    context.require(Act.MANAGE_WEBHOOKS)
    _check_literal(context, draft.url)
    made = await context.write(_adding(await with_group_id(context, draft), from_api=True))
    return made, Delivery.first_of(made)


async def with_group_id(context: Context, draft: Draft) -> Draft:
    """A group may be named by the start of its id, or by its comparison key."""
    if draft.group is None:
        return draft
    if (found := await groups.named(context, draft.group)) is None:
        raise NotFound(f"No comparison group has the id {quoted(draft.group)}.", field=["group"])
    return replace(draft, group=found.id)


def _adding(draft: Draft, *, from_api: bool) -> Work[Webhook]:
    host = _host_of(url := draft.url.strip())
    if draft.name is not None and not re.fullmatch(r"\w[\w.-]{0,99}", draft.name):
        cause = f"A name is 1 to 100 letters, digits, dots or dashes, not {quoted(draft.name)}."
        raise Invalid(cause, field=["name"])
    if draft.project is not None and not is_project_slug(draft.project):
        cause = f"{quoted(draft.project)} is not a project's slug, such as my-team."
        raise Invalid(cause, field=["project"])
    try:
        branch = None if draft.branch is None else commits.branch_name(draft.branch)
    except Invalid as error:
        raise Invalid(str(error), field=["branch"]) from None
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()

    async def work(write: Write) -> Webhook:
        taken = {each.name for each in await webhooks.active(write)}
        if len(taken) >= MOST_WEBHOOKS:
            raise Conflict(f"There are {MOST_WEBHOOKS} webhooks already. Remove one first.")
        if draft.name in taken:
            cause = f"A webhook named {quoted(draft.name)} exists. Choose another name."
            raise Conflict(cause, field=["name"])
        numbered = (f"webhook-{number}" for number in range(1, MOST_WEBHOOKS + 1))
        webhook = Webhook(
            id=ordered_id("webhook", write.at, write.version),
            name=draft.name or next(name for name in numbered if name not in taken),
            url=url,
            secret=secret,
            dialect=draft.dialect or _DIALECTS.get(host, Dialect.STANDARD),
            alerts=tuple(dict.fromkeys(draft.alerts)) or tuple(Alert),
            project=draft.project,
            group=draft.group,
            branch=branch,
            created_at=write.at,
            began_at=write.version,
            from_api=from_api,
        )
        write.add(WEBHOOKS, webhook)
        write.add(DELIVERIES, Delivery.first_of(webhook))
        write.log(WebhookAdded(name=webhook.name))
        return webhook

    return work


def _host_of(text: str) -> str:
    """The message does not repeat the address, since that may be a secret."""
    try:
        url = httpx2.URL(text)
        # `Webhook.host` uses this other parser, and one address that it refuses would break lists.
        has_host = url.host and urlsplit(text).hostname
        is_valid = url.scheme in ("http", "https") and has_host and 0 <= (url.port or 0) < 65536
    except (httpx2.InvalidURL, ValueError):
        is_valid = False
    if not is_valid or len(text) > _LONGEST_URL:
        cause = "The address must be an http:// or https:// URL of up to 2,000 characters."
        raise Invalid(cause, field=["url"])
    return url.host


def _check_literal(context: Context, url: str) -> None:
    """This only tells the caller early. The check that counts is made at each post."""
    host = _host_of(url.strip())
    if addresses.is_private_literal(host) and not context.options.private_webhooks:
        raise Invalid(f"{host} {addresses.NOT_PUBLIC}.", field=["url"])


async def named(finder: Finder, name: str) -> Webhook:
    for each in await webhooks.active(finder):
        if each.name == name:
            return each
    cause = f"No webhook is named {quoted(name)}. `kernelgraph webhook list` names them."
    raise NotFound(cause, field=["name"])


async def resume(store: Store, name: str, url: str | None, dialect: Dialect | None) -> Webhook:
    return await store.write(_resuming(name, url, dialect, from_api=False), OPERATOR)


async def resume_as_viewer(
    context: Context, name: str, url: str | None, dialect: Dialect | None
) -> tuple[Webhook, Delivery]:
    context.require(Act.MANAGE_WEBHOOKS)
    if url is not None:
        _check_literal(context, url)
    resumed = await context.write(_resuming(name, url, dialect, from_api=True))
    return resumed, await _delivery_of(context.store, resumed)


def _resuming(
    name: str, url: str | None, dialect: Dialect | None, *, from_api: bool
) -> Work[Webhook]:
    """It goes on from the first message that was not delivered, at `url` if one is given."""
    if url is not None:
        host = _host_of(url := url.strip())
        dialect = dialect or _DIALECTS.get(host)

    async def work(write: Write) -> Webhook:
        old = await named(write, name)
        new = replace(old, dialect=dialect or old.dialect, starts=old.starts + 1)
        if url:
            new = replace(new, url=url, from_api=from_api)
        write.put(WEBHOOKS, new)
        write.log(WebhookResumed(name=name))
        return new

    return work


async def remove(store: Store, name: str) -> None:
    await store.write(partial(_remove, name), OPERATOR)


async def remove_as_viewer(context: Context, name: str) -> tuple[Webhook, Delivery]:
    context.require(Act.MANAGE_WEBHOOKS)
    removed = await context.write(partial(_remove, name))
    return removed, await _delivery_of(context.store, removed)


async def _remove(name: str, write: Write) -> Webhook:
    webhook = await named(write, name)
    write.put(WEBHOOKS, replace(webhook, url="", secret="", removed=True))
    write.log(WebhookRemoved(name=name))
    return webhook


async def managed(context: Context) -> list[tuple[Webhook, Delivery]]:
    context.require(Act.MANAGE_WEBHOOKS)
    return await with_deliveries(context.store)


async def _delivery_of(store: Store, webhook: Webhook) -> Delivery:
    return (await store.reader.by_id(DELIVERIES, [webhook.id]))[webhook.id]


async def with_delivery(store: Store, name: str) -> tuple[Webhook, Delivery]:
    webhook = await named(store.reader, name)
    return webhook, await _delivery_of(store, webhook)


async def with_deliveries(store: Store) -> list[tuple[Webhook, Delivery]]:
    found = await webhooks.active(store.reader)
    deliveries = await store.reader.by_id(DELIVERIES, (each.id for each in found))
    return [(each, deliveries[each.id]) for each in found]
