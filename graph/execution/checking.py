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
from kernelgraph.graph.execution.demands import Survey, Surveyor
from kernelgraph.graph.execution.errors import masked
from kernelgraph.graph.execution.limits import Limits

_MOST_ERRORS = 20
_TOO_DEEP = "The query nests too deeply to be read (KERNELGRAPH_MAX_DEPTH)"


class Refused(Exception):
    def __init__(self, errors: Iterable[GraphQLError]) -> None:
        # No resolver has run, so even an error with an exception behind it is the client's.
        self.errors = list(errors)
        for error in self.errors:
            error.original_error = None

    @classmethod
    def past_limit(cls, cause: str) -> "Refused":
        return cls([masked(LimitExceeded(cause))])


def parse(query: str, limits: Limits) -> DocumentNode:
    most = limits.tokens
    if len(query) > limits.characters:
        raise Refused.past_limit(
            f"The query has more than {limits.characters:,} characters (KERNELGRAPH_MAX_TOKENS). "
            "Send long values as variables."
        )
    # Each error counts the lines that come before its place in the query.
    if max(map(query.count, "\r\n")) > most:
        raise Refused.past_limit(f"The query has more than {most:,} lines (KERNELGRAPH_MAX_TOKENS)")
    try:
        document = graphql.parse(
            query, max_tokens=most, max_comments=most, allow_empty_selection_sets=False
        )
    except RecursionError:
        raise Refused.past_limit(_TOO_DEEP) from None
    except GraphQLError as error:
        if "nested too deeply" in error.message:
            raise Refused.past_limit(_TOO_DEEP) from None
        if "Parsing aborted" in error.message:
            cause = f"The query has more than {most:,} tokens (KERNELGRAPH_MAX_TOKENS)"
            raise Refused.past_limit(cause) from None
        raise Refused([error]) from None
    # Tokens link both ways. Such cycles would outlive the cache, until a rare full collection.
    token = document.loc.start_token if document.loc else None
    while token:
        token.prev, token = None, token.next
    return document


def validate(
    document: DocumentNode,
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
        if errors := graphql.validate(schema, document, list(map(noted, quick)), _MOST_ERRORS):
            raise Refused(errors)
        surveyor = Surveyor(limits, schema, document)
        surveys = {
            id(each): surveyor.survey(each)
            for each in document.definitions
            if isinstance(each, OperationDefinitionNode)
        }
        errors = graphql.validate(schema, document, [noted(slow)], _MOST_ERRORS)
        # This adds Strawberry's own rules to one that does nothing.
        if errors := errors or validate_document(schema, document, (noted(ValidationRule),)):
            raise Refused(errors)
    except LimitExceeded as error:
        raise Refused.past_limit(str(error)) from None
    except RecursionError:
        raise Refused.past_limit(_TOO_DEEP) from None
    finally:
        # Rules are cycles, which would keep the whole document until a rare full collection.
        for each in used:
            vars(each).clear()
    return surveys, surveyor.fields
