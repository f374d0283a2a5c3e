"""How a mutation reports an expected failure: in `userErrors`, and not as an error."""

from collections.abc import Awaitable
from enum import Enum
from typing import TypeVar

import strawberry

from kernelgraph.catalog.common.errors import ExpectedError, Several
from kernelgraph.graph.common.costs import cost
from kernelgraph.graph.common.fields import Info, described

T = TypeVar("T")
USER_ERRORS = "Why it was refused, in which case nothing was written. Empty on success."


@strawberry.enum(description="Why a mutation was refused.")
class UserErrorCode(Enum):
    UNAUTHENTICATED = "UNAUTHENTICATED"
    FORBIDDEN = "FORBIDDEN"
    NOT_FOUND = "NOT_FOUND"
    INVALID = "INVALID"
    CONFLICT = "CONFLICT"
    RATE_LIMITED = "RATE_LIMITED"


@strawberry.type(description="An expected failure of a mutation.")
class UserError:
    code: UserErrorCode = described("Its kind.")
    field: list[str] | None = described(
        "The path of the argument at fault, if one is.", metadata=cost(items=2)
    )
    message: str = described("Its cause, for people.")


async def attempt(info: Info, work: Awaitable[T], *under: str) -> tuple[T | None, list[UserError]]:
    """Awaits a mutation's work. `under` names the input object whose fields an error may blame."""
    # An earlier mutation of this operation may have been a dry run, whose cache must not linger.
    info.context.use_shared_cache()
    try:
        return await work, []
    except ExpectedError as error:
        if error.code not in UserErrorCode.__members__:
            raise
        return None, _user_errors(error, under)


def _user_errors(error: ExpectedError, under: tuple[str, ...]) -> list[UserError]:
    return [
        UserError(
            code=UserErrorCode(cause.code),
            field=[*under, *cause.field] if cause.field else None,
            message=str(cause),
        )
        for cause in (error.causes if isinstance(error, Several) else [error])
    ]
