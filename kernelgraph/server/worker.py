"""What the routes of one worker process share."""

from dataclasses import dataclass
from functools import partial

from kernelgraph.db.runs.source_texts import SOURCE_TEXTS
from kernelgraph.graph.execution.schema import ExtensionFactory, Schema
from kernelgraph.graph.schema import build_schema
from kernelgraph.resolvers.cache.follower import Write
from kernelgraph.resolvers.service import Service
from kernelgraph.server import tracing
from kernelgraph.server.metrics import MeasureOperations, Metrics
from kernelgraph.server.pages.common.highlighting import Highlighter
from kernelgraph.server.settings import Settings
from kernelgraph.server.transport.cache import ResponseCache
from kernelgraph.server.transport.clients import Clients
from kernelgraph.server.transport.requests import Requests


@dataclass(frozen=True)
class Worker:
    settings: Settings
    schema: Schema
    metrics: Metrics
    cache: ResponseCache
    clients: Clients
    requests: Requests
    highlighter: Highlighter

    @classmethod
    def over(cls, service: Service, settings: Settings) -> "Worker":
        metrics, highlighter = Metrics(), Highlighter()
        service.follower.on_write.append(partial(_forget_removed_texts, highlighter))
        service.follower.on_write.append(lambda write: metrics.note_write(write.at))
        extensions: list[ExtensionFactory] = [
            *tracing.extensions(),
            partial(MeasureOperations, metrics),
        ]
        return cls(
            settings,
            build_schema(service, settings.limits(), extensions),
            metrics,
            ResponseCache(service.follower, settings.response_cache, metrics),
            Clients(settings.rate_limit, settings.max_sockets_per_client),
            Requests(settings.file_limits(), service),
            highlighter,
        )


def _forget_removed_texts(highlighter: Highlighter, write: Write) -> None:
    """A stored text is written again only to remove it, or to put it back."""
    if SOURCE_TEXTS.name in write.hints.stale:
        highlighter.forget(write.hints.stale[SOURCE_TEXTS.name])
