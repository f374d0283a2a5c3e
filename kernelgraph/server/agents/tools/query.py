"""The tool `graphql`."""

import asyncio
from typing import Any

import graphql
from pydantic import Field

from kernelgraph.catalog.common.errors import Forbidden, Invalid
from kernelgraph.server.agents.tool import Api, Json, Tool

_MOST_CHARACTERS = 10_000


class Query(Tool):
    """Run a read-only GraphQL query, for what the other tools do not give.

    Lists are Relay connections, as in `{ runs(first: 5) { nodes { id rank url } } }`. To learn a
    type, ask `{ __type(name: "Query") { fields { name description args { name } } } }`.
    """

    query: str = Field(max_length=_MOST_CHARACTERS, description="One query, and no mutation.")
    variables: dict[str, Any] = Field({}, description="The values of its variables.")

    async def reply(self, api: Api) -> Json:
        await asyncio.to_thread(_require_one_query, self.query)
        return await api(self.query, self.variables)


def _require_one_query(text: str) -> None:
    """The API would run a mutation, since `submit` and `rank` send theirs the same way."""
    try:
        definitions = graphql.parse(text, no_location=True).definitions
    except graphql.GraphQLError as error:
        raise Invalid(str(error)) from None
    except RecursionError:
        raise Invalid("The query is nested too deeply.") from None
    kinds = [
        each.operation for each in definitions if isinstance(each, graphql.OperationDefinitionNode)
    ]
    if any(kind is not graphql.OperationType.QUERY for kind in kinds):
        raise Forbidden("This tool only reads, so it takes no mutation or subscription.")
    if len(kinds) != 1:
        raise Invalid(f"Send one query, not {len(kinds)}.")
