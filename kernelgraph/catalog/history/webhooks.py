"""A webhook: an address that the operator or an admin has us post alerts to."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Self
from urllib.parse import urlsplit

from kernelgraph.catalog.common.documents import stored_as
from kernelgraph.catalog.common.events import About, Event

_LONG_AGO = datetime.fromtimestamp(0, UTC)


class Alert(StrEnum):
    REGRESSION = "regression"
    LEADER = "leader"
    ATTESTATION = "attestation"


class Dialect(StrEnum):
    STANDARD = "standard"
    SLACK = "slack"
    DISCORD = "discord"


@dataclass(frozen=True, kw_only=True)
class Webhook:
    id: str
    name: str
    # Slack's and Discord's addresses are secrets too. Removing a webhook blanks both of these.
    url: str = field(repr=False)
    secret: str = field(repr=False)
    dialect: Dialect
    alerts: tuple[Alert, ...]
    project: str | None = None
    group: str | None = None
    branch: str | None = None
    created_at: datetime
    began_at: int  # It hears of the events after this offset of the log.
    removed: bool = False
    starts: int = 1  # Adding it counts as one, and so does each time that it is resumed.
    from_api: bool = False  # Whether its address came from a caller, and not from the operator.

    @property
    def host(self) -> str:
        """As much of its address as may be shown."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How far a webhook has been served. It has the webhook's id."""

    id: str
    offset: Annotated[int, stored_as("position")]  # Every event up to this one has been dealt with.
    holder: str | None = None  # the server that is sending
    free_at: datetime  # No other server may begin before this, which is also how backoff works.
    failures: int = 0  # in a row
    last_error: str | None = None
    failed_at: datetime | None = None
    delivered_at: datetime | None = None
    stops: int = 0  # the webhook's `starts` when its receiver last said that it is gone

    @classmethod
    def first_of(cls, webhook: Webhook) -> Self:
        return cls(id=webhook.id, offset=webhook.began_at, free_at=_LONG_AGO)

    def is_stopped(self, webhook: Webhook) -> bool:
        return self.stops >= webhook.starts


@dataclass(frozen=True, kw_only=True)
class WebhookAdded(Event, kind="webhook_added"):
    name: About


@dataclass(frozen=True, kw_only=True)
class WebhookResumed(Event, kind="webhook_resumed"):
    name: About


@dataclass(frozen=True, kw_only=True)
class WebhookRemoved(Event, kind="webhook_removed"):
    name: About
