"""Managing webhooks. The API offers none of it, so only the operator sets an address."""

import base64
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace

import httpx2

from kernelgraph.catalog.access.projects import is_project_slug
from kernelgraph.catalog.common.digests import ordered_id
from kernelgraph.catalog.common.errors import Conflict, Invalid, LimitExceeded, NotFound, quoted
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
from kernelgraph.db.engine.write import Write
from kernelgraph.db.history import webhooks
from kernelgraph.db.history.webhooks import DELIVERIES, WEBHOOKS
from kernelgraph.resolvers.access.tokens import OPERATOR
from kernelgraph.resolvers.common.noun import NotExported, Noun, Private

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
    host = _host_of(url := draft.url.strip())
    if draft.name is not None and not re.fullmatch(r"\w[\w.-]{0,99}", draft.name):
        raise Invalid(
            f"A name is 1 to 100 letters, digits, dots or dashes, not {quoted(draft.name)}."
        )
    if draft.project is not None and not is_project_slug(draft.project):
        raise Invalid(f"{quoted(draft.project)} is not a project's slug, such as my-team.")
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()

    async def work(write: Write) -> Webhook:
        taken = {each.name for each in await webhooks.active(write)}
        if len(taken) >= MOST_WEBHOOKS:
            raise LimitExceeded(f"There are {MOST_WEBHOOKS} webhooks already. Remove one first.")
        if draft.name in taken:
            raise Conflict(f"A webhook named {quoted(draft.name)} exists. Choose another name.")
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
            branch=draft.branch,
            created_at=write.at,
            began_at=write.version,
        )
        write.add(WEBHOOKS, webhook)
        write.add(DELIVERIES, Delivery.first_of(webhook))
        write.log(WebhookAdded(name=webhook.name))
        return webhook

    return await store.write(work, OPERATOR)


def _host_of(text: str) -> str:
    """The message does not repeat the address, since that may be a secret."""
    try:
        url = httpx2.URL(text)
        is_valid = url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536
    except (httpx2.InvalidURL, ValueError):
        is_valid = False
    if not is_valid or len(text) > _LONGEST_URL:
        raise Invalid("The address must be an http:// or https:// URL of up to 2,000 characters.")
    return url.host


async def named(finder: Finder, name: str) -> Webhook:
    for each in await webhooks.active(finder):
        if each.name == name:
            return each
    raise NotFound(f"No webhook is named {quoted(name)}. `kernelgraph webhook list` names them.")


async def resume(store: Store, name: str, url: str | None, dialect: Dialect | None) -> Webhook:
    """It goes on from the first message that was not delivered, at `url` if one is given."""
    if url is not None:
        host = _host_of(url := url.strip())
        dialect = dialect or _DIALECTS.get(host)

    async def work(write: Write) -> Webhook:
        old = await named(write, name)
        new = replace(
            old, url=url or old.url, dialect=dialect or old.dialect, starts=old.starts + 1
        )
        write.put(WEBHOOKS, new)
        write.log(WebhookResumed(name=name))
        return new

    return await store.write(work, OPERATOR)


async def remove(store: Store, name: str) -> None:
    async def work(write: Write) -> None:
        webhook = await named(write, name)
        write.put(WEBHOOKS, replace(webhook, url="", secret="", removed=True))
        write.log(WebhookRemoved(name=name))

    await store.write(work, OPERATOR)


async def with_delivery(store: Store, name: str) -> tuple[Webhook, Delivery]:
    webhook = await named(store.reader, name)
    return webhook, (await store.reader.by_id(DELIVERIES, [webhook.id]))[webhook.id]


async def with_deliveries(store: Store) -> list[tuple[Webhook, Delivery]]:
    found = await webhooks.active(store.reader)
    deliveries = await store.reader.by_id(DELIVERIES, (each.id for each in found))
    return [(each, deliveries[each.id]) for each in found]
