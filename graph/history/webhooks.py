"""Webhooks."""

from datetime import datetime
from typing import Annotated, Self, TypeAlias

import strawberry

from kernelgraph.catalog.history.webhooks import Alert, Delivery, Dialect
from kernelgraph.catalog.history.webhooks import Webhook as WebhookDocument
from kernelgraph.graph.common.costs import AGGREGATE, LOOKUP, WRITE, cost
from kernelgraph.graph.common.fields import Info, about, described
from kernelgraph.graph.common.lazy import LazyGroup
from kernelgraph.graph.common.payloads import USER_ERRORS, UserError, attempt
from kernelgraph.graph.ranking import groups as graph_groups
from kernelgraph.resolvers.history import webhooks

strawberry.enum(Alert, name="WebhookEvent", description="What a webhook may be told of.")
strawberry.enum(Dialect, name="WebhookFormat", description="The form of a webhook's messages.")
_NEEDS = "Needs ADMIN, held to no project."
_Name: TypeAlias = Annotated[str, about("Its name.")]


@strawberry.type(description="An address that alerts are posted to. Its path is never shown.")
class Webhook:
    name: str = described("No other webhook has it.")
    host: str = described("The scheme, host and port of its address.")
    format: Dialect = described("The form of its messages.")
    events: list[Alert] = described("What it is told of.", metadata=cost(items=3))
    project: str | None = described("The slug of the only project that it hears of.")
    branch: str | None = described("The only branch whose regressions it hears of.")
    created_at: datetime = described("When it was added.")
    delivered_at: datetime | None = described("When a message last arrived.")
    stopped: bool = described("Whether it answered 404 or 410, and waits for `webhookResume`.")
    failures: int = described("How many posts in a row have failed.")
    last_error: str | None = described("Why a post last failed, even if later ones arrived.")
    failed_at: datetime | None = described("When a post last failed.")
    group_id: strawberry.Private[str | None]

    @classmethod
    def of(cls, document: WebhookDocument, delivery: Delivery) -> Self:
        return cls(
            name=document.name,
            host=document.host,
            format=document.dialect,
            events=list(document.alerts),
            project=document.project,
            branch=document.branch,
            created_at=document.created_at,
            delivered_at=delivery.delivered_at,
            stopped=delivery.is_stopped(document),
            failures=delivery.failures,
            last_error=delivery.last_error,
            failed_at=delivery.failed_at,
            group_id=document.group,
        )

    @strawberry.field(description="The only group that it hears of.", metadata=cost(LOOKUP))
    async def group(self, info: Info) -> LazyGroup | None:
        id = self.group_id
        return await graph_groups.ComparisonGroup.find(info, id) if id else None


@strawberry.input(description="A new webhook.")
class WebhookInput:
    name: str = described("1 to 100 letters, digits, dots or dashes.")
    url: str = described(
        "An http or https address of up to 2,000 characters. It must be on the public internet, "
        "unless the operator allows others."
    )
    format: Dialect | None = described("Slack's and Discord's addresses need none.", default=None)
    events: list[Alert] | None = described("By default, or if empty, all.", default=None)
    project: str | None = described("Only the runs of the project with this slug.", default=None)
    group: strawberry.ID | None = described("Only this comparison group's runs.", default=None)
    branch: str | None = described("Only this branch's regressions.", default=None)


@strawberry.type(description="The result of changing a webhook.")
class WebhookPayload:
    webhook: Webhook | None = described("Null where it was refused.")
    secret: str | None = described(
        "What its messages are signed with. Only `webhookCreate` gives it.", default=None
    )
    user_errors: list[UserError] = described(USER_ERRORS, metadata=cost(items=1))


@strawberry.type
class WebhookQueries:
    @strawberry.field(
        description=f"Every webhook, by name. There are at most 100. {_NEEDS}",
        metadata=cost(AGGREGATE, items=20),
    )
    async def webhooks(self, info: Info) -> list[Webhook]:
        return [Webhook.of(*each) for each in await webhooks.managed(info.context)]


@strawberry.type
class WebhookMutations:
    @strawberry.mutation(
        description=f"Posts alerts to an address from now on. {_NEEDS}", metadata=cost(WRITE)
    )
    async def webhook_create(
        self, info: Info, input: Annotated[WebhookInput, about("Its address and its filters.")]
    ) -> WebhookPayload:
        filters = input.events or (), input.project, input.group, input.branch
        draft = webhooks.Draft(input.url, input.name, input.format, *filters)
        made, errors = await attempt(info, webhooks.add_as_viewer(info.context, draft), "input")
        webhook, secret = (Webhook.of(*made), made[0].secret) if made else (None, None)
        return WebhookPayload(webhook=webhook, secret=secret, user_errors=errors)

    @strawberry.mutation(
        description=f"Starts a webhook again, from its first undelivered message. {_NEEDS}",
        metadata=cost(WRITE),
    )
    async def webhook_resume(
        self,
        info: Info,
        name: _Name,
        url: Annotated[str | None, about("A new address, as in `WebhookInput`.")] = None,
        format: Annotated[Dialect | None, about("A new form for its messages.")] = None,
    ) -> WebhookPayload:
        resuming = webhooks.resume_as_viewer(info.context, name, url, format)
        done, errors = await attempt(info, resuming)
        return WebhookPayload(webhook=Webhook.of(*done) if done else None, user_errors=errors)

    @strawberry.mutation(
        description=f"Stops a webhook, and forgets its address and its secret. {_NEEDS}",
        metadata=cost(WRITE),
    )
    async def webhook_remove(self, info: Info, name: _Name) -> WebhookPayload:
        done, errors = await attempt(info, webhooks.remove_as_viewer(info.context, name))
        return WebhookPayload(webhook=Webhook.of(*done) if done else None, user_errors=errors)
