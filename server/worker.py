"""What the routes of one worker process share."""

from dataclasses import dataclass

from catalog.times import now
from graph.engine import Engine
from server.metrics import Metrics
from server.settings import Settings
from server.transport.cache import ResponseCache
from server.transport.clients import Clients
from server.transport.requests import Requests


@dataclass(frozen=True)
class Worker:
    settings: Settings
    engine: Engine
    metrics: Metrics
    cache: ResponseCache
    clients: Clients
    requests: Requests

    @classmethod
    def over(cls, engine: Engine, settings: Settings) -> "Worker":
        metrics, feed = Metrics(), engine.service.feed
        feed.listeners.append(
            lambda event: metrics.event_lag.observe(max((now() - event.at).total_seconds(), 0))
        )
        return cls(
            settings,
            engine,
            metrics,
            ResponseCache(feed, settings.response_cache, metrics),
            Clients(settings.rate_limit, settings.max_sockets_per_client),
            Requests(settings.file_limits()),
        )
