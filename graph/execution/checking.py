"""Parses and validates a query within the limits. Both are slow, so they run in a thread."""

from collections.abc import Iterable
from typing import Any

import graphql
from graphql import (
    ASTValidationRule,
    DocumentNode,
    GraphQLError,
    GraphQLSchema,
    OperationDefinitionNode,
    ValidationContext,
    ValidationRule,
)
from graphql.validation import OverlappingFieldsCanBeMergedRule
from strawberry.schema.schema import validate_document

from kernelgraph.catalog.common.errors import LimitExceeded
from kernelgraph.catalog.common.garbage import untrack
from kernelgraph.graph.execution.demands import Survey, Surveyor
from kernelgraph.graph.execution.errors import masked
from kernelgraph.graph.execution.limits import Limits

_MOST_ERRORS = 20
_TOO_DEEP = "The query nests too deeply to be read (KERNELGRAPH_MAX_DEPTH)"


class InvalidQuery(Exception):
    def __init__(self, errors: Iterable[GraphQLError]) -> None:
        # No resolver has run, so even an error with an exception behind it is the client's.
        self.errors = list(errors)
        for error in self.errors:
            error.original_error = None

    @classmethod
    def past_limit(cls, cause: str) -> "InvalidQuery":
        return cls([masked(LimitExceeded(cause))])


def parse(query: str, limits: Limits) -> DocumentNode:
    most = limits.tokens
    if len(query) > limits.characters:
        raise InvalidQuery.past_limit(
            f"The query has more than {limits.characters:,} characters (KERNELGRAPH_MAX_TOKENS). "
            "Send long values as variables."
        )
    # Each error counts the lines that come before its place in the query.
    if max(map(query.count, "\r\n")) > most:
        raise InvalidQuery.past_limit(
            f"The query has more than {most:,} lines (KERNELGRAPH_MAX_TOKENS)"
        )
    try:
        parsed = graphql.parse(
            query, max_tokens=most, max_comments=most, allow_empty_selection_sets=False
        )
    except RecursionError:
        raise InvalidQuery.past_limit(_TOO_DEEP) from None
    except GraphQLError as error:
        if "nested too deeply" in error.message:
            raise InvalidQuery.past_limit(_TOO_DEEP) from None
        if "Parsing aborted" in error.message:
            cause = f"The query has more than {most:,} tokens (KERNELGRAPH_MAX_TOKENS)"
            raise InvalidQuery.past_limit(cause) from None
        raise InvalidQuery([error]) from None
    # Tokens link both ways. Such cycles could not be untracked.
    token = parsed.loc.start_token if parsed.loc else None
    while token:
        token.prev, token.next, token = None, None, token.next
    return untrack(parsed)


def validate(
    parsed: DocumentNode,
    schema: GraphQLSchema,
    rules: Iterable[type[ASTValidationRule]],
    limits: Limits,
) -> tuple[dict[int, Survey], int]:
    """Gives each operation's survey by the id of its node, and the number of fields in all."""
    # This rule takes quadratic time, so it runs only after we have measured.
    slow = OverlappingFieldsCanBeMergedRule
    quick = [rule for rule in rules if rule is not slow]
    used: list[object] = []

    def noted(rule: type[ASTValidationRule]) -> Any:
        def make(context: ValidationContext) -> ASTValidationRule:
            used.extend((context, made := rule(context)))
            return made

        return make

    try:
        if errors := graphql.validate(schema, parsed, list(map(noted, quick)), _MOST_ERRORS):
            raise InvalidQuery(errors)
        surveyor = Surveyor(limits, schema, parsed)
        surveys = {
            id(each): surveyor.survey(each)
            for each in parsed.definitions
            if isinstance(each, OperationDefinitionNode)
        }
        errors = graphql.validate(schema, parsed, [noted(slow)], _MOST_ERRORS)
        # This adds Strawberry's own rules to one that does nothing.
        if errors := errors or validate_document(schema, parsed, (noted(ValidationRule),)):
            raise InvalidQuery(errors)
    except LimitExceeded as error:
        raise InvalidQuery.past_limit(str(error)) from None
    except RecursionError:
        raise InvalidQuery.past_limit(_TOO_DEEP) from None
    finally:
        # Rules are cycles, which would keep the whole query until a full collection.
        for each in used:
            vars(each).clear()
    return untrack(surveys), surveyor.fields
