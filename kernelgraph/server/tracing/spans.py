"""Strawberry's OpenTelemetry extension, with tokens and the values of a request left out."""

import os
from collections.abc import Callable, Generator
from functools import cache, partial
from inspect import isawaitable
from typing import Any

from graphql import DocumentNode, GraphQLResolveInfo, Lexer, TokenKind
from opentelemetry import context, propagate, trace
from opentelemetry.distro import OpenTelemetryConfigurator
from strawberry.extensions import LifecycleStep
from strawberry.extensions.tracing import OpenTelemetryExtension

from kernelgraph.resolvers.common.context import Caller

_LITERALS = {
    TokenKind.STRING: '""',
    TokenKind.BLOCK_STRING: '""',
    TokenKind.INT: "0",
    TokenKind.FLOAT: "0",
    TokenKind.COMMENT: "",
}


@cache
def start_exporting() -> None:
    """Sets up the SDK from the `OTEL_*` variables, once in a process."""
    os.environ.setdefault("OTEL_TRACES_EXPORTER", "otlp")
    os.environ.setdefault("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
    if "service.name=" not in os.getenv("OTEL_RESOURCE_ATTRIBUTES", ""):
        os.environ.setdefault("OTEL_SERVICE_NAME", "kernelgraph")
    OpenTelemetryConfigurator().configure()  # type: ignore[no-untyped-call]


class TraceOperations(OpenTelemetryExtension):
    def on_operation(self) -> Generator[None, None, None]:
        # Strawberry's hook would not end the span of a subscription that its client closes.
        hook, asker = super().on_operation(), self.execution_context.context
        caller = asker if isinstance(asker, Caller) else asker.caller
        parent = context.attach(propagate.extract({"traceparent": caller.traceparent or ""}))
        next(hook)
        context.detach(parent)
        span = self._span_holder[LifecycleStep.OPERATION]
        span.set_attribute("query", "")
        try:
            yield
        finally:
            span.set_attribute("query", _without_literals(self.execution_context.graphql_document))
            next(hook, None)

    def filter_resolver_args(
        self, args: dict[str, Any], info: GraphQLResolveInfo[Any]
    ) -> dict[str, Any]:
        return {}

    async def resolve(
        self,
        _next: Callable[..., Any],
        root: Any,
        info: GraphQLResolveInfo[Any],
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        result = await super().resolve(partial(_catching, _next), root, info, *args, **kwargs)
        if isinstance(result, Exception):
            raise result
        return result


async def _catching(resolve: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Returns an error, since the span would record a raised one's message, which quotes input."""
    try:
        result = resolve(*args, **kwargs)
        return await result if isawaitable(result) else result
    except Exception as error:
        trace.get_current_span().set_status(trace.StatusCode.ERROR, type(error).__name__)
        return error


def _without_literals(document: DocumentNode | None) -> str:
    """The query's text, with each string and number blanked and each comment removed."""
    if document is None or document.loc is None:
        return ""
    # A cached tree's tokens are no longer linked, so the text is read again.
    lexer = Lexer(document.loc.source)
    text, token, parts, kept_until = lexer.source.body, lexer.token, [], 0
    while lexer.advance().kind is not TokenKind.EOF:
        pass
    while token.next:
        token = token.next
        if token.kind in _LITERALS:
            parts += [text[kept_until : token.start], _LITERALS[token.kind]]
            kept_until = token.end
    return "".join([*parts, text[kept_until:]])
