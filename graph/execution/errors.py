"""Masks errors, and turns a result into the answer that a client gets."""

import logging
from collections.abc import Iterator
from typing import Any

from graphql import GraphQLError
from strawberry.exceptions import MissingQueryError
from strawberry.extensions import SchemaExtension
from strawberry.http import process_result
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.types import ExecutionResult
from strawberry.types.execution import PreExecutionError

from kernelgraph.catalog.common.errors import LimitExceeded, Unavailable
from kernelgraph.db.engine.client import explained

logger = logging.getLogger("kernelgraph")
Answer = dict[str, Any]
MOST_ERRORS = 100
_LONGEST_MESSAGE = 1000


class Stopped(GraphQLError):
    """An operation passed a limit. Unlike a refused one it did start, and it may have written."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, extensions={"code": LimitExceeded.code})


class MaskErrors(SchemaExtension):
    """Strawberry's extension of this name cannot add codes, and misses what a hook raises."""

    def on_operation(self) -> Iterator[None]:
        try:
            yield
        except (MissingQueryError, CannotGetOperationTypeError, InvalidOperationTypeError):
            raise  # Strawberry knows these by their class. Our schema masks them afterwards.
        except Exception as error:
            raise masked(error) from None
        mask(self.execution_context.result)

    def on_stream_result(self, result: Any) -> Iterator[None]:
        mask(result)
        yield


def mask(result: Any) -> None:
    if result and result.errors:
        result.errors = [masked(error) for error in result.errors[:MOST_ERRORS]]


def masked(error: Exception) -> GraphQLError:
    """An expected error keeps its words and gains a code. Any other is logged and hidden."""
    # A traceback makes a cycle, which would keep the request in memory until garbage is collected.
    if isinstance(error, Stopped):
        return error.with_traceback(None)
    located = error if isinstance(error, GraphQLError) else GraphQLError("")
    message, extensions, cause = located.message, located.extensions, error
    while isinstance(cause, GraphQLError) and cause.original_error:
        cause = cause.original_error
    if isinstance(cause, MissingQueryError):
        message = "The query is empty."
    elif isinstance(cause, CannotGetOperationTypeError):
        name = cause.operation_name
        message = f"Unknown operation named '{name}'." if name else "Must provide an operation."
    elif not isinstance(cause, GraphQLError):
        expected = explained(cause)
        if expected is None:
            logger.error("A request failed", exc_info=cause)
        message = str(expected or "Something went wrong on the server")
        extensions = {"code": expected.code if expected else "INTERNAL"}
    error.__traceback__ = cause.__traceback__ = None
    # A message may quote the input, which may be huge, or not be valid Unicode.
    message = message[:_LONGEST_MESSAGE].encode(errors="replace").decode()
    shown = GraphQLError(message, path=located.path, extensions=extensions)
    # Given the nodes, the constructor would count the query's lines again.
    shown.nodes, shown.locations = located.nodes, located.locations
    return shown


def is_refusal(result: ExecutionResult) -> bool:
    """Whether the operation was never run, or is a subscription that cannot go on."""
    if result.data is not None or not result.errors or isinstance(result.errors[0], Stopped):
        return False
    # What ends a subscription's source of events has no place in the query, unlike a field's error.
    located = any(error.path or error.nodes for error in result.errors)
    return isinstance(result, PreExecutionError) or not located


def outage(errors: list[GraphQLError] | None) -> str | None:
    """The message of the error which says that MongoDB is unavailable, if there is one."""
    for error in errors or ():
        if (error.extensions or {}).get("code") == Unavailable.code:
            return error.message
    return None


def answer_of(result: ExecutionResult) -> Answer:
    """The GraphQL specification gives a refusal no `data`, where Strawberry gives it null."""
    answer: Answer = dict(process_result(result))
    if is_refusal(result):
        del answer["data"]
    return answer
