"""What every tool is made of."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from kernelgraph.catalog.common.errors import ExpectedError
from kernelgraph.graph.execution.errors import Answer

Json = dict[str, Any]
# It runs a GraphQL document with its variables, as the agent's own caller.
Api = Callable[[str, Json], Awaitable[Answer]]
RunId = Annotated[str, Field(description="A run's id, as the other tools give it.")]


class Tool(BaseModel):
    """A subclass's docstring is what an agent reads of it, and its fields are the arguments."""

    # A mistyped argument would otherwise be a filter that silently does nothing.
    model_config = ConfigDict(extra="forbid")
    writes: ClassVar[bool] = False

    @abstractmethod
    async def reply(self, api: Api) -> Json: ...


async def ask(api: Api, query: str, /, **variables: Any) -> Json:
    answer = await api(query, variables)
    if errors := answer.get("errors"):
        raise ExpectedError("\n".join(dict.fromkeys(error["message"] for error in errors)))
    data: Json = answer["data"]
    return data


async def may_publish(api: Api) -> bool:
    viewer = (await ask(api, "{ viewer { scopes projects } }"))["viewer"]
    return viewer is not None and "PUBLISH" in viewer["scopes"] and viewer["projects"] != []


def stated(**parts: Any) -> Json:
    """Leaves out what is absent or empty, which would only fill an agent's context."""
    return {name: part for name, part in parts.items() if part not in (None, [], {})}
